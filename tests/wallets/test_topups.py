from collections import Counter
from decimal import Decimal

import pytest

from tests.site import at_once


def test_one_reference_sent_many_times_at_once_credits_once(site):
    body = {"reference": "bank-1", "account": site.account("alice"), "amount": 100.10}
    assert Counter(at_once(lambda _: site.send("POST", "/topups", body).status_code, range(16))) == {201: 1, 200: 15}
    assert site.refused("POST", "/topups", body | {"amount": "5"}) == (409, "conflict", "reference")
    assert site.balance("alice") == Decimal("100.1")


def test_one_reference_raced_for_many_wallets_credits_one(site):
    accounts = [site.account(f"user-{n}") for n in range(8)]
    statuses = at_once(
        lambda who: site.send("POST", "/topups", {"reference": "r", "account": who, "amount": 1}).status_code, accounts
    )
    assert (Counter(statuses), sum(map(site.balance, accounts))) == ({201: 1, 409: 7}, 1)


def test_a_json_number_is_read_exactly(site):
    site.ok(
        "POST",
        "/topups",
        b'{"reference": "r", "account": "%s", "amount": 999999999.999999}' % site.account("a").encode(),
    )
    assert site.balance("a") == Decimal("999999999.999999")


@pytest.mark.parametrize(
    "amount", ["0", "-1", "NaN", "sNaN", "1_0", "Infinity", "0.0000001", "1000000000.1", "1e999999999", True, [1], None]
)
def test_a_top_up_that_is_not_a_positive_amount_is_refused(site, amount):
    body = {"reference": "r", "account": site.account("alice"), "amount": amount}
    assert site.refused("POST", "/topups", body) == (400, "invalid_request", "amount")


def test_a_top_up_names_one_known_wallet(site):
    site.account("alice", team=site.team("acme"))
    body = {"reference": "r", "amount": "1"}
    assert site.refused("POST", "/topups", body)[0] == 400
    assert site.refused("POST", "/topups", body | {"account": "alice", "team": "acme"})[0] == 400
    assert site.refused("POST", "/topups", body | {"team": "nobody"}) == (422, "unknown_account", "team")
    site.ok("POST", "/topups", body | {"account": "alice"})
    assert (site.balance("alice"), site.balance("acme", "team")) == (1, 0)


def test_an_adjustment_goes_either_way_with_a_reason_and_a_name(site):
    body = {"reference": "fix-1", "account": site.account("alice", "5"), "amount": "-2", "reason": "paid twice"}
    assert [site.send("POST", "/adjustments", body).status_code for _ in range(2)] == [201, 200]
    assert site.refused("POST", "/adjustments", body | {"reference": "fix-2", "amount": "-3.01"})[0] == 402
    assert site.refused("POST", "/adjustments", body | {"reference": "fix-2", "reason": " "})[2] == "reason"
    assert site.ok("POST", "/adjustments", body | {"reference": "fix-2", "amount": "0.5"})["balance"] == "3.500000"
    first = site.rows("/events?type=wallet.adjustment")[-1]
    assert (first["actor"], first["amount"], first["detail"]["note"]) == ("token:tests", "-2.000000", "paid twice")
