"""Rows that look like payments in yuan to a program, and not to the person who has the sheet open."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from accounts.models import Account
from imports.files import File
from imports.topups.preview import preview_top_ups
from ledger.models import Transfer
from tests.imports.running import workbook
from wallets.references import top_up_by_hand

ROWS = [["账户", "金额"], ["alice", 5], ["bob", 7]]


def top_up_on_bobs_page(reference="admin-0123456789abcdef"):
    top_up_by_hand(Account.objects.get(pk="bob"), 600_000_000, reference, "finance")


@pytest.mark.parametrize("total", [7, 12])
def test_a_hidden_row_is_left_out_whether_or_not_the_total_counts_it(site, credit, total):
    result = credit(workbook([*ROWS, ["合计", total]], finish=lambda page: page.row_dimensions.group(2, hidden=True)))
    assert "Row 2: It is hidden" in result.text
    assert (site.balance("alice"), site.balance("bob")) == (0, 7)


@pytest.mark.parametrize(
    ("number_format", "is_yuan"),
    [
        *((each, False) for each in ('"$"#,##0.00_);("$"#,##0.00)', "[$$-409]#,##0.00", "[$€-2] 0", '0"万元"', "0%")),
        *((each, True) for each in ("[$¥-804]#,##0.00;[Red]-0", '_ "￥"* #,##0.00_ ', '0.00"元"', "[$-409]0.00", "@")),
    ],
)
def test_an_amount_counts_only_if_its_format_shows_yuan_or_no_unit(site, credit, number_format, is_yuan):
    result = credit(workbook(ROWS, finish=lambda page: setattr(page["B2"], "number_format", number_format)))
    assert ("not as yuan" in result.text, site.balance("alice"), site.balance("bob")) == (not is_yuan, 5 * is_yuan, 7)


@pytest.mark.parametrize("remark", ["单位：万元", "一月到账（千元）", "单位:,分", "币种：美元", "Amounts in USD"])
@pytest.mark.parametrize("sheet", ["{}\n账户,金额\nalice,5\n", "账户,金额\nalice,5\n{}\n"])
def test_a_sheet_whose_title_or_footnote_names_another_unit_is_refused(credit, sheet, remark):
    result = credit(sheet.format(remark))
    assert (result.status, "may not be in yuan" in result.text, Transfer.objects.count()) == (1, True, 0)


@pytest.mark.parametrize("title", ["单位：元", "单位：万达分公司", "一月到账 12万元"])
def test_a_title_that_leaves_the_unit_alone_changes_nothing(site, credit, title):
    assert (credit(f"{title}\n账户,金额\nalice,5\n").status, site.balance("alice")) == (0, 5)


@pytest.mark.parametrize(
    ("column", "other", "payment"),
    [("交易类型", "退款", "转账"), ("业务类型", "提现", "交易"), ("Type", "Refund", "Top-up"), ("单位", "万元", "元")],
)
def test_a_row_of_another_type_or_unit_is_left_out(site, credit, column, other, payment):
    assert repr(other) in credit(f"账户,金额,{column}\nalice,5,{other}\nbob,7,{payment}\n").text
    assert (site.balance("alice"), site.balance("bob")) == (0, 7)


def test_a_quoted_amount_in_the_last_column_is_taken(site, credit):
    assert (credit('account,amount\nalice,"1,200.50"\n').status, site.balance("alice")) == (0, Decimal("1200.5"))


@pytest.mark.parametrize(("days_ago", "balance"), [(None, 600), (0, 600), (3, 600), (4, 1200)])
@pytest.mark.parametrize("reference", ["", "BK1"])
def test_a_row_that_repeats_a_top_up_on_the_accounts_page_is_held_back(site, credit, days_ago, balance, reference):
    top_up_on_bobs_page()
    day = "" if days_ago is None else timezone.localdate() - timedelta(days_ago)
    credit(f"account,amount,date,reference\nbob,600,{day},{reference}\nalice,1,,\n")
    assert (site.balance("alice"), site.balance("bob")) == (1, balance)


def test_two_bank_references_tell_a_row_from_a_top_up_on_the_page(site, credit):
    top_up_on_bobs_page("BK1")
    credit("account,amount,reference\nbob,600,BK2\n")
    assert site.balance("bob") == 1200


@pytest.mark.parametrize("spelling", ["bk001", "ＢＫ００１", "BK 001"])
def test_another_spelling_of_a_reference_is_held_back_in_a_later_file_and_in_the_same(site, credit, spelling):
    credit(f"account,amount,reference\nbob,600,BK001\nbob,600,{spelling}\n")
    assert "“BK001”" in credit(f"account,amount,reference\nalice,5,{spelling}\n", "--batch", "new").text
    assert (site.balance("alice"), site.balance("bob")) == (0, 600)


def test_a_spelling_that_is_entered_after_the_preview_is_held_back_too(site, credit):
    preview = preview_top_ups(File("t.csv", b"account,amount,reference\nbob,600,bk001\n"))
    top_up_on_bobs_page("BK001")
    assert (len(preview.apply("tests")), site.balance("bob")) == (1, 600)
