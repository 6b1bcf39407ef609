from collections import Counter
from datetime import timedelta

import pytest
from django.db import DatabaseError, connection
from django.db.models import F
from django.utils import timezone

from accounts.throttle.attempts import WINDOW
from accounts.throttle.models import Attempts
from sales.redemption.audit import CHECKS
from sales.redemption.codes import normalise
from sales.redemption.models import Code
from sales.redemption.redeeming import MAX_WRONG_GUESSES
from tests.conftest import empty_tables, without_triggers
from tests.site import at_once


def make(site, count=1, amount="5", **fields):
    return site.ok("POST", "/redemption-codes", {"amount": amount, "count": count, **fields})


def customer(site, id, **fields):
    return site.key(site.account(id, **fields))["key"]


def redeem(site, key, code):
    return site.send("POST", "/me/redeem", {"code": code}, token=key)


def test_a_code_tops_up_the_personal_wallet_and_shows_on_the_statement(site):
    key = customer(site, "alice", team=site.team("studio"))
    [code] = make(site, name="for resellers")["codes"]
    assert (
        redeem(site, key, code).json().items() >= {"kind": "sold", "amount": "5.000000", "balance": "5.000000"}.items()
    )
    assert (site.balance("alice"), site.balance("studio", "team")) == (5, 0)
    statement = site.send("GET", "/statement.csv", token=key).text
    assert "topup,5.000000,5.000000" in statement and f"…{code[-4:]}" in statement and "resellers" not in statement


def test_no_table_holds_a_code(site):
    [code] = make(site)["codes"]
    redeem(site, customer(site, "alice"), code)
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT coalesce(string_agg(t::text, ''), '') FROM {table} t")
            assert normalise(code) not in normalise(cursor.fetchone()[0])


def test_a_code_is_read_however_it_was_typed(site):
    ways = [
        str.lower,
        lambda code: f" \t{code}\r\n",
        lambda code: code.replace("-", ""),
        lambda code: code.replace("-", "\u3000"),
        lambda code: f"“{code.replace('-', '—')}\u200b”。",
        lambda code: "".join(chr(ord(character) + 0xFEE0) for character in code.lower()),
    ]
    key = customer(site, "alice")
    for way, code in zip(ways, make(site, len(ways))["codes"], strict=True):
        assert redeem(site, key, way(code)).status_code == 200
    assert normalise("oO-iIlL") == "001111"


def test_a_race_has_one_winner_and_each_loser_gets_400(site):
    keys = [customer(site, "alice"), customer(site, "bob")]
    [code] = make(site)["codes"]
    answers = at_once(lambda key: redeem(site, key, code).status_code, keys * 2 * MAX_WRONG_GUESSES)
    assert Counter(answers) == {200: 1, 400: 4 * MAX_WRONG_GUESSES - 1}
    assert site.balance("alice") + site.balance("bob") == 5


def test_guesses_sent_together_are_throttled_for_that_account_until_the_window_ends(site):
    alice, bob = customer(site, "alice"), customer(site, "bob")
    first, second = make(site, 2)["codes"]
    answers = at_once(lambda number: redeem(site, alice, f"guess{number}").status_code, range(MAX_WRONG_GUESSES + 6))
    assert Counter(answers) == {400: MAX_WRONG_GUESSES, 429: 6}

    refused = redeem(site, site.key("alice")["key"], first)
    assert refused.status_code == 429 and 0 < int(refused.headers["Retry-After"]) <= WINDOW.seconds
    assert redeem(site, bob, second).status_code == 200
    Attempts.objects.update(expires_at=F("expires_at") - WINDOW)
    assert redeem(site, alice, first).status_code == 200


def test_a_good_code_does_not_reset_the_count_of_guesses(site):
    key = customer(site, "alice")
    for _ in range(MAX_WRONG_GUESSES - 1):
        redeem(site, key, "wrong")
    assert redeem(site, key, make(site)["codes"][0]).status_code == 200
    assert [redeem(site, key, "wrong").status_code for _ in range(2)] == [400, 429]


def test_an_expired_code_is_refused_with_its_cause(site):
    key = customer(site, "alice")
    early, late = make(site, 2, expires_at=(timezone.now() + timedelta(hours=1)).isoformat())["codes"]
    assert redeem(site, key, early).status_code == 200
    without_triggers("UPDATE redemption_batch SET expires_at = now()")
    assert "expired" in redeem(site, key, late).json()["error"]["message"]
    assert site.balance("alice") == 5


def test_withdrawing_a_batch_voids_its_unused_codes_and_no_others(site):
    key, leaked, other = customer(site, "alice"), make(site, 3), make(site)
    redeem(site, key, leaked["codes"][0])
    for _ in range(2):
        batch = site.ok("POST", f"/redemption-batches/{leaked['id']}/withdraw")
        assert (batch["redeemed"], batch["withdrawn"]) == (1, 2)
    assert "withdrawn" in redeem(site, key, leaked["codes"][1]).json()["error"]["message"]
    assert redeem(site, key, other["codes"][0]).status_code == 200
    assert site.balance("alice") == 10
    assert len(site.rows("/events?type=codes.withdrawn")) == 1
    assert not any("codes" in row for row in site.rows("/redemption-batches"))


@pytest.mark.parametrize(
    ("param", "value"),
    [("amount", "0"), ("amount", "-1"), ("count", 0), ("count", 10_001), ("expires_at", "2020-01-01T00:00:00Z")],
)
def test_a_senseless_batch_is_refused(site, param, value):
    body = {"amount": "5", "count": 1, param: value}
    assert site.refused("POST", "/redemption-codes", body) == (400, "invalid_request", param)


def test_the_database_keeps_a_used_code_used_and_the_audit_sees_it_reopened(site):
    redeem(site, customer(site, "alice"), make(site)["codes"][0])
    with pytest.raises(DatabaseError):
        Code.objects.update(account=None, redeemed_at=None)
    without_triggers("UPDATE redemption_code SET account_id = NULL, redeemed_at = NULL")
    without_triggers("UPDATE redemption_batch SET count = 2")
    sold, *_others, counted = CHECKS
    assert site.audit() == [sold, counted]
    empty_tables()
