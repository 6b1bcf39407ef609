from decimal import Decimal
from hashlib import blake2b
from urllib.parse import quote

import pytest

from tests.site import at_once

USAGE = {"prompt_tokens": 3000, "completion_tokens": 800}


def test_a_receipt_explains_the_bill(site):
    site.account("alice", "10")
    call = {"request_id": "r", "account": "alice", "model": "card", "usage": USAGE}
    assert site.settle(call | {"occurred_at": "2026-09-01T02:00:00Z"}) == {
        "request_id": "r",
        "trace_id": "r",
        "account": "alice",
        "model": "card",
        "occurred_at": "2026-09-01T10:00:00+08:00",
        "counters": {"input_text": 3000, "output_text": 800},
        "flags": [],
        "line": None,
        "line_factor": "1",
        "options": {},
        "price_options": {},
        "unpriced": [],
        "paid_credit": "0.000000",
        "lines": [
            {"category": "input_text", "quantity": 3000, "unit_price": "2", "time_multiplier": "1", "amount": "0.006"},
            {"category": "output_text", "quantity": 800, "unit_price": "8", "time_multiplier": "1", "amount": "0.0064"},
        ],
        "multiplier": "1",
        "multiplier_source": "site",
        "discount": "1",
        "cost": "0.012400",
        "due": "0.012400",
        "charged": "0.012400",
        "overdraw": "0.000000",
        "paid": {"team": "0.000000", "personal": "0.012400"},
        "balance": "9.987600",
        "team_balance": None,
    }


def test_racing_settles_stop_at_zero_and_are_all_recorded(site):
    site.account("alice", "1")
    answers = at_once(lambda _: site.send("POST", "/settle", site.call("alice", 30)).json(), range(10))
    assert [sum(Decimal(each[name]) for each in answers) for name in ("charged", "overdraw")] == [1, 2]
    assert site.balance("alice") == 0
    assert len(site.rows("/calls?account=alice")) == 10


def test_a_shortfall_is_logged_and_never_collected(site, caplog):
    site.account("alice", "0.01")
    receipt = site.spend("alice", 50)
    assert (receipt["charged"], receipt["overdraw"]) == ("0.010000", "0.490000")
    assert site.authorize("alice").status_code == 402
    (event,) = site.rows("/events?type=billing.overdraw&account=alice")
    assert [event[name] for name in ("request_id", "due", "charged", "amount")] == [
        receipt["request_id"],
        "0.500000",
        "0.010000",
        "0.490000",
    ]
    (logged,) = [record.getMessage() for record in caplog.records if record.name == "billing.overdraw"]
    assert logged.endswith("due=0.500000 charged=0.010000 amount=0.490000")
    site.top_up("3", account="alice")
    assert site.available("alice") == 3


@pytest.mark.parametrize("cents", [0, 5])
def test_a_call_on_an_empty_wallet_is_recorded_and_answers_402_for_ever(site, cents):
    call = site.call(site.account("alice"), cents)
    first = site.settle(call, 402)
    assert first["error"]["code"] == "insufficient_balance"
    site.top_up("3", account="alice")
    assert site.settle(call, 402) == first
    assert site.balance("alice") == 3


def test_a_replay_has_the_first_answer_and_says_so(site):
    call = site.call(site.account("alice", "1"), 10, include_service_usages=True, occurred_at="2026-09-01T02:00:00Z")
    first = site.send("POST", "/settle", call)
    site.spend("alice", 1)
    site.ok("PATCH", "/models/cent", {"prices": {"input_text": "1", "output_text": "1"}})
    respelt = {"calls": 10.0, "occurred_at": "2026-09-01T10:00:00+08:00", "trace_id": call["request_id"], "channel": ""}
    again = site.send("POST", "/settle", dict(reversed(call.items())) | respelt)
    assert (again.status_code, again.json()) == (200, first.json())
    assert (first.headers.get("Idempotent-Replayed"), again.headers["Idempotent-Replayed"]) == (None, "true")
    assert site.balance("alice") == Decimal("0.89")


