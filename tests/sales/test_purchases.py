from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pricing.buyers import Vip, vip_in_force
from sales.purchases import schedule
from sales.purchases.audit import CHECKS
from tests.conftest import empty_tables, without_triggers
from tests.console.signin import signed_in
from tests.site import at_once, fresh

DAY = timedelta(days=1)
PRICES = {"pro": "30", "max": "90"}


@pytest.fixture
def alice(site):
    """The API key of a customer with 200 yuan, on a site that sells `pro` and `max`."""
    site.ok("POST", "/plans", {"name": "pro", "multiplier": "0.8", "price": "30", "days": 30})
    site.ok("POST", "/plans", {"name": "max", "multiplier": "0.5", "price": "90", "days": 10})
    return site.key(site.account("alice", "200"))["key"]


def order(plan="pro", **fields):
    return {"plan": plan, "price": PRICES.get(plan, "1"), "reference": fresh(), **fields}


def buy(site, key, plan="pro", **fields):
    return site.ok("POST", "/me/purchases", order(plan, **fields), token=key)


def refusal(site, key, plan="pro", **fields):
    return site.refused("POST", "/me/purchases", order(plan, **fields), token=key)


def span(row):
    return datetime.fromisoformat(row["starts_at"]), datetime.fromisoformat(row["ends_at"])


def test_a_purchase_is_charged_shows_on_the_statement_and_prices_the_next_call(site, alice):
    start, end = span(buy(site, alice))
    assert (site.balance("alice"), end - start) == (170, 30 * DAY)
    assert site.spend("alice", 100)["due"] == "0.800000"
    assert "purchase,-30.000000,170.000000" in site.send("GET", "/statement.csv", token=alice).text


def test_one_reference_sent_many_times_at_once_buys_once(site, alice):
    answers = at_once(lambda body: site.send("POST", "/me/purchases", body, token=alice).status_code, [order()] * 8)
    assert Counter(answers) == {201: 1, 200: 7}
    assert (site.balance("alice"), len(site.rows("/memberships"))) == (170, 1)


def test_a_reference_belongs_to_one_account_and_one_purchase(site, alice):
    bob = site.key(site.account("bob", "30"))["key"]
    first = buy(site, alice, reference="1")
    assert buy(site, bob, reference="1")["id"] != first["id"]
    assert refusal(site, alice, "max", reference="1") == (409, "conflict", "reference")
    site.ok("PATCH", "/plans/pro", {"price": "40"})
    assert buy(site, alice, reference="1") == first
    assert site.rows("/purchases", token=alice) == [first]


@pytest.mark.parametrize(("param", "value"), [("price", "31"), ("price", "29"), ("days", 20)])
def test_terms_that_changed_after_they_were_shown_charge_nothing(site, alice, param, value):
    site.ok("PATCH", "/plans/pro", {param: value})
    assert refusal(site, alice, days=30) == (409, "conflict", param)
    assert site.balance("alice") == 200


def test_neither_held_money_nor_the_teams_buys_a_plan(site, alice):
    assert site.authorize("alice", request_id="call", hold="170.000001").status_code == 200
    site.ok("PATCH", "/accounts/alice", {"team": site.team("studio", "1000")})
    assert refusal(site, alice)[:2] == (402, "insufficient_balance")
    assert site.rows("/memberships") == []
    site.ok("POST", "/release", {"request_id": "call"})
    buy(site, alice)
    assert (site.balance("alice"), site.balance("studio", "team")) == (170, 1000)


def test_racing_renewals_join_end_to_end_until_the_money_runs_out(site, alice):
    answers = at_once(lambda _: site.send("POST", "/me/purchases", order(), token=alice).status_code, range(8))
    assert Counter(answers) == {201: 6, 402: 2}
    spans = sorted(map(span, site.rows("/purchases")))
    assert [end for _, end in spans[:-1]] == [start for start, _ in spans[1:]]


def test_another_plan_waits_for_the_end_of_paid_time(site, alice):
    _, end = span(buy(site, alice))
    assert span(site.rows("/me/plans", token=alice)[1]) == span(buy(site, alice, "max")) == (end, end + 10 * DAY)
    assert site.ok("GET", "/me", token=alice)["vip"]["plan"] == "pro"


