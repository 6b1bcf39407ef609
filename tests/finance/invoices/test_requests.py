import threading
from contextlib import suppress
from decimal import Decimal

import pytest
from django.apps import apps
from django.db import DatabaseError, connection, transaction

from accounts.models import customer_actor
from accounts.owners import find_account, find_team
from common.errors import Invalid
from finance.invoices import asking as service
from finance.invoices.audit import CHECKS
from finance.invoices.models import InvoiceRequest
from finance.invoices.titles import checked_tax_number, save_title
from tests.conftest import empty_tables, without_triggers
from tests.finance.invoices.invoicing import (
    COMPANY,
    FOR_SPECIAL,
    TAX_NUMBER,
    ask,
    asking,
    invoiceable,
    issuing,
    number,
    posting,
    titled,
)
from tests.sales.test_purchases import buy
from tests.sales.test_undoing import undo
from tests.site import at_once, fresh
from wallets import payouts, topups

TOTAL, RECEIVED, PAYOUT = CHECKS


@pytest.mark.parametrize("typed", [TAX_NUMBER, " 9135 0100-m000100y43 ", "９１３５０１００Ｍ000100Ｙ43"])
def test_a_tax_number_is_read_as_people_type_it(typed):
    assert checked_tax_number(typed) == TAX_NUMBER


def test_any_one_wrong_character_in_a_tax_number_is_caught():
    wrong = {TAX_NUMBER[:place] + other + TAX_NUMBER[place + 1 :] for place in range(18) for other in "0O9AY税"}
    for typed in {*wrong, "", TAX_NUMBER[:15], TAX_NUMBER + "0"} - {TAX_NUMBER}:
        with pytest.raises(Invalid):
            checked_tax_number(typed)


def test_a_person_needs_no_tax_number_and_a_special_invoice_needs_a_whole_company(site):
    site.spend(site.account("alice", "100"), 6000)
    person = {"account": "alice", "buyer": "person", "name": "张三", "email": "z@example.com"}
    assert site.refused(*asking("1"))[0] == 400
    assert site.refused("PUT", "/invoice-title", person | {"buyer": "company"})[2] == "tax_number"
    site.ok("PUT", "/invoice-title", person)
    first = ask(site, "1")
    assert site.refused(*asking("1", type="special"))[2] == "type"
    site.ok("PUT", "/invoice-title", {"account": "alice", **COMPANY})
    assert site.refused(*asking("1", type="special"))[2] == "type"
    site.ok("PUT", "/invoice-title", {"account": "alice", **COMPANY, **FOR_SPECIAL})

    assert site.ok(*asking("1", type="special"))["bank"] == FOR_SPECIAL["bank"]
    assert site.ok("GET", f"/invoice-requests/{first}")["name"] == "张三"


def test_cash_spent_less_refunds_and_invoices_can_be_asked_for_in_whole_fen(site):
    titled(site)
    site.give("5", account="alice")
    site.spend("alice", 500)
    site.refund(site.spend("alice", 700)["request_id"])
    site.spend("alice", model="card", usage={"prompt_tokens": 9999})
    assert invoiceable(site) == Decimal("60.01")
    assert {site.refused(*asking(amount))[2] for amount in ("60.02", "1.001", "0", "-1")} == {"amount"}
    ask(site, "50")
    assert invoiceable(site) == Decimal("10.01")

    site.ok("PATCH", "/site", {"invoice_basis": "paid_in"})
    assert invoiceable(site) == 50
    site.ok("PATCH", "/site", {"invoice_basis": "none"})
    assert site.refused(*asking("1"))[0] == 409


@pytest.mark.parametrize("basis", ["spent", "paid_in"])
def test_only_money_that_was_really_received_can_be_invoiced(site, basis):
    site.ok("PATCH", "/site", {"invoice_basis": basis, "rebate_rate": "0.1"})
    titled(site, funds=None, cents=0)
    site.spend(site.account("bob", "50", inviter="alice"), 5000)
    site.catch_up()
    site.give("5", account="alice")
    site.ok(*posting("adjustments", "5"))
    site.ok(*posting("topups", "30", on_credit=True))
    topups.top_up(find_account("alice"), 10**7, fresh(), "tests", via="other")
    site.spend("alice", 5500)
    assert (site.funds("alice"), invoiceable(site)) == ((0, 0), 10)

    site.ok(*posting("repayments", "12"))
    assert invoiceable(site) == 22


