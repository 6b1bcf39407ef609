from decimal import Decimal

import pytest

from billing import corrections
from billing.tasks import finish_corrections
from tests.site import at_once, fresh

MARCH = "2026-03-01T10:00:00+08:00"


def set_price(site, yuan, **fields):
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": yuan}, **fields})


def figures(answer):
    return answer["calls"], *(Decimal(answer[name]) for name in ("returned", "collected", "cost_change"))


def test_partial_refunds_go_back_in_reverse_and_the_rebate_and_cap_follow(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    site.account("alice", "9", team=site.team("acme", "1"), inviter=site.account("bob"))
    site.give("1", team="acme")
    key = site.key("alice", cap="5")
    site.spend("alice", 400, request_id="call", key_id=key["id"])
    part = {"reason": "cut short", "amount": "2.5", "reference": "part"}
    assert {
        each["refunded"] for each in at_once(lambda body: site.ok("POST", "/calls/call/refund", body), [part] * 4)
    } == {"2.500000"}
    site.catch_up()
    assert (site.funds("alice"), site.funds("acme", "team")) == ((9, 0), (Decimal("0.5"), 0))
    assert (site.balance("bob"), site.available(api_key=key["key"])) == (Decimal("0.05"), Decimal("3.5"))
    assert site.refused("POST", "/calls/call/refund", part | {"amount": "1"}) == (409, "conflict", "reference")
    assert site.refused("POST", "/calls/call/refund", part | {"reference": "more"}) == (
        400,
        "invalid_request",
        "amount",
    )
    assert site.refused("POST", "/calls/call/refund", {"reason": "r", "amount": "1"}) == (
        400,
        "invalid_request",
        "reference",
    )
    assert (site.refund("call"), site.funds("acme", "team")) == ("4.000000", (1, 1))


def test_a_lower_bill_cancels_the_overdraw_first_and_the_receipt_still_replays(site):
    call = site.call(site.account("alice", "1.5"), 200, occurred_at=MARCH)
    first, key = site.settle(call), site.key("alice")["key"]
    set_price(site, "0.008")
    assert figures(site.correct(model="cent")) == (1, 0, 0, Decimal("-0.4"))
    set_price(site, "0.005")
    assert figures(site.correct(model="cent")) == (1, Decimal("0.5"), 0, Decimal("-0.6"))
    assert site.settle(call) == first
    [logged] = site.rows("/calls", token=key)
    assert [Decimal(logged[name]) for name in ("due", "charged", "overdraw")] == [1, 1, 0]
    assert [(each["reason"], each["returned"]) for each in logged["amendments"]][-1] == ("a wrong price", "0.500000")
    site.catch_up()
    [day] = site.rows("/usage/daily")
    assert (day["date"], day["calls"], day["cost"], day["overdraw"]) == ("2026-03-01", 1, "1.000000", "0.000000")
    assert site.refund(call["request_id"]) == "1.000000"


def test_a_higher_bill_stands_only_when_collected_and_only_from_unheld_funds(site):
    site.spend(site.account("alice", "2.5"), 100, request_id="call")
    site.authorize("alice", request_id="held", hold="1")
    set_price(site, "0.03")
    assert figures(site.correct(model="cent")) == (1, 0, 0, 2)
    assert site.rows("/calls", token=site.key("alice")["key"])[0]["amendments"] == []
    assert figures(site.correct(model="cent")) == figures(site.correct()) == (0, 0, 0, 0)
    assert figures(site.correct(model="cent", collect=True)) == (1, 0, Decimal("0.5"), 0)
    site.top_up("9", account="alice")
    assert figures(site.correct(model="cent", collect=True)) == (0, 0, 0, 0)
    assert [event["amount"] for event in site.rows("/events?type=billing.overdraw")] == ["1.500000"]


def test_a_late_deal_and_rate_correct_calls_that_keep_their_own_version_and_terms(site):
    site.ok("PUT", "/exchange-rates/2026-01-01", {"usd_cny": "70"})
    site.ok("POST", "/models", {"name": "usd", "currency": "USD", "multiplier": "2", "prices": {"per_call": "0.01"}})
    site.account("alice", "9", discount="0.5")
    site.spend("alice", model="usd", channel="north", occurred_at=MARCH, request_id="call")
    site.ok("PATCH", "/models/usd", {"prices": {"per_call": "5"}, "multiplier": "9"})
    site.ok("PATCH", "/accounts/alice", {"discount": "1"})
    site.ok("PUT", "/exchange-rates/2026-01-01", {"usd_cny": "7"})
    site.ok("POST", "/deals", {"channel": "north", "factor": "0.5", "starts_at": "2026-01-01T00:00:00Z"})
    assert figures(site.correct(channel="south")) == (0, 0, 0, 0)
    assert figures(site.correct(channel="north")) == (1, Decimal("0.63"), 0, Decimal("-0.665"))


@pytest.mark.parametrize(
    "fee",
    [
        {"prices": {"seconds": "1", "per_call": "3"}},
        {"variants": [{"when": {"size": "4k"}, "prices": {"per_call": "3"}}]},
    ],
)
def test_a_call_that_was_charged_for_no_calls_is_priced_again_for_none(site, fee):
    site.ok("POST", "/models", {"name": "clip", "prices": {"seconds": "1"}} | fee)
    call = {
        "request_id": "call",
        "account": site.account("alice", "9"),
        "model": "clip",
        "channel": "north",
        "calls": 0,
    }
    site.ok("POST", "/settle", call | {"units": {"seconds": "2.5"}, "options": {"size": "4k"}})
    assert figures(site.correct(channel="north", collect=True)) == (0, 0, 0, 0)


def test_a_refunded_call_has_only_its_cost_restated(site):
    site.spend(site.account("alice", "9"), 100, request_id="call")
    site.ok("POST", "/calls/call/refund", {"reason": "cut short", "amount": "0.1", "reference": fresh()})
    set_price(site, "0.001")
    assert figures(site.correct(model="cent")) == (1, 0, 0, Decimal("-0.9"))
    logged = site.ok("GET", "/calls/call")
    assert [logged[name] for name in ("cost", "charged", "refunded")] == ["0.100000", "1.000000", "0.100000"]


@pytest.fixture
def seven_calls(site, monkeypatch):
    monkeypatch.setattr(corrections, "CALLS_A_BATCH", 2)
    site.account("alice", "10")
    for _ in range(7):
        site.spend("alice", 100, occurred_at=MARCH)


def test_a_dry_run_foretells_the_figures_by_customer_and_changes_nothing(site, seven_calls):
    set_price(site, "0.02")
    preview = site.correct(model="cent", collect=True, dry_run=True)
    assert (figures(preview), site.balance("alice")) == ((7, 0, 3, 7), 3)
    assert [(each["account"], figures(each)) for each in preview["accounts"]] == [("alice", figures(preview))]
    assert figures(site.correct(model="cent", collect=True)) == figures(preview)


def test_racing_corrections_return_the_money_once(site, seven_calls):
    set_price(site, "0.005")
    answers = at_once(lambda reference: site.correct(model="cent", reference=reference), "aabbcc")
    assert sum({answer["id"]: answer["calls"] for answer in answers}.values()) == 7
    assert site.balance("alice") == Decimal("6.5")
    other = {"reference": "a", "reason": "another", "from": "2026-01-01", "to": "2026-01-02"}
    assert site.refused("POST", "/corrections", other) == (409, "conflict", "reference")


def test_the_worker_finishes_a_large_correction_at_its_own_prices_even_after_a_crash(site, seven_calls, monkeypatch):
    set_price(site, "0.005")
    monkeypatch.setattr(corrections, "SECONDS_WHILE_ASKED", 0)
    begun = site.correct(model="cent")
    assert (begun["matching"], begun["examined"], begun["finished_at"]) == (7, 2, None)
    set_price(site, "0.001")
    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr(corrections, "_advance", lambda *_: 1 / 0)
        finish_corrections()
    finish_corrections()
    assert figures(site.ok("GET", f"/corrections/{begun['id']}")) == (7, Decimal("3.5"), 0, Decimal("-3.5"))
    assert [event["amount"] for event in site.rows("/events?type=billing.correction")] == ["3.500000"]