def test_starting_another_plan_now_postpones_paid_time(site, alice):
    start, _ = span(buy(site, alice))
    buy(site, alice)
    buy(site, alice, "max", start_now=True)
    assert site.spend("alice", 100)["due"] == "0.500000"
    _, renewal, first = map(span, site.rows("/purchases"))
    assert (first, renewal) == ((start, start + 40 * DAY), (start + 40 * DAY, start + 70 * DAY))


def test_a_plan_held_for_good_is_not_sold_again_but_another_starts_at_once(site, alice):
    site.ok("POST", "/memberships", {"account": "alice", "plan": "pro"})
    assert refusal(site, alice) == (409, "conflict", "plan")
    buy(site, alice, "max")
    assert site.ok("GET", "/me", token=alice)["vip"]["plan"] == "max"


def test_unpriced_plans_capped_keys_and_suspended_accounts_buy_nothing(site, alice):
    site.ok("POST", "/plans", {"name": "staff", "multiplier": "0"})
    assert refusal(site, alice, "staff") == refusal(site, alice, "none") == (400, "invalid_request", "plan")
    assert refusal(site, site.key("alice", cap="1")["key"])[:2] == (403, "forbidden")
    site.ok("PATCH", "/accounts/alice", {"suspended": True})
    assert refusal(site, alice)[:2] == (403, "account_suspended")
    assert site.balance("alice") == 200


def test_offers_compare_selling_prices_and_show_no_multiplier(site, alice):
    site.ok("PATCH", "/site", {"multiplier": "2"})
    site.ok("PATCH", "/models/card", {"multiplier": "1.6"})
    offer = site.rows("/me/plans", token=alice)[0]
    assert (Decimal(offer["price"]), offer["lowest_percent"], offer["highest_percent"]) == (30, 40, 50)
    assert not any("multiplier" in field for field in offer)


def test_the_audit_sees_a_purchase_that_was_tampered_with(site, alice):
    buy(site, alice)
    without_triggers("UPDATE purchases_purchase SET price_micro = 1, plan_id = -plan_id")
    assert site.audit() == list(CHECKS)
    empty_tables()


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(-8, 12), st.none() | st.integers(0, 12)), max_size=5),
    st.integers(1, 6),
    st.booleans(),
)
def test_whatever_an_account_holds_a_purchase_gets_all_its_days_and_takes_none_that_were_limited(held, days, start_now):
    now, length = datetime(2030, 1, 1, tzinfo=UTC), days * DAY
    before = [
        Vip(id, id, now + start * DAY, None if lasts is None else now + (start + lasts) * DAY)
        for id, (start, lasts) in enumerate(held)
    ]
    start, after = schedule.first_opening(before, now, length), {vip.id: vip for vip in before}
    if start_now and start > now:
        after |= {vip.id: vip for vip in schedule.postponed(before, now, start, length)}
        start = now
    bought = Vip(99, 99, start, start + length)

    def limited_days(memberships):
        in_force = (vip_in_force(memberships, now + day * DAY) for day in range(60))
        return Counter(vip.id for vip in in_force if vip and vip.ends_at)

    assert limited_days([*after.values(), bought]) == limited_days(before) + Counter({99: days})


def test_after_a_renewal_me_and_the_overview_give_the_end_of_all_the_paid_time(site, alice):
    buy(site, alice)
    renewal = buy(site, alice)
    buy(site, alice, "max")
    assert site.ok("GET", "/me", token=alice)["vip"] == {"plan": "pro", "ends_at": renewal["ends_at"]}
    assert f"Until {renewal['ends_at'][:10]}" in signed_in("alice").get("/console/").text


def test_an_offer_says_whether_it_is_dearer_than_the_present_plan(site, alice):
    def dearer():
        return {offer["plan"]: offer["dearer"] for offer in site.rows("/me/plans", token=alice)}

    assert dearer() == {"pro": False, "max": False}
    site.ok("POST", "/memberships", {"account": "alice", "plan": "max"})
    assert dearer() == {"pro": True, "max": False}
