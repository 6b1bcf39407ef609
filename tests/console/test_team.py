import pytest
from django.db.models.functions import Now

from accounts import teams
from accounts.models import TeamInvitation
from accounts.owners import find_account
from common.errors import NotFound
from tests.console.pages import source, text
from tests.console.signin import signed_in


@pytest.fixture
def owner(site):
    site.team("studio", "100", owner=site.account("alice"))
    site.account("bob", "77.77")
    return signed_in("alice")


def invite(owner, invitee="bob", cap=""):
    return text(owner.post("/console/team", {"invitee": invitee, "cap_micro": cap, "cap_period": "daily"}, follow=True))


def answer(client, verb):
    return client.post(f"/console/team/invitations/{TeamInvitation.objects.get().pk}/{verb}", follow=True)


def team_of(site, id="bob"):
    return site.ok("GET", f"/accounts/{id}")["team"]


def join(site, **fields):
    site.ok("PATCH", "/accounts/bob", {"team": "studio", **fields})


def test_an_invited_customer_joins_only_by_accepting_and_is_capped_from_the_start(site, owner):
    assert "bob Yet to accept" in invite(owner, cap="0.05")
    assert answer(owner, "accept").status_code == 404
    assert team_of(site) is None

    bob = signed_in("bob")
    assert "A team has invited you" in text(bob.get("/console/"))
    assert "You have joined the team." in text(answer(bob, "accept"))
    assert site.spend("bob", 8)["paid"] == {"team": "0.050000", "personal": "0.030000"}
    assert not TeamInvitation.objects.exists()


@pytest.mark.parametrize("who", ["alice", "bob"])
def test_either_side_can_end_an_invitation(site, owner, who):
    invite(owner)
    answer(signed_in(who), "end")

    assert not TeamInvitation.objects.exists()
    assert team_of(site) is None


def test_an_expired_invitation_cannot_be_accepted_until_it_is_made_again(site, owner):
    invite(owner)
    TeamInvitation.objects.update(expires_at=Now())
    assert answer(signed_in("bob"), "accept").status_code == 404

    invite(owner)
    answer(signed_in("bob"), "accept")
    assert team_of(site) == "studio"


def test_accepting_never_takes_a_customer_out_of_another_team(site, owner):
    site.team("other", owner="bob")
    invite(owner)

    assert "Leave your present team" in text(answer(signed_in("bob"), "accept"))
    assert site.ok("GET", "/teams/other")["owner"] == "bob"


def test_a_wrong_invitation_is_refused_with_its_cause(site, owner, monkeypatch):
    monkeypatch.setattr(teams, "MAX_OPEN_INVITATIONS", 1)

    assert "No account has this id." in invite(owner, "nobody")
    assert "already a member" in invite(owner, "alice")
    assert "greater than or equal to 0" in invite(owner, cap="-1")
    assert "at most 6 decimals" in invite(owner, cap="0.0000001")
    invite(owner)
    assert "at most 1 open invitations" in invite(owner, site.account("carol"))
    site.ok("PATCH", "/accounts/alice", {"suspended": True})
    assert "A suspended account cannot invite anyone" in invite(owner)


def test_a_suspended_owner_cannot_change_a_cap(site, owner):
    join(site, team_cap="1")
    site.ok("PATCH", "/accounts/alice", {"suspended": True})
    page = owner.post("/console/team/member?id=bob", {"cap_micro": "", "cap_period": "daily"}, follow=True)
    assert "A suspended account cannot" in text(page)
    assert site.ok("GET", "/accounts/bob")["team_cap"] == "1.000000"


@pytest.mark.parametrize(
    ("path", "change"), [("/accounts/alice", {"suspended": True}), ("/teams/studio", {"owner": "carol"})]
)
def test_an_invitation_lapses_with_its_senders_right_to_invite(site, owner, path, change):
    site.account("carol", team="studio")
    invite(owner)
    site.ok("PATCH", path, change)
    assert answer(signed_in("bob"), "accept").status_code == 404
    with pytest.raises(NotFound):
        teams.accept(TeamInvitation.objects.get(), "tests")
    assert team_of(site) is None