def test_a_redeemed_code_is_not_money_received(site):
    titled(site, funds=None, cents=0)
    [code] = site.ok("POST", "/redemption-codes", {"amount": "10", "count": 1})["codes"]
    site.ok("POST", "/me/redeem", {"code": code}, token=site.key("alice")["key"])
    site.spend("alice", 1000)
    assert invoiceable(site) == 0


def test_what_was_paid_out_or_taken_back_is_no_longer_received(site):
    site.ok("PATCH", "/site", {"invoice_basis": "paid_in"})
    titled(site, funds=None, cents=0)
    for route, amount in ("adjustments", "20"), ("payouts", "5"), ("topups", "100"), ("adjustments", "-15"):
        site.ok(*posting(route, amount))
    assert invoiceable(site) == 100
    site.ok(*posting("payouts", "10"))
    site.ok(*posting("adjustments", "-35"))
    assert invoiceable(site) == 60


def test_an_invoiced_amount_cannot_be_paid_out_until_the_invoice_is_voided(site):
    titled(site, cents=0)
    call = site.spend("alice", 6000)["request_id"]
    request = ask(site, "60")
    site.refund(call)
    assert site.refused(*posting("payouts", "40.01"))[0] == 402
    site.ok(*issuing((request, number(1))))
    site.ok(*posting("payouts", "40"))
    assert "invoiced" in site.send(*posting("payouts", "0.01")).text

    site.ok("POST", "/invoice-requests/void", {"ids": [request], "reason": "reversed"})
    site.ok(*posting("payouts", "60"))
    assert (site.balance("alice"), invoiceable(site)) == (0, 0)


def test_a_correction_after_closing_returns_money_that_an_invoice_still_holds_back(site):
    request = ask(site, "100", titled(site, cents=10000))
    site.ok(*issuing((request, number(1))))
    site.ok("POST", "/accounts/alice/close", {"reason": "leaving"})
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "0.009"}})
    assert site.correct(model="cent")["returned"] == "10.000000"
    assert site.refused(*posting("payouts", "10"))[0] == 402
    site.ok("POST", "/invoice-requests/void", {"ids": [request], "reason": "Reversed."})
    assert site.ok(*posting("payouts", "10"))["balance"] == "0.000000"


def test_the_price_of_an_undone_purchase_stays_invoiced(site):
    site.ok("POST", "/plans", {"name": "pro", "multiplier": "0.8", "price": "30", "days": 30})
    purchase = buy(site, site.key(titled(site, cents=0))["key"])
    assert invoiceable(site) == 30
    ask(site, "20")
    undo(site, purchase)
    assert invoiceable(site) == 0
    assert site.refused(*posting("payouts", "80.01"))[0] == 402
    site.ok(*posting("payouts", "80"))


def test_cash_that_was_never_paid_in_can_leave_but_not_as_an_invoiced_payment_returned(site):
    titled(site, funds=None, cents=0)
    topups.top_up(find_account("alice"), 10**8, "order-1", "tests", via="other")
    site.spend("alice", 10_000)
    ask(site, "100")
    site.ok(*posting("adjustments", "10"))
    assert site.refused(*posting("payouts", "10", order="order-1"))[0] == 402
    assert site.ok(*posting("payouts", "10"))["balance"] == "0.000000"


def test_requests_and_payouts_at_once_never_take_the_same_yuan(site):
    site.ok("PATCH", "/site", {"invoice_basis": "paid_in"})
    titled(site, cents=0)
    attempts = [asking("30") if turn % 2 else posting("payouts", "30") for turn in range(12)]
    assert at_once(lambda attempt: site.send(*attempt).status_code, attempts).count(201) == 3


@pytest.mark.parametrize(("is_locked", "asked"), [(True, 1), (False, 2)])
def test_it_is_the_wallets_lock_that_keeps_two_tabs_apart(site, monkeypatch, is_locked, asked):
    alice, both_have_looked, look = find_account(titled(site)), threading.Barrier(2), service.invoiceable_micro

    def look_and_wait(owner):
        left = look(owner)
        with suppress(threading.BrokenBarrierError):
            both_have_looked.wait(0.3 if is_locked else 20)
        return left

    def ask_for_all(tab):
        with suppress(Invalid):
            service.ask(alice, 60 * 10**6, tab)

    monkeypatch.setattr(service, "invoiceable_micro", look_and_wait)
    if not is_locked:
        monkeypatch.setattr(service, "lock_open_wallet", lambda owner: None)
    at_once(ask_for_all, ["one", "other"])

    assert InvoiceRequest.objects.count() == asked
    assert site.audit() == ([] if is_locked else [RECEIVED])
    empty_tables()


