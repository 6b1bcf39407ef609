import io
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import openpyxl
import pytest
from django.utils import timezone

from common.days import end_of, start_of
from finance.books.journal import journal
from finance.books.periods import books_for
from ledger.models import Event
from tests.backoffice.staff import Form, errors_of, links_of, staff, text_of
from tests.sales.payments.shop import paid
from tests.site import fresh, pass_time

PAGE = "/admin/books/journalaccount/"
YUAN = 1_000_000


def day(days_ago):
    return timezone.localdate() - timedelta(days=days_ago)


def books_of(days_ago, **owner):
    return books_for(start_of(day(days_ago)), end_of(day(days_ago)), **owner)


def sheets_of(response):
    workbook = openpyxl.load_workbook(io.BytesIO(response.getvalue()))
    return {sheet.title: sheet for sheet in workbook}


@pytest.fixture
def ann(site, shop, fakes):
    """She has paid in 100 and 20, owes 25 of an advance, and has spent a gift of 4 and 2 in cash."""
    site.account("ann", "100", name="=1+1")
    fakes["alipay"].deliver(paid(fakes["alipay"], "20", "ann"))
    site.top_up("30", account="ann", on_credit=True)
    site.ok("POST", "/repayments", {"reference": fresh(), "account": "ann", "amount": "5"})
    site.give("4", account="ann")
    site.spend("ann", 600)
    return "ann"


@pytest.mark.parametrize("is_counted", [False, True])
def test_the_api_rolls_cash_and_credit_forward(site, ann, is_counted):
    pass_time(timedelta(days=3))
    site.ok("POST", "/payouts", {"reference": fresh(), "account": ann, "amount": "10", "note": "bank"})
    if is_counted:
        site.catch_up()
    cash = {"topups": "120.000000", "advances": "30.000000", "charges": "-2.000000"}
    credit = {"granted": "4.000000", "charges": "-4.000000"}
    for whose in "", "&account=ann":
        assert site.ok("GET", f"/books?from={day(3)}&to={day(3)}{whose}") == {
            "cash": {"opening": "0.000000", "closing": "148.000000", "movements": cash},
            "credit": {"opening": "0.000000", "closing": "0.000000", "movements": credit},
            "topups_by_method": {"alipay": "20.000000", "manual": "100.000000"},
            "owed": {"opening": "0.000000", "closing": "25.000000"},
        }
        since = site.ok("GET", f"/books?from={day(2)}{whose}")
        assert since["cash"] == {
            "opening": "148.000000",
            "closing": "138.000000",
            "movements": {"payouts": "-10.000000"},
        }


def test_a_correction_and_a_refund_count_when_they_are_made(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    site.account("ann", "3", inviter=site.account("ivy"))
    refunded = site.spend("ann", 100)
    site.spend("ann", 400)
    site.catch_up()
    pass_time(timedelta(days=40))
    then = books_of(40)
    assert (then.call_revenue_micro, then.moved("cost"), then.moved("overdraw")) == (3 * YUAN, 5 * YUAN, 2 * YUAN)
    site.refund(refunded["request_id"])
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "0.001"}})
    site.correct(model="cent")
    site.catch_up()
    now = books_of(0)
    assert books_of(40) == then
    assert (now.call_revenue_micro, now.moved("cost"), now.moved("overdraw")) == (-2_600_000, -4_500_000, -2 * YUAN)
    assert now.rebates_owed == books_of(0, account="ivy").rebates_owed == (0, {"earned": -260_000}, -260_000)


def test_a_calls_cost_goes_to_the_wallet_that_paid_more_of_it(site):
    site.account("ann", "10", team=site.team("lab", "4"))
    site.spend("ann", 300)
    site.spend("ann", 500)
    lab, own = books_for(team="lab"), books_for(account="ann")
    assert (lab.call_revenue_micro, lab.moved("cost")) == (4 * YUAN, 3 * YUAN)
    assert (own.call_revenue_micro, own.moved("cost")) == (4 * YUAN, 5 * YUAN)