@pytest.mark.parametrize("other", [{"calls": 2}, {"account": "bob"}, {"account": "nobody"}, {"channel": "b"}])
def test_other_input_under_a_settled_id_is_a_conflict(site, other):
    site.account("bob", "1")
    call = site.call(site.account("alice", "1"), 0)
    site.settle(call)
    assert site.refused("POST", "/settle", call | other) == (409, "conflict", "request_id")
    assert (site.balance("alice"), site.balance("bob")) == (1, 1)


def test_the_fingerprint_of_a_call_is_fixed_for_all_releases():
    from billing.requests import read_call

    call = b'{"request_id":"r","account":"a","model":"m","usage":{"b":1.50,"a":2.0},'
    call += b'"occurred_at":"2026-09-01T10:00:00+08:00"}'
    canonical = (
        b'{"account":"a","model":"m","occurred_at":"2026-09-01T02:00:00Z","request_id":"r","usage":{"a":2,"b":1.5}}'
    )
    assert read_call(call).fingerprint() == int.from_bytes(blake2b(canonical, digest_size=8).digest(), signed=True)


def test_a_bad_call_fails_alone_in_a_batch(site):
    first = site.call(site.account("alice", "0.25"), 10)
    calls = [first, first, first | {"calls": 2}, 7, site.call("nobody"), site.call("alice", 20), site.call("alice")]
    results = site.ok("POST", "/settle/batch", {"calls": calls})["results"]
    assert [result["status"] for result in results] == [200, 200, 409, 400, 422, 200, 402]
    assert results[0] == results[1]
    assert site.ok("POST", "/settle/batch", {"calls": []}) == {"results": []}


def test_a_quote_is_the_bill_and_records_nothing(site):
    call = {"account": site.account("alice", "1", discount="0.5"), "model": "card", "usage": USAGE}
    call["occurred_at"] = "2026-09-01T10:00:00+08:00"
    quoted = site.ok("POST", "/quote", call)
    assert (quoted["due"], site.balance("alice"), site.rows("/calls")) == ("0.006200", 1, [])
    assert quoted.items() < site.settle(call | {"request_id": "r"}).items()


@pytest.mark.parametrize(
    ("pay_from", "cents", "team", "personal"),
    [("team", 40, "0.4", "0"), ("team", 140, "1", "0.4"), ("personal", 40, "0", "0.4"), ("personal", 550, "0.5", "5")],
)
def test_one_wallet_pays_first_and_the_other_pays_the_rest(site, pay_from, cents, team, personal):
    site.account("alice", "5", team=site.team("acme", "1"), pay_from=pay_from)
    paid = site.spend("alice", cents)["paid"]
    assert (Decimal(paid["team"]), Decimal(paid["personal"])) == (Decimal(team), Decimal(personal))
    assert (site.balance("acme", "team"), site.balance("alice")) == (1 - Decimal(team), 5 - Decimal(personal))


def test_joining_and_leaving_a_team_count_from_the_next_call(site):
    site.account("alice", "1")
    site.ok("PATCH", "/accounts/alice", {"team": site.team("acme", "1")})
    assert site.spend("alice")["team_balance"] == "0.990000"
    assert site.ok("PATCH", "/accounts/alice", {"team": None})["team_balance"] is None
    assert site.spend("alice")["balance"] == "0.990000"


def test_one_rounding_reaches_the_wallet_the_call_and_the_daily_total(site):
    site.ok("PATCH", "/models/card", {"prices": {"input_text": "2.5", "output_text": "1"}})
    receipt = site.spend(site.account("alice", "1"), model="card", usage={"prompt_tokens": 1})
    site.catch_up()
    assert (receipt["charged"], site.rows("/usage/daily")[0]["charged"]) == ("0.000003", "0.000003")
    assert site.balance("alice") == Decimal("0.999997")


@pytest.mark.parametrize("name", ['quo"te\\', "NULL", "{a,b}", " 张 三 ", "a/b%s'; --", "😀" * 200])
def test_any_id_stays_text(site, name):
    site.ok("POST", "/models", {"name": name, "prices": {"per_call": "1"}})
    site.account(name, "5", team=site.team(name, "1"))
    assert site.available(name, request_id=name, hold="1") == 5
    call = site.call(name, 2, request_id=name, model=name, channel=name)
    assert site.settle(call) == site.settle(call)
    site.catch_up()
    assert site.ok("GET", f"/calls/{quote(name, safe='')}")["balance"] == "4.000000"
    assert site.available(name) == 4
