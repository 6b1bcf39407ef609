from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import Now

from ledger.models import Credit
from pricing.models import Membership
from tests.site import at_once, fresh
from wallets import credits, snapshots


def in_days(days):
    return (datetime.now(UTC) + timedelta(days)).isoformat()


def expire(credit_id):
    Credit.objects.filter(pk=credit_id).update(expires_at=Now())


def remaining(site, account):
    return {row["id"]: Decimal(row["remaining"]) for row in site.rows(f"/credits?account={account}")}


def test_each_owner_pays_from_the_credit_that_ends_first_then_the_oldest_then_cash(site):
    site.account("alice", "5", team=site.team("acme", "0.5"))
    site.give("0.5", team="acme")
    older, newer = site.give("1", account="alice"), site.give("1", account="alice")
    brief = site.give("1", account="alice", expires_at=in_days(1))
    receipt = site.spend("alice", 250)
    assert (receipt["paid"], receipt["paid_credit"]) == ({"team": "1.000000", "personal": "1.500000"}, "2.000000")
    assert remaining(site, "alice") == {brief: 0, older: Decimal("0.5"), newer: 1}


def test_a_reference_grants_once_and_only_for_the_same_credit(site):
    gift = {"reference": "gift", "account": site.account("alice"), "amount": "2", "groups": ["b", "a"]}
    assert sorted(at_once(lambda body: site.send("POST", "/credits", body).status_code, [gift] * 4)) == [
        200,
        200,
        200,
        201,
    ]
    assert site.refused("POST", "/credits", gift | {"amount": "3"}) == (409, "conflict", "reference")
    assert site.funds("alice") == (0, 2)


@pytest.mark.parametrize("wrong", [{"amount": "0"}, {"groups": []}, {"expires_at": "2020-01-01T00:00:00Z"}])
def test_a_credit_that_could_never_pay_is_refused(site, wrong):
    gift = {"reference": "gift", "account": site.account("alice"), "amount": "2"}
    assert site.refused("POST", "/credits", gift | wrong) == (400, "invalid_request", *wrong)


def test_a_free_call_by_someone_who_has_only_credit_is_not_told_to_top_up(site):
    site.give("1", account=site.account("alice"))
    call = site.call("alice", 0)
    first = site.settle(call)
    site.spend("alice", 100)
    assert site.settle(call) == first


def test_an_expired_credit_pays_only_what_a_hold_reserved_and_the_rest_lapses(site):
    gift = site.give("5", account=site.account("alice", "1"))
    site.authorize("alice", request_id="held", hold="2")
    expire(gift)
    site.catch_up()
    assert (site.funds("alice"), site.available("alice")) == ((1, 0), 1)
    assert site.spend("alice", 250, request_id="held")["paid_credit"] == "2.000000"
    site.refund("held")
    entries = [
        (row["kind"], Decimal(row["credit"])) for row in site.rows("/statement?account=alice") if row["credit_id"]
    ]
    assert entries == [("grant", 5), ("lapse", -3), ("charge", -2), ("refund", 2), ("lapse", -2)]
    assert site.funds("alice") == (1, 0)


def test_a_wallet_has_a_limit_of_live_credits_but_a_payment_is_credited_all_the_same(site, monkeypatch):
    monkeypatch.setattr(credits, "MAX_LIVE_CREDITS", 2)
    site.ok("PATCH", "/site", {"topup_bonuses": [{"from": "1", "amount": "1"}]})
    first, _ = site.give("1", account=site.account("alice")), site.give("1", account="alice")
    assert site.send("POST", "/credits", {"reference": "third", "account": "alice", "amount": "1"}).status_code == 400
    site.top_up("9", account="alice", bonus=True)
    assert (site.funds("alice"), len(site.rows("/events?type=wallet.bonus_withheld"))) == ((9, 2), 1)
    expire(first)
    site.give("1", account="alice")


