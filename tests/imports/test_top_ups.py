import io
import itertools
import os
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from django.db import connection

from accounts.models import Account
from common.errors import Invalid
from imports import cells
from imports.files import File
from imports.topups import sheet
from imports.topups.preview import preview_top_ups
from ledger.models import Transfer
from tests.imports.running import run, workbook
from tests.site import at_once

SAVED_FORMS = [
    ("account,amount,date\nalice,1200.50,2027-01-02\nbob,30,2027-01-02\n",),
    (
        "\ufeff一月充值\r\n\r\n序号,账户,金额（元）,到账日期\r\n"
        '1,alice,"¥1,200.50",2027/1/2\r\n2,bob,30元,2027年1月2日\r\n合计,,"1,230.50",\r\n',
    ),
    ("sep=;\nDate; AMOUNT ;User ID\n20270102;30,00; bob\n2 Jan 2027;1.200,50;alice\n;1.230,50;Total\n",),
    (
        "用户名\t充值金额\t日期\nalice\t１２００．５\t46389\nbob\t￥30\t2027.01.02 09:30\n".encode("gbk"),
        "--encoding",
        "GBK",
    ),
    (
        workbook(
            [["说明"]],
            [
                [],
                [None, "账号", "金额", "日期"],
                [None, "alice", 1200.5, date(2027, 1, 2)],
                [None, "bob", 29.999999999999996, "2027-1-2"],
            ],
        ),
    ),
    *(("账户,金额\nalice,1200.5\nbob,30\n".encode(saved_as),) for saved_as in ("gbk", "utf-16")),
    ("account|amount\nbob|30\nalice|1200.5\n",),
]


@pytest.mark.parametrize("first", range(len(SAVED_FORMS)))
def test_a_file_credits_once_however_it_is_saved(site, credit, first):
    for form in [SAVED_FORMS[first], *SAVED_FORMS]:
        result = credit(*form)
        assert result.status == 0, result.text
        assert (site.balance("alice"), site.balance("bob")) == (Decimal("1200.5"), 30)


def test_a_dry_run_shows_the_total_and_credits_nothing(site, tmp_path):
    site.team("studio")
    (tmp_path / "t.csv").write_text("team,amount,note\nstudio,5,\x1b[2J\n")
    result = run("import_topups", tmp_path / "t.csv", "--dry-run")
    assert "Row 2: team studio · ¥5.00 · \\x1b[2J" in result.text
    assert "To credit: ¥5.00" in result.text
    assert site.balance("studio", "team") == 0


def test_equal_payments_in_one_file_are_both_credited_and_pointed_out(site, credit):
    assert "Row 3: It is the same as row 2" in credit("account,amount\nalice,10\nalice,10\n").text
    credit("account,amount\nalice,10\nalice,10\n")
    assert site.balance("alice") == 20
    credit("account,amount\nalice,10\nalice,10\nalice,10\n")
    assert site.balance("alice") == 30


@pytest.mark.parametrize(("column", "one", "other"), [("reference", "A1", "A2"), ("date", "2027-01-02", "2027-02-02")])
def test_a_reference_or_a_date_tells_equal_payments_apart(site, credit, column, one, other):
    for value in one, other, one, other:
        assert credit(f"account,amount,{column}\nalice,10,{value}\n").status == 0
    assert site.balance("alice") == 20


def test_a_row_that_may_be_an_earlier_payment_waits_for_a_batch_name(site, credit):
    credit("account,amount\nalice,10\n")
    assert "Row 2: It matches a top-up credited at" in credit("account,amount\nalice,10\nbob,5\n").text
    assert (site.balance("alice"), site.balance("bob")) == (10, 5)
    assert "credited as another payment" in credit("account,amount\nalice,10\n", "--batch", "February").text
    for options in ["--batch", "February"], []:
        credit("account,amount\nalice,10\n", *options)
        assert site.balance("alice") == 20


