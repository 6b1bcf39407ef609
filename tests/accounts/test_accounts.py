import io

import pytest
from django.core.management import call_command

from accounts.models import ApiKey, Token
from tests.site import at_once


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"balance": "9"}, (400, "invalid_request", "balance")),
        ({"pay_form": "team"}, (400, "invalid_request", "pay_form")),
        ({"pay_from": "both"}, (400, "invalid_request", "pay_from")),
        ({"discount": "88"}, (400, "invalid_request", "discount")),
        ({"discount": "1e999"}, (400, "invalid_request", "discount")),
        ({"team_cap": "-1"}, (400, "invalid_request", "team_cap")),
        ({"team": "nobody"}, (422, "unknown_account", "team")),
        ({"inviter": "nobody"}, (422, "unknown_account", "inviter")),
        ({"inviter": "alice"}, (400, "invalid_request", "inviter")),
    ],
)
def test_a_wrong_change_is_refused_and_names_its_field(site, change, refusal):
    before = site.ok("GET", f"/accounts/{site.account('alice', '1')}")
    assert site.refused("PATCH", "/accounts/alice", {"name": "Alice", **change}) == refusal
    assert site.ok("GET", "/accounts/alice") == before


def test_an_id_is_taken_once(site):
    assert sorted(at_once(lambda _: site.send("POST", "/accounts", {"id": "a"}).status_code, range(4))) == [
        201,
        409,
        409,
        409,
    ]


def test_an_inviter_is_set_once_and_closes_no_cycle(site):
    site.account("c", inviter=site.account("b", inviter=site.account("a")))
    assert site.refused("PATCH", "/accounts/a", {"inviter": "c"})[0] == 400
    assert [site.send("PATCH", "/accounts/c", {"inviter": who}).status_code for who in ("b", "a", None)] == [
        200,
        400,
        400,
    ]


def test_two_accounts_that_invite_each_other_at_once_do_not_both_succeed(site):
    pairs = [(site.account(f"a{n}"), site.account(f"b{n}")) for n in range(8)]
    both_ways = [order for a, b in pairs for order in ((a, b), (b, a))]
    statuses = at_once(
        lambda pair: site.send("PATCH", f"/accounts/{pair[0]}", {"inviter": pair[1]}).status_code, both_ways
    )
    assert [sorted(statuses[n : n + 2]) for n in range(0, 16, 2)] == [[200, 400]] * 8


def test_an_owner_joins_the_team_and_stops_owning_it_on_leaving(site):
    site.team("acme", owner=site.account("alice"))
    assert site.ok("PATCH", "/accounts/alice", {"team_cap": "5"})["team"] == "acme"
    assert site.refused("POST", "/teams", {"id": "other", "owner": "alice"})[2] == "owner"
    assert site.ok("PATCH", "/accounts/alice", {"team": None})["team_cap"] is None
    assert site.ok("GET", "/teams/acme")["owner"] is None


def test_a_token_is_stored_hashed_and_is_dead_once_revoked(site):
    printed = io.StringIO()
    call_command("create_token", "--role=gateway", "--name=edge", stdout=printed)
    token = printed.getvalue().split()[-1]
    body = {"account": site.account("alice", "1")}
    site.ok("POST", "/authorize", body, token=token)
    assert token not in str(list(Token.objects.values()))
    call_command("revoke_token", "--name=edge", stdout=printed)
    assert site.refused("POST", "/authorize", body, token=token)[0] == 401


def test_a_key_is_shown_once_and_opens_its_own_account(site):
    key = site.key(site.account("alice", "2", team=site.team("acme", "1")))
    assert key["key"] not in str(site.rows("/accounts/alice/keys")) + str(list(ApiKey.objects.values())) + str(
        site.rows("/events")
    )
    assert site.authorize(api_key=key["key"]).json() == {
        "account": "alice",
        "key_id": key["id"],
        "available": "3.000000",
        "held": "0.000000",
        "line": None,
        "max_output_tokens": None,
        "prices_tokens": None,
    }
    me = site.ok("PATCH", "/me", {"pay_from": "personal"}, token=key["key"])
    assert (me["id"], me["pay_from"], me["balance"], me["team_balance"]) == (
        "alice",
        "personal",
        "2.000000",
        "1.000000",
    )
    assert site.refused("PATCH", "/me", {"discount": "0"}, token=key["key"])[0] == 400


@pytest.mark.parametrize(
    ("method", "path", "body", "code"),
    [
        ("POST", "/keys/{id}/revoke", None, "invalid_api_key"),
        ("PATCH", "/keys/{id}", {"cap": "0"}, "insufficient_balance"),
        ("PATCH", "/accounts/alice", {"suspended": True}, "account_suspended"),
    ],
)
def test_what_stops_authorize_does_not_stop_a_call_in_flight(site, method, path, body, code):
    key = site.key(site.account("alice", "1"))
    assert site.authorize(api_key=key["key"]).status_code == 200
    site.ok(method, path.format(**key), body)
    assert site.authorize(api_key=key["key"]).json()["error"]["code"] == code
    assert site.authorize(api_key=key["key"], request_id="h", hold="0.1").json()["error"]["code"] == code
    assert site.spend("alice", key_id=key["id"])["charged"] == "0.010000"
    assert site.send("GET", "/me", token=key["key"]).status_code == (401 if code == "invalid_api_key" else 200)


def test_a_call_cannot_be_booked_to_another_accounts_key(site):
    key = site.key(site.account("bob"))
    assert site.spend(site.account("alice", "1"), key_id=key["id"], status=422)["error"]["code"] == "invalid_api_key"