@pytest.mark.parametrize(
    ("query", "status", "param"),
    [
        ("from=2026-03-02&to=2026-02-01", 400, "to"),
        ("from=2026-03-02&to=2026-03-01", 400, "to"),
        ("from=March", 400, "from"),
        ("account=nobody", 422, "account"),
        ("account=a&team=b", 400, "account"),
    ],
)
def test_a_bad_question_is_refused(site, query, status, param):
    assert site.refused("GET", f"/books?{query}")[::2] == (status, param)


def test_only_the_operator_and_finance_read_the_books(site, ann):
    for token in site.key(ann)["key"], site.gateway:
        assert site.send("GET", "/books", token=token).status_code == 403
    support = staff("support")
    assert {support.get(PAGE + page).status_code for page in ("", "xlsx/", "names/")} == {403}


def test_the_journal_comes_to_the_changes_in_the_balances(site, ann):
    net = Counter()
    for entry in journal(books_for()):
        net[entry.debit] += entry.micro / YUAN
        net[entry.credit] -= entry.micro / YUAN
    assert net == {
        "Bank": 105,
        "Other monetary funds: Alipay": 20,
        "Accounts receivable": 25,
        "Contract liabilities": -148,
        "Revenue: calls": -2,
        "Cost of sales": 6,
        "Accounts payable": -6,
    }


def test_the_page_shows_the_books_under_the_operators_account_names(site, ann):
    finance = staff("finance")
    stale = Form(finance, f"{PAGE}names/")
    Form(finance, f"{PAGE}names/").save(balances="2203 <预收账款>")
    page = text_of(stale.save(bank="1002"))
    assert "Alipay ¥20.00 Recorded by staff ¥100.00 Repayments ¥5.00 Total ¥125.00" in page
    assert (
        "2 Top-ups · Recorded by staff 1002 ¥100.00 — 2 Top-ups · Recorded by staff 2203 <预收账款> — ¥100.00" in page
    )
    assert "ann — =1+1 ¥148.00 ¥0.00 ¥25.00" in page
    assert Event.objects.filter(type="books.account_renamed").count() == 2
    assert "Contract liabilities" in text_of(Form(finance, f"{PAGE}names/").save(balances=""))


def test_the_page_and_the_file_name_what_is_wrong_with_a_filter(site):
    finance = staff("finance")
    for page in PAGE, f"{PAGE}xlsx/":
        backwards = finance.get(page, {"since": "2026-03-02", "until": "2026-03-01"})
        assert errors_of(backwards) == ["The period ends before it starts."]
        assert "nobody" in errors_of(finance.get(page, {"account": "nobody"}))[0]


def test_the_balances_go_on_over_pages_for_the_same_period(site, monkeypatch):
    monkeypatch.setattr("backoffice.finance.books.ROWS_A_PAGE", 1)
    for name, funds in ("ann", "1"), ("empty", None), ("bob", "2"):
        site.account(name, funds)
    pass_time(timedelta(days=1))
    site.top_up("5", account="bob")
    finance = staff("finance")
    [following] = [link for link in links_of(finance.get(PAGE, {"until": day(1)})) if "cursor=" in link]
    assert "bob — — ¥2.00" in text_of(finance.get(following))


def test_the_workbook_has_amounts_as_numbers_text_as_text_and_headers_in_the_pages_language(site, ann):
    site.account("007", "0.000001")
    response = staff("finance").get(f"{PAGE}xlsx/", {"since": day(1), "until": day(0)}, HTTP_ACCEPT_LANGUAGE="zh-hans")
    assert f"books-{day(1)}-to-{day(0)}.xlsx" in response["Content-Disposition"]
    summary, lines, balances = sheets_of(response).values()
    assert ("期末余额", 148.000001) in summary.values
    header, *rows = lines.values
    assert header == ("序号", "摘要", "科目", "借方", "贷方")
    debits, credits = (sum(Decimal(str(row[side] or 0)) for row in rows) for side in (3, 4))
    assert debits == credits == Decimal("163.000001")
    assert list(balances.values)[1:] == [("ann", None, "=1+1", 148, 0, 25), ("007", None, None, 0.000001, 0, 0)]
    assert balances["C2"].data_type == "s"
