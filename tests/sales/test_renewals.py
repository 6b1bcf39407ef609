from datetime import timedelta

import pytest

from sales.purchases import renewals
from sales.purchases.tasks import renew_plans
from tests.conftest import without_triggers
from tests.console.signin import signed_in
from tests.sales.test_purchases import alice, buy, span  # noqa: F401
from tests.site import at_once

TERMS = {"plan": "pro", "price": "30", "days": 30}


@pytest.fixture
def key(site, alice):  # noqa: F811
    """Alice has 170 yuan, and 30 days of `pro` that renew themselves."""
    buy(site, alice)
    site.ok("PUT", "/me/renewal", TERMS, token=alice)
    return alice


def let_pass(**duration):
    earlier = f"interval '{timedelta(**duration).total_seconds()} seconds'"
    for table, other in [("pricing_membership", "ends_at"), ("purchases_renewal", "next_try_at")]:
        without_triggers(f"UPDATE {table} SET starts_at = starts_at - {earlier}, {other} = {other} - {earlier}")


def round_after(**duration):
    let_pass(**duration)
    renew_plans()


def failures(site):
    details = [event["detail"] for event in reversed(site.rows("/events?type=renewal.failed"))]
    return [(detail["obstacle"], detail["renews"]) for detail in details]


def leave(site, yuan):
    change = str(yuan - site.balance("alice"))
    site.ok("POST", "/adjustments", {"account": "alice", "amount": change, "reference": change, "reason": "test"})


def test_celery_renews_plans_on_a_schedule():
    from zhangfang.celery import app

    assert renew_plans.name in {entry["task"] for entry in app.conf.beat_schedule.values()}


def test_a_plan_renews_once_however_many_workers_run_and_leaves_no_gap(site, key):
    round_after(days=28)
    assert site.balance("alice") == 170
    let_pass(days=1, seconds=1)
    at_once(lambda _: renew_plans(), range(4))
    renew_plans()
    renewed, first = map(span, site.rows("/purchases"))
    assert (site.balance("alice"), renewed[0]) == (140, first[1])
    round_after(days=30, hours=1)
    assert site.balance("alice") == 110


def test_a_crash_after_the_purchase_charges_nothing_and_the_next_round_charges_once(site, key, monkeypatch):
    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr(renewals, "_schedule", lambda *args: 1 / 0)
        round_after(days=29, hours=1)
    assert site.balance("alice") == 170
    renew_plans()
    assert site.balance("alice") == 140


def test_a_worker_that_was_down_for_months_buys_one_period_from_now(site, key):
    round_after(days=200)
    renew_plans()
    assert (site.balance("alice"), site.ok("GET", "/me", token=key)["vip"]["plan"]) == (140, "pro")


def test_time_that_was_bought_by_hand_puts_the_renewal_off(site, key):
    ends_at = buy(site, key)["ends_at"]
    assert site.ok("GET", "/me/renewal", token=key)["starts_at"] == ends_at
    round_after(days=31)
    assert site.balance("alice") == 140
    round_after(days=28, hours=1)
    assert site.balance("alice") == 110


@pytest.mark.parametrize(
    ("change", "balance"), [({"price": "31"}, 170), ({"days": 20}, 170), ({"price": None}, 170), ({"price": "25"}, 145)]
)
def test_it_never_renews_on_worse_terms_than_were_agreed(site, key, change, balance):
    site.ok("PATCH", "/plans/pro", change)
    round_after(days=29, hours=1)
    assert (site.balance("alice"), failures(site)) == (balance, [("terms", True)] * (balance == 170))


def test_a_customer_who_is_short_is_told_once_and_a_top_up_in_time_renews(site, key):
    leave(site, 29)
    round_after(days=29, hours=1)
    round_after(hours=1)
    assert failures(site) == [("balance", True)]
    assert all(
        "does not have enough cash" in signed_in("alice").get(page).text for page in ("/console/", "/console/vip")
    )
    site.top_up("1", account="alice")
    round_after(minutes=5)
    assert (site.balance("alice"), site.ok("GET", "/me/renewal", token=key)["obstacle"]) == (0, "")


def test_once_the_plan_has_run_out_a_later_top_up_is_left_alone(site, key):
    leave(site, 0)
    round_after(days=29, hours=1)
    round_after(days=1)
    site.top_up("100", account="alice")
    round_after(days=1)
    assert (site.balance("alice"), failures(site)) == (100, [("balance", True), ("balance", False)])


def test_a_plan_that_the_operator_ended_does_not_come_back(site, key):
    [membership] = site.rows("/memberships")
    site.ok("PATCH", f"/memberships/{membership['id']}", {"ends_at": membership["starts_at"]})
    round_after(days=30)
    assert (site.balance("alice"), failures(site)) == (170, [("membership", False)])


def test_a_renewal_needs_the_plan_its_present_terms_and_a_key_that_may_buy_and_can_be_stopped(site, key):
    assert site.refused("PUT", "/me/renewal", {"plan": "max", "price": "90"}, token=key)[::2] == (400, "plan")
    assert site.refused("PUT", "/me/renewal", TERMS | {"price": "20"}, token=key)[::2] == (409, "price")
    assert site.refused("PUT", "/me/renewal", TERMS, token=site.key("alice", cap="1")["key"])[0] == 403
    assert site.send("DELETE", "/me/renewal", token=key).status_code == 204
    round_after(days=30)
    assert (site.balance("alice"), site.send("GET", "/me/renewal", token=key).status_code) == (170, 404)


def test_an_undone_purchase_is_not_bought_straight_back(site, key):
    [purchase] = site.rows("/purchases")
    site.ok("POST", f"/purchases/{purchase['id']}/undo", {"reason": "asked"})
    round_after(days=30)
    assert (site.balance("alice"), failures(site)) == (200, [])


def test_credit_never_pays_for_a_renewal(site, key):
    leave(site, 0)
    site.ok("POST", "/credits", {"account": "alice", "amount": "100", "reference": "gift"})
    round_after(days=29, hours=1)
    assert failures(site) == [("balance", True)]


def test_closing_the_account_ends_its_renewal(site, key):
    leave(site, 0)
    site.ok("POST", "/accounts/alice/close", {"reason": "leaving"})
    round_after(days=30)
    assert failures(site) == []