@pytest.mark.parametrize(
    "references",
    [
        ("0012", "12"),
        ("2027010212345678901", "2027010212345670000"),
        ("2027010212345678901", "2.02701E+18"),
        ("7", "7.0"),
        ("A", ""),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_reference_that_a_spreadsheet_damaged_does_not_credit_again(site, credit, references, order):
    for reference in references[::order]:
        credit(f"account,amount,reference\nalice,10,{reference}\n")
    assert site.balance("alice") == 10


def test_a_payment_that_came_through_the_api_is_known_by_its_reference(site, credit):
    site.ok("POST", "/topups", {"reference": "A1", "account": "alice", "amount": "10"})
    assert credit("account,amount,reference,note\nalice,10,A1,by bank\n").status == 0
    assert "already used with another wallet" in credit("account,amount,reference\nbob,10,A1\n").text
    assert Transfer.objects.count() == 1


def test_rows_that_share_a_reference_credit_once_or_if_they_differ_not_at_all(site, credit):
    assert credit("account,amount,reference\nalice,1,A\nalice,1,A\nalice,2,B\nbob,2,B\n").status == 3
    assert (site.balance("alice"), site.balance("bob")) == (1, 0)


def test_runs_at_the_same_time_credit_once(site, credit):
    file = File("t.csv", b"account,amount\nalice,1\nbob,2\nalice,1\n")
    assert at_once(lambda _: preview_top_ups(file).apply("tests"), range(6)) == [[]] * 6
    assert (site.balance("alice"), site.balance("bob")) == (2, 2)


def test_ids_that_excel_made_numbers_of_are_found_unless_two_accounts_fit(site, credit):
    for id in "13800138000", "007", "42", "042", "12345678901234567":
        site.account(id)
    result = credit(workbook([["账户", "金额"], [13800138000, 1], [7, 2], [42, 3], ["42", 4], [12345678901234567, 5]]))
    assert "could be 042 / 42" in result.text
    assert "Excel has shortened" in result.text
    credit("account,amount\n'42,10\n042,20\n")
    assert [site.balance(id) for id in ("13800138000", "007", "42", "042", "12345678901234567")] == [1, 2, 14, 20, 0]


def test_an_account_named_total_does_not_get_the_total(site, credit):
    site.account("Total")
    credit("account,amount\nalice,1\nTotal,1\n")
    assert site.balance("Total") == 0


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("nobody,1", "No account has the id 'nobody'"),
        (",1", "must name one account"),
        *((f"alice,{amount}", "not an amount of yuan") for amount in ("-5", "(5)", "0", "$5", "5万", "", "NaN", "1e3")),
        ("alice,0.0000001", "at most 6 decimals"),
        ("alice,2000000000", "at most 1,000,000,000"),
        ("alice,1.234", "thousands or decimals"),
        ("alice,1,000", "split over two cells"),
        ("alice,1,250,,", "split over two cells"),
        ("alice,1,,,,extra", "more cells than the header"),
        ("alice,1,,01/02/2027", "day first or month first"),
        ("alice,1,,2027-02-30", "not a date"),
        ("alice,1,,,USD", "is not yuan"),
    ],
)
def test_a_bad_row_is_listed_with_its_cause_and_the_rest_are_credited(site, credit, row, cause):
    header = "account,amount,note,date" + ",currency" * ("250" not in row)
    result = credit(f"{header}\n{row}\nbob,1\n")
    assert (result.status, cause in result.text.partition("Not taken\n  Row 2: ")[2]) == (3, True), result.text
    assert (site.balance("alice"), site.balance("bob")) == (0, 1)


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "account", 1
    book.save(content := io.BytesIO())
    return content.getvalue()