def test_ended_credits_are_not_even_looked_at(site):
    site.give("1", account=site.account("alice"))
    credit = Credit.objects.get()
    ended = [{"remaining_micro": 0}, {"remaining_micro": 1, "expires_at": credit.created_at}] * 500
    with transaction.atomic(), connection.cursor() as cursor:
        Credit.objects.bulk_create(
            Credit(wallet_id=credit.wallet_id, amount_micro=1, kind="gift", reference=fresh(), **each) for each in ended
        )
        select = snapshots._CREDITS([credit.wallet_id])
        cursor.execute("ANALYZE ledger_credit")  # or the plan would depend on when autovacuum last saw the table
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
        cursor.execute(f"EXPLAIN ANALYZE {select.sql}", select.params)
        plan = str(cursor.fetchall())
        transaction.set_rollback(True)
    assert "using credit_live" in plan and "Rows Removed" not in plan


def test_the_balance_query_tells_credit_from_cash(site):
    key = site.key(site.account("alice", "3"), cap="4")["key"]
    site.give("2", account="alice", groups=["fast"])
    [info] = site.ok("GET", f"{site.url}/user/balance", token=key)["balance_infos"]
    assert [Decimal(info[f"{name}_balance"]) for name in ("total", "granted", "topped_up")] == [4, 2, 2]
    assert site.ok("GET", "/me", token=key)["credit"] == "2.000000"
    assert (
        site.send("POST", "/credits", {"reference": "r", "account": "alice", "amount": "1"}, token=key).status_code
        == 403
    )


@pytest.fixture
def member(site):
    site.ok("POST", "/plans", {"name": "daily", "allowance": "2", "allowance_seconds": 86400})
    return site.ok("POST", "/memberships", {"account": site.account("alice"), "plan": "daily"})["id"]


def next_span():
    Membership.objects.update(starts_at=F("starts_at") - timedelta(seconds=2))
    Credit.objects.update(expires_at=Now())


def test_an_allowance_is_stored_only_once_it_is_drawn_on_and_never_piles_up(site, member):
    assert (site.available("alice"), site.funds("alice"), remaining(site, "alice")) == (2, (0, 2), {})
    receipts = at_once(
        lambda call: site.send("POST", "/settle", call).json(), [site.call("alice", 30) for _ in range(9)]
    )
    assert sum(Decimal(receipt["charged"]) for receipt in receipts) == 2
    next_span()
    site.spend("alice", 50)
    next_span()
    assert (site.available("alice"), Credit.objects.count()) == (2, 2)


def test_a_held_call_draws_on_the_span_of_its_hold(site, member):
    site.authorize("alice", request_id="held", hold="0.5")
    next_span()
    site.catch_up()
    assert site.spend("alice", 150, request_id="held")["paid_credit"] == "1.500000"
    site.catch_up()
    assert (site.available("alice"), Credit.objects.get().lapsed_micro) == (2, 500_000)


def test_an_allowance_ends_with_its_membership_and_rests_while_another_counts(site, member):
    site.spend("alice", 50)
    site.ok("POST", "/plans", {"name": "plain"})
    other = site.ok("POST", "/memberships", {"account": "alice", "plan": "plain"})["id"]
    assert site.funds("alice") == (0, 0)
    site.ok("PATCH", f"/memberships/{other}", {"ends_at": in_days(0)})
    assert site.funds("alice") == (0, Decimal("1.5"))
    site.ok("PATCH", f"/memberships/{member}", {"ends_at": in_days(0)})
    site.catch_up()
    assert (site.available("alice"), Credit.objects.get().lapsed_micro) == (0, 1_500_000)


def test_reports_keep_cash_credit_and_plan_sales_apart(site):
    site.ok("PATCH", "/site", {"multiplier": "2"})
    key = site.key(site.account("alice", "20"))["key"]
    site.give("1", account="alice")
    site.spend("alice", 150)
    site.ok("POST", "/plans", {"name": "gold", "price": "10"})
    site.ok("POST", "/me/purchases", {"plan": "gold", "price": "10", "reference": "r"}, token=key)
    site.catch_up()
    names = ("cash_revenue", "credit_spent", "plan_sales", "cost", "margin")
    figures = {
        by: [[Decimal(row[name]) for name in names] for row in site.rows(f"/usage/daily?group_by={by}")]
        for by in ("date", "model")
    }
    assert figures == {
        "date": [[2, 1, 10, Decimal("1.5"), Decimal("10.5")]],
        "model": [[2, 1, 0, Decimal("1.5"), Decimal("0.5")]],
    }