def test_the_owner_sets_a_cap_and_removes_a_member(site, owner):
    join(site)

    owner.post("/console/team/member?id=bob", {"cap_micro": "2.5", "cap_period": "lifetime"})
    bob = site.ok("GET", "/accounts/bob")
    assert (bob["team_cap"], bob["team_cap_period"]) == ("2.500000", "lifetime")
    assert 'value="2.5"' in source(owner.get("/console/team/member?id=bob"))

    owner.post("/console/team/member?id=bob", {"remove": ""})
    assert team_of(site) is None


def test_an_owner_has_no_say_over_a_member_who_has_just_moved(site, owner):
    join(site)
    seen = find_account("bob")
    join(site, team=site.team("other"))

    with pytest.raises(NotFound):
        teams.remove(seen, "tests")
    with pytest.raises(NotFound):
        teams.set_cap(seen, "tests", cap_micro=0, cap_period="daily")


def test_a_member_can_leave_but_not_manage_and_the_owner_cannot_leave(site, owner):
    join(site, team_cap="1")
    bob = signed_in("bob")

    assert bob.post("/console/team/member?id=bob", {"cap_period": "daily"}).status_code == 404
    assert bob.get("/console/statement/team").status_code == 404
    invite(bob, site.account("carol"))
    assert not TeamInvitation.objects.exists()
    assert "owner cannot leave" in text(owner.post("/console/team/leave", follow=True))
    bob.post("/console/team/leave")
    assert (team_of(site, "alice"), team_of(site)) == ("studio", None)


def test_the_owner_sees_what_the_team_wallet_paid_and_nothing_personal(site, owner):
    join(site, team_cap="1.11")
    site.spend("bob", 444, request_id="shared")  # 1.11 from the team, 3.33 of his own
    site.spend("bob", 555, request_id="private")
    site.catch_up()

    for path in "team", "statement/team", "statement/team?csv=1":
        seen = text(owner.get(f"/console/{path}"))
        assert "1.11" in seen
        assert [
            secret for secret in ("3.33", "4.44", "5.55", "8.88", "9.99", "68.89", "private") if secret in seen
        ] == []
    assert owner.get("/console/calls/bill?id=shared").status_code == 404
    assert "¥1.11 / ¥1.11 each month" in text(signed_in("bob").get("/console/team"))


@pytest.mark.parametrize("page", ["team", "settings"])
def test_both_pages_have_the_switch_for_which_wallet_pays_first(site, owner, page):
    join(site)
    bob = signed_in("bob")

    shown = bob.post("/console/settings/pay-from", {"pay_from": "personal", "back": page}, follow=True)
    bob.post("/console/settings/pay-from", {"pay_from": "neither"})

    assert shown.request["PATH_INFO"] == f"/console/{page}"
    assert 'value="personal" aria-pressed="true"' in source(shown)
    assert site.spend("bob")["paid"]["personal"] == "0.010000"


def test_a_member_at_the_cap_is_told_of_it_and_no_form_promises_a_hard_limit(site, owner):
    carol = signed_in(site.account("carol", team="studio", team_cap="1", team_cap_period="daily"))
    assert "reached your cap" not in text(carol.get("/console/"))
    site.spend("carol", 100)

    for path in "/console/", "/console/team":
        assert "You have reached your cap of ¥1.00 on the team wallet. It starts again tomorrow." in text(
            carol.get(path)
        )
    assert "nothing left to spend" not in text(carol.get("/console/"))
    for path in "team", "team/member?id=carol", "keys":
        assert "can take spending past it" in text(owner.get(f"/console/{path}"))


def test_the_owner_sees_the_total_of_all_members_on_every_page_of_them(site, owner):
    for number in range(31):
        site.account(f"member{number:02}", team="studio")
    site.spend("alice", 100), site.spend("member30", 250)

    assert "Members in all: 32 ¥3.500000" in text(owner.get("/console/team"))
