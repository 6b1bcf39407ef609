from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from billing import totals
from common.days import start_of
from finance.invoices import bills
from tests.backoffice.staff import staff, text_of
from tests.conftest import without_triggers
from tests.console.pages import source, text
from tests.console.signin import signed_in
from tests.finance.invoices.invoicing import posting
from tests.site import at_once

MONTH_START = start_of(timezone.localdate().replace(day=1))
BEFORE_MIDNIGHT = MONTH_START - timedelta(seconds=1)
THIS_MONTH, LAST_MONTH = f"{MONTH_START:%Y-%m}", f"{BEFORE_MIDNIGHT:%Y-%m}"


def sections(site, month, owner="account=alice"):
    found = site.ok("GET", f"/bill?{owner}&month={month}")["sections"]
    return {each["code"]: {line["code"]: Decimal(line["amount"]) for line in each["lines"]} for each in found}


@pytest.mark.parametrize("is_totalled", [True, False])
def test_two_months_bills_explain_late_settles_refunds_and_corrections(site, is_totalled):
    last_month = {"occurred_at": BEFORE_MIDNIGHT.isoformat()}
    site.account("alice", "100")
    site.give("4", account="alice")
    site.ok(*posting("topups", "30", on_credit=True))
    refunded = site.spend("alice", 1000, **last_month)["request_id"]
    site.spend("alice", model="card", usage={"prompt_tokens": 10**6}, **last_month)
    without_triggers(f"UPDATE ledger_transfer SET created_at = '{BEFORE_MIDNIGHT.isoformat()}'")
    site.spend("alice", 300, **last_month)
    site.refund(refunded)
    site.ok("PATCH", "/models/card", {"prices": {"input_text": "7", "output_text": "8"}})
    site.correct(model="card", collect=True)
    site.refund(site.spend("alice", 100)["request_id"])
    site.spend("alice", 900)
    site.ok(*posting("repayments", "20"))
    site.ok(*posting("payouts", "1"))
    if is_totalled:
        totals.catch_up()

    assert sections(site, LAST_MONTH) == {
        "calls": {"paid": 10, "returned_later": 10, "charged_across_months": -8, "posted": 12},
        "cash": {"opening_balance": 0, "topup": 100, "advance": 30, "charge": -8, "closing_balance": 122},
        "credit": {"opening_balance": 0, "grant": 4, "charge": -4, "closing_balance": 0},
        "owed": {"opening_balance": 0, "advance": 30, "closing_balance": 30},
    }
    assert sections(site, THIS_MONTH) == {
        "calls": {"paid": 9, "returned_for_others": -10, "charged_across_months": 8, "posted": 7},
        "cash": {"opening_balance": 122, "charge": -14, "refund": 7, "payout": -1, "closing_balance": 114},
        "credit": {"opening_balance": 0, "charge": -4, "refund": 4, "closing_balance": 0},
        "owed": {"opening_balance": 30, "repayment": -20, "closing_balance": 10},
    }
    assert site.funds("alice") == (114, 0)


def test_refunds_that_are_too_many_to_date_share_a_line_with_the_charges(site, monkeypatch):
    site.account("alice", "100")
    for cents in 100, 200:
        site.refund(site.spend("alice", cents, occurred_at=BEFORE_MIDNIGHT.isoformat())["request_id"])
    site.spend("alice", 400, occurred_at=BEFORE_MIDNIGHT.isoformat())
    monkeypatch.setattr(bills, "MOST_REFUNDS_DATED", 1)
    assert sections(site, THIS_MONTH)["calls"] == {"paid": 0, "across_months": 4, "posted": 4}


def test_a_bill_agrees_with_the_ledger_while_calls_are_settled_and_totalled(site):
    site.account("alice", "100")
    steps = [
        lambda: site.spend("alice", model="card", usage={"prompt_tokens": 7}) and None,
        totals.catch_up,
        lambda: sections(site, THIS_MONTH)["calls"],
    ]
    seen = [*filter(None, at_once(lambda step: step(), steps * 20)), sections(site, THIS_MONTH)["calls"]]
    assert [calls for calls in seen if calls.keys() != {"paid", "posted"}] == []
    assert seen[-1]["paid"] == 100 - site.balance("alice") == Decimal("0.00028")


@pytest.fixture
def studio(site):
    site.team("studio", "10", owner=site.account("alice"))
    site.account("bob", "50", team="studio", team_cap="3")
    site.account("carol", "50", team="studio", pay_from="personal")
    site.ok("POST", "/models", {"name": "diary", "prices": {"per_call": "7.77"}, "multiplier": "2"})
    site.spend("alice", 200, channel="north")
    site.spend("bob", 300)
    totals.catch_up()
    site.ok("PATCH", "/accounts/bob", {"pay_from": "personal"})
    site.spend("bob", 1234)
    site.spend("carol", model="diary")


def test_a_teams_bill_has_only_what_the_teams_wallet_paid(site, studio):
    assert site.ok("GET", f"/bill?team=studio&month={THIS_MONTH}")["uses"] == [
        {"member": "alice", "model": "cent", "paid": "2.000000"},
        {"member": "bob", "model": "cent", "paid": "3.000000"},
    ]
    assert sections(site, THIS_MONTH, "team=studio")["calls"] == {"paid": 5, "posted": 5}
    alice = signed_in("alice")
    page, file = alice.get("/console/monthly-bill/team"), source(alice.get("/console/monthly-bill/team?csv=1"))
    assert "By member bob ¥3.000000 alice ¥2.000000 Total ¥5.000000" in text(page)
    assert "Calls,studio,cent,bob,3.000000" in file
    shown = text(page) + file
    assert [word for word in ("carol", "diary", "12.34", "15.34", "north", "cost") if word in shown] == []


def test_a_member_sees_their_own_share_and_not_the_teams_bill(site, studio):
    bob = signed_in("bob")
    assert "cent 2 ¥15.340000 ¥0.000000 ¥3.000000 ¥12.340000" in text(bob.get("/console/monthly-bill"))
    for path in "monthly-bill/team", "monthly-bill/team?csv=1", "invoices/team", "invoices/team/title":
        assert bob.get(f"/console/{path}").status_code == 404


def test_staff_get_the_customers_own_file_and_a_wrong_month_is_named(site, studio):
    support, alice = staff("support"), signed_in("alice")
    theirs = source(support.get("/admin/accounts/team/studio/bill/csv/"))
    assert theirs == source(alice.get("/console/monthly-bill/team?csv=1"))
    assert "¥15.540000" in text_of(support.get("/admin/accounts/account/carol/bill/"))
    for month in "2026-13", "0000-01", "\0":
        assert "Give a month" in text_of(support.get("/admin/accounts/team/studio/bill/csv/", {"month": month}))
        assert alice.get("/console/monthly-bill", {"month": month}).status_code == 400