def test_a_reference_asks_once(site):
    titled(site)
    first, again = (site.send(*asking("60", reference="once")) for _ in range(2))
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    assert site.refused(*asking("1", reference="once"))[0] == 409


def test_decisions_are_all_or_none_harmless_twice_and_logged(site):
    titled(site)
    one, two, three = (ask(site, "20") for _ in range(3))
    assert site.refused(*issuing((one, number(1)), (two, number(1))))[0] == 409
    assert site.refused(*issuing((one, number(1)), (two, "2.6112E+19")))[0] == 400
    assert [site.ok(*issuing((one, number(1)), (two, number(2))))["changed"] for _ in range(2)] == [2, 0]
    assert site.refused("POST", "/invoice-requests/refuse", {"ids": [one, three], "reason": "no"})[0] == 409
    assert site.refused("POST", "/invoice-requests/void", {"ids": [one, three], "reason": "no"})[0] == 409
    assert invoiceable(site) == 0
    for _ in range(2):
        site.ok("POST", "/invoice-requests/refuse", {"ids": [three], "reason": "a wrong title"})
    assert invoiceable(site) == 20
    assert site.refused(*issuing((three, number(3))))[0] == 409
    assert [row["state"] for row in site.rows("/invoice-requests?account=alice")] == ["refused", "issued", "issued"]
    logged = [event["type"].removeprefix("invoice.") for event in site.rows("/events?account=alice")[:6]]
    assert logged == ["refused", "issued", "issued", "requested", "requested", "requested"]


@pytest.mark.parametrize("change", ["amount_micro = 10000", "state = 'waiting', ended_at = NULL"])
def test_the_database_refuses_to_rewrite_a_request(site, change):
    site.ok("POST", "/invoice-requests/refuse", {"ids": [ask(site, "20", titled(site))], "reason": "no"})
    with pytest.raises(DatabaseError), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"UPDATE invoices_invoicerequest SET {change}")


def test_the_audit_finds_a_wrong_total_and_an_invoiced_amount_that_was_paid_out(site):
    site.ok("PATCH", "/site", {"invoice_basis": "paid_in"})
    ask(site, "100", titled(site, cents=0))
    without_triggers("UPDATE wallets_invoiced SET amount_micro = 0")
    assert site.audit() == [TOTAL]
    payouts.pay_out(find_account("alice"), 1, fresh(), "tests", note="")
    assert site.audit() == [TOTAL, PAYOUT]
    empty_tables()


def test_closing_waits_for_a_request_and_then_erases_every_title(site):
    titled(site, cents=10_000)
    site.ok("PUT", "/invoice-title", {"account": "alice", **COMPANY, **FOR_SPECIAL})
    site.team("acme")
    site.ok("PUT", "/invoice-title", {"team": "acme", "buyer": "person", "name": "李四", "email": "AP@example.com"})
    issued, refused = ask(site, "60", note="合同 HT-77"), ask(site, "40")
    closing = "POST", "/accounts/alice/close", {"reason": "leaving"}
    assert "invoice request" in site.send(*closing).text
    site.ok(*issuing((issued, number(1))))
    site.ok("POST", "/invoice-requests/refuse", {"ids": [refused], "reason": f"{COMPANY['name']} is misspelt"})

    site.ok(*closing)

    stored = str([list(model._base_manager.values()) for model in apps.get_models()]).lower()
    words = [*COMPANY.values(), *FOR_SPECIAL.values(), "HT-77"]
    assert [word for word in words if word.lower() in stored] == []
    kept = site.ok("GET", f"/invoice-requests/{issued}")
    assert (kept["amount"], kept["number"]) == ("60.000000", number(1))
    assert site.ok("GET", "/invoice-title?team=acme")["name"] == "李四"
    assert site.refused("PUT", "/invoice-title", {"account": "alice", **COMPANY})[0] == 409


def test_closing_erases_a_former_owners_own_name_from_the_teams_invoices(site):
    site.team("acme", "10", owner=site.account("alice"))
    site.spend("alice", 1000)
    acme, alice = find_team("acme"), customer_actor("alice")
    for title in COMPANY, {"buyer": "person", "name": "张三", "email": "z@example.com"}:
        save_title(acme, alice, **title)
        service.ask(acme, 10**6, alice)
    site.ok("PATCH", "/teams/acme", {"owner": site.account("bob")})

    site.ok("POST", "/accounts/alice/close", {"reason": "leaving"})

    kept = [(row["name"], row["email"]) for row in site.rows("/invoice-requests?team=acme")]
    assert kept == [("***", ""), (COMPANY["name"], COMPANY["email"])]
    assert site.refused("GET", "/invoice-title?team=acme")[0] == 404
