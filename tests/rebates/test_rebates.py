from decimal import Decimal

import pytest

from rebates.tasks import pay_rebates
from tests.site import at_once


@pytest.fixture
def site(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    site.account("inviter")
    return site


def paid(site, inviter="inviter"):
    at_once(lambda _: pay_rebates(), range(3))
    return site.balance(inviter)


def test_a_rebate_follows_what_was_charged_once_and_rounds_down(site):
    call = site.call(site.account("alice", "1.000019", inviter="inviter"), 500)
    at_once(site.settle, [call] * 4)
    assert paid(site) == Decimal("0.100001")


def test_team_money_earns_nothing_for_an_inviter_in_that_team(site):
    site.account("teammate", team=site.team("acme", "2"))
    site.spend(site.account("alice", team="acme", inviter="inviter"), 100)
    site.spend(site.account("bob", "5", team="acme", inviter="teammate"), 300)
    assert (paid(site), paid(site, "teammate")) == (Decimal("0.1"), Decimal("0.2"))


def test_a_refund_cancels_an_unpaid_rebate_and_sets_a_paid_one_off(site):
    site.account("alice", "9", inviter="inviter"), site.account("bob", "9", inviter="inviter")
    site.refund(site.spend("alice", 100)["request_id"])
    assert paid(site) == 0
    request_id = site.spend("alice", 200)["request_id"]
    assert paid(site) == Decimal("0.2")
    site.refund(request_id)
    site.spend("bob", 100)
    assert paid(site) == Decimal("0.2")
    site.spend("bob", 400)
    assert paid(site) == Decimal("0.5")
    mine = site.key("inviter")["key"]
    assert [(row["invitee"], row["earned"]) for row in site.rows("/rebates", token=mine)] == [
        ("alice", "0.000000"),
        ("bob", "0.500000"),
    ]
    assert site.ok("GET", "/invitation", token=mine)["earned"] == "0.500000"


def test_an_invite_code_sets_the_inviter(site):
    code = site.ok("GET", "/invitation?account=inviter")["invite_code"]
    assert site.ok("GET", "/invitation?account=inviter")["invite_code"] == code
    body = {"account": site.account("alice"), "invite_code": f" {code.lower()}"}
    assert site.refused("POST", "/invitation/accept", body | {"invite_code": "nope"})[2] == "invite_code"
    assert site.ok("POST", "/invitation/accept", body)["inviter"] == "inviter"
