from tests.site import at_once


def test_a_call_with_no_price_waits_and_is_then_settled_once_at_its_own_time(site):
    site.account("alice", "9")
    calls = [site.call("alice", model="new"), site.call("alice", model="new", occurred_at="2026-03-01T00:00:00Z")]
    assert site.authorize("alice", model="new").json()["error"]["code"] == "unknown_model"
    for call in calls * 2:
        site.settle(call, 422)
    times = {row["request_id"]: row["occurred_at"] for row in site.rows("/parked-calls")}
    assert site.ok("POST", "/parked-calls/settle") == {"settled": 0, "still_parked": 2}

    site.ok("POST", "/models", {"name": "new", "currency": "USD", "prices": {"per_call": "0.1"}})
    assert site.authorize("alice", model="new").json()["error"]["code"] == "no_exchange_rate"
    site.ok("POST", "/parked-calls/settle")
    assert {row["cause"] for row in site.rows("/parked-calls")} == {"no_exchange_rate"}

    site.ok("PUT", "/exchange-rates/2026-01-01", {"usd_cny": "10"})
    at_once(lambda send: send(), [lambda: site.ok("POST", "/parked-calls/settle"), lambda: site.settle(calls[0])] * 3)
    assert {call["request_id"]: site.settle(call)["occurred_at"] for call in calls} == times
    assert (site.balance("alice"), site.rows("/parked-calls")) == (7, [])


def test_a_corrected_resend_takes_the_parked_calls_place(site):
    call = site.call(site.account("alice", "1"))
    site.settle(call | {"model": "misspelt"}, 422)
    assert site.settle(call)["charged"] == "0.010000"
    assert site.rows("/parked-calls") == []


def test_another_account_cannot_take_a_parked_calls_place(site):
    site.spend(site.account("alice", "1"), request_id="r", model="new", status=422)
    site.spend(site.account("bob", "1"), request_id="r", status=409)
    assert [row["account"] for row in site.rows("/parked-calls")] == ["alice"]


def test_a_parked_call_that_does_not_suit_its_new_price_stays_with_the_cause(site):
    site.spend(site.account("alice", "1"), model="new", status=422)
    site.ok("POST", "/models", {"name": "new", "prices": {"input_text": "1", "output_text": "1"}})
    assert site.ok("POST", "/parked-calls/settle", {"model": "new"}) == {"settled": 0, "still_parked": 1}
    assert "priced by the token" in site.rows("/parked-calls")[0]["cause"]
