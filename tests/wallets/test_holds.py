import random
from collections import Counter
from decimal import Decimal

import pytest
from django.db.models.functions import Now

from tests.site import at_once, fresh
from wallets.models import Hold
from wallets.tasks import sweep_expired_holds


def test_a_hold_reserves_until_it_is_settled_or_released(site):
    site.account("alice", "1")
    assert [site.available("alice", request_id=name, hold="0.4") for name in "aab"] == [
        Decimal(n) for n in ("0.6", "0.6", "0.2")
    ]
    assert site.authorize("alice", request_id="c", hold="0.4").status_code == 402
    assert site.authorize("alice", request_id="b", hold="0.7").status_code == 402
    assert (site.balance("alice"), site.available("alice")) == (1, Decimal("0.2"))
    site.spend("alice", 10, request_id="a")
    assert [site.ok("POST", "/release", {"request_id": "b"})["released"] for _ in range(2)] == [True, False]
    assert site.available("alice") == Decimal("0.9")


def test_a_request_id_belongs_to_one_call(site):
    site.account("alice", "1"), site.account("bob", "1")
    site.authorize("alice", request_id="held", hold="1")
    site.spend("bob", request_id="done")
    assert [site.authorize("bob", request_id=name, hold="0.1").status_code for name in ("held", "done")] == [409, 409]


def test_an_expired_hold_counts_for_nothing_and_a_late_settle_is_charged(site):
    site.account("alice", "4")
    for name in "abc":
        site.authorize("alice", request_id=name, hold="1")
    Hold.objects.exclude(pk="c").update(expires_at=Now())
    assert site.available("alice") == 3
    assert site.spend("alice", 20, request_id="a")["balance"] == "3.800000"
    sweep_expired_holds()
    assert [hold.pk for hold in Hold.objects.all()] == ["c"]


def test_one_fen_admits_a_single_partial_hold(site):
    site.account("alice", "0.01")
    answers = at_once(lambda _: site.authorize("alice", request_id=fresh(), hold="1", partial=True), range(16))
    assert Counter(answer.json().get("held") for answer in answers) == {"0.010000": 1, None: 15}


def test_a_settle_spends_unheld_money_then_held_money_and_only_then_overdraws(site):
    site.team("acme", "1")
    site.authorize(site.account("bob", team="acme"), request_id="bobs", hold="0.6")
    site.account("alice", "1", team="acme")
    assert site.available("alice") == Decimal("1.4")
    assert site.spend("alice", 100)["paid"] == {"team": "0.400000", "personal": "0.600000"}
    receipt = site.spend("alice", 110)
    assert (receipt["paid"], receipt["overdraw"]) == ({"team": "0.600000", "personal": "0.400000"}, "0.100000")


@pytest.mark.parametrize("new_team", [None, "other"])
def test_leaving_a_team_does_not_make_a_held_call_free(site, new_team):
    site.team("other")
    site.authorize(site.account("alice", team=site.team("acme", "1")), request_id="held", hold="1")
    site.ok("PATCH", "/accounts/alice", {"team": new_team})
    calls = [site.call("alice", 80, request_id="held"), site.call("alice", 10)]
    results = site.ok("POST", "/settle/batch", {"calls": calls})["results"]
    assert [result["body"]["charged"] for result in results] == ["0.800000", "0.000000"]
    site.refund("held")
    assert site.balance("acme", "team") == 1


def test_when_every_call_holds_its_worst_case_a_race_leaves_no_overdraw(site):
    site.team("acme", "3")
    members = [site.account(f"m{n}", "0.5", team="acme", pay_from=("team", "personal")[n % 2]) for n in range(4)]

    def one_call(seed):
        call = site.call(members[seed % 4], random.Random(seed).randint(1, 20))
        if site.authorize(call["account"], request_id=call["request_id"], hold="0.2").status_code == 200:
            return Decimal(site.settle(call)["overdraw"])

    outcomes = Counter(at_once(one_call, range(200)))
    assert set(outcomes) == {0, None}
    assert outcomes[0] >= 20