def swollen():
    content = io.BytesIO(workbook([["account", "amount"]]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(65 * 2**20))
    return content.getvalue()


TABLE = [["account", "amount"], ["alice", 1]]
REFUSED = {
    "rows above it come to ¥3.00": lambda: "account,amount\nalice,1\nbob,2\n合计,4\n",
    "It needs these columns": lambda: "账户,金额（万元）\nalice,1\n",
    "mean the same": lambda: "account,amount,金额\nalice,1,2\n",
    "cannot be read as text": lambda: b"account,amount\n\xff\xff\x80,1\n",
    "stray quote": lambda: 'account,amount,note\nalice,1,"open\nbob,2,"shut"\n',
    "Several sheets": lambda: workbook(TABLE, TABLE),
    "not a readable workbook": lambda: workbook(TABLE)[:500],
    "larger than 10 MB": lambda: bytes(sheet.MAX_BYTES + 1),
    "more than 50,000 rows": lambda: "account,amount\n" + "alice,1\n" * 50_001,
    "outside the table": far_cell,
    "Unpacked": swollen,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_trusted_is_refused_whole(credit, cause):
    result = credit(REFUSED[cause]())
    assert (result.status, cause in result.text, Transfer.objects.count()) == (1, True, 0), result.text


def test_one_of_several_sheets_can_be_named(site, credit):
    credit(workbook(TABLE, [["account", "amount"], ["bob", 2]]), "--sheet", "Sheet1")
    assert (site.balance("alice"), site.balance("bob")) == (0, 2)


@pytest.mark.parametrize(("column", "yuan"), [(["1,234"], 1234), (["1,234", "2.50"], 1234), (["1.234", "2,50"], 1234)])
def test_three_digits_after_a_mark_are_thousands_where_the_file_agrees(column, yuan):
    assert cells.amount_micro(column[0], cells.decimal_mark(column)) == yuan * 10**6


def test_a_comma_is_not_taken_for_thousands_among_decimal_commas():
    with pytest.raises(Invalid, match="thousands or decimals"):
        cells.amount_micro("1,234", cells.decimal_mark(["1,234", "2,50"]))


def test_a_banks_export_credits_only_what_was_received(site, credit):
    header = "交易时间,交易日期,账户,金额,收/支,交易状态,摘要,备注"
    rows = [
        "09:30,20270102,alice,1,收入,交易成功,甲,乙",
        "09:31,20270102,alice,2,收入,已退款,,",
        "09:32,20270102,alice,4,支出,成功,,",
    ]
    result = credit("\n".join([header, *rows]))
    assert "alice · ¥1.00 · 2027-01-02 · 乙" in result.text
    assert "It is marked '已退款'" in result.text
    assert site.balance("alice") == 1


def test_a_row_without_a_date_leaves_a_dated_row_its_own_twin(site, credit):
    credit("account,amount,date\nalice,10,2027-01-02\nalice,10,2027-01-03\n")
    credit("account,amount,date\nalice,10,\nalice,10,2027-01-02\n")
    assert site.balance("alice") == 20


@pytest.mark.parametrize(("answer", "balance"), [("y", 1), ("", 0)])
def test_at_a_terminal_the_operator_is_asked(site, tmp_path, monkeypatch, answer, balance):
    site.account("alice")
    (tmp_path / "t.csv").write_text("account,amount\nalice,1\n")
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "w") as keys, os.fdopen(terminal) as stdin:
        print(answer, file=keys, flush=True)
        monkeypatch.setattr("sys.stdin", stdin)
        run("import_topups", tmp_path / "t.csv")
    assert site.balance("alice") == balance


def test_a_locked_wallet_holds_up_only_its_own_row(site, credit):
    other = connection.copy()
    with other.cursor() as cursor:
        wallet_id = Account.objects.get(pk="alice").wallet_id
        cursor.execute("BEGIN; SELECT FROM ledger_wallet WHERE id = %s FOR UPDATE", [wallet_id])
        result = credit("account,amount\nalice,1\nbob,2\n")
    other.close()
    assert (result.status, "Row 2: Another transaction was in the way" in result.text) == (3, True)
    credit("account,amount\nalice,1\nbob,2\n")
    assert (site.balance("alice"), site.balance("bob")) == (1, 2)


@pytest.mark.parametrize("reference", ["", "A1"])
@pytest.mark.parametrize("moment", range(4))
def test_a_run_that_commits_between_any_two_reads_of_another_credits_once(site, credit, moment, reference):
    file = File("t.csv", f"account,amount,reference\nalice,1,{reference}\n".encode())
    rival, reads = preview_top_ups(file), itertools.count()

    def interrupt(execute, *query):
        if next(reads) == moment:
            at_once(rival.apply, ["rival"])
        return execute(*query)

    with connection.execute_wrapper(interrupt):
        preview = preview_top_ups(file)
    preview.apply("tests")
    assert site.balance("alice") == 1
