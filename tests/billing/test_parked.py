from billing import parked, settlement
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


def test_a_call_that_was_charged_as_another_model_replays_when_it_is_resent(site):
    call = site.call(site.account("alice", "1"), 3, model="cnet")
    site.settle(call, 422)
    assert site.refused("POST", "/parked-calls/settle", {"as_model": "cent"})[0] == 400
    assert site.refused("POST", "/parked-calls/settle", {"model": "cnet", "as_model": "no"})[2] == "as_model"
    outcome = site.ok("POST", "/parked-calls/settle", {"model": "cnet", "as_model": "cent"})
    assert outcome == {"settled": 1, "still_parked": 0}
    resent = site.send("POST", "/settle", call, token=site.gateway)
    assert (resent.headers["Idempotent-Replayed"], resent.json()["model"]) == ("true", "cent")
    assert (str(site.balance("alice")), site.rows("/parked-calls")) == ("0.970000", [])


def test_a_call_that_was_written_off_is_never_charged_or_parked_again(site):
    call = site.call(site.account("alice", "1"), model="new")
    site.settle(call, 422)
    assert site.refused("POST", "/parked-calls/write-off", {"reason": "all"})[0] == 400
    assert site.refused("POST", "/parked-calls/write-off", {"model": "new"})[2] == "reason"
    asked = {"request_id": call["request_id"], "reason": "our own trial"}
    assert [site.ok("POST", "/parked-calls/write-off", asked)["written_off"] for _ in range(2)] == [1, 0]
    site.settle(call, 422)
    site.ok("POST", "/models", {"name": "new", "prices": {"per_call": "0.1"}})
    for resend in call, call | {"model": "cent"}:
        assert "written off" in site.settle(resend, 422)["error"]["message"]
    assert site.ok("POST", "/parked-calls/settle") == {"settled": 0, "still_parked": 0}
    assert (site.balance("alice"), site.rows("/parked-calls")) == (1, [])
    assert [row["write_off_reason"] for row in site.rows("/parked-calls?written_off=true")] == ["our own trial"]


def test_a_write_off_that_lands_while_a_resend_is_being_priced_stands(site, monkeypatch):
    call = site.call(site.account("alice", "1"), model="cnet")
    site.settle(call, 422)
    with_wallets = settlement.with_wallets

    def written_off_first(*arguments):
        parked.write_off(parked.waiting(), "our own trial", "tests")
        return with_wallets(*arguments)

    monkeypatch.setattr(settlement, "with_wallets", written_off_first)
    site.settle(call | {"model": "cent"}, 422)
    assert site.balance("alice") == 1
