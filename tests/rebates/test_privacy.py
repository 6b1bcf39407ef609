"""What an inviter learns of an invitee's spending, and what the invitee is told of that."""

import pytest

from accounts import teams
from accounts.owners import find_team
from tests.console.pages import text
from tests.console.signin import signed_in


@pytest.fixture
def site(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.05"})
    site.team("studio", owner=site.account("boss"))
    site.account("colleague", team="studio")
    return site


def test_a_teams_owner_learns_nothing_of_a_member_who_is_their_only_invitee(site):
    key, boss = site.key("boss")["key"], signed_in("boss")
    site.account("alice", "10", team="studio", inviter="boss")

    def all_that_boss_sees():
        answers = [site.ok("GET", path, token=key) for path in ("/me", "/rebates", "/invitation", "/statement")]
        return answers, [text(boss.get(f"/console/{path}")) for path in ("", "invitations", "statement", "team")]

    before = all_that_boss_sees()
    assert site.spend("alice", 738)["paid"]["personal"] == "7.380000"
    site.catch_up()

    assert all_that_boss_sees() == before


def test_a_teammate_has_no_amount_in_the_inviters_list_or_total(site):
    site.spend(site.account("alice", "10", team="studio", inviter="colleague"), 738)
    site.spend(site.account("outsider", "10", inviter="colleague"), 200)
    site.catch_up()
    key = site.key("colleague")["key"]

    assert [row["earned"] for row in site.rows("/rebates", token=key)] == [None, "0.100000"]
    assert site.ok("GET", "/invitation", token=key)["earned"] == "0.100000"
    seen = text(signed_in("colleague").get("/console/invitations"))
    assert "Earned so far ¥0.10 " in seen
    assert "Teammate: not shown" in seen
    assert "369" not in seen
    assert site.rows("/rebates?account=colleague")[0]["earned"] == "0.369000"


@pytest.mark.parametrize(
    ("inviter", "team", "told"),
    [
        ("boss", "studio", "they learn nothing of your personal spending"),
        ("colleague", "studio", "if you are their only active invitee"),
        ("boss", None, "which tells how much you spend, and when"),
    ],
)
def test_every_invitee_is_told_what_their_inviter_can_see(site, inviter, team, told):
    alice = signed_in(site.account("alice", inviter=inviter, team=team))

    for path in "/console/invitations", "/console/settings":
        assert told in text(alice.get(path))


def test_the_card_that_promises_privacy_says_what_the_inviter_will_see_after_joining(site):
    alice = signed_in(site.account("alice", inviter="colleague"))
    teams.invite(find_team("studio"), "alice", "tests", cap_micro=None, cap_period="daily")

    assert "As your teammate they are shown no amount" in text(alice.get("/console/team"))
