from datetime import UTC, datetime, timedelta

import pytest

from common.errors import UnknownModel
from pricing import losses
from pricing.buyers import Buyer
from pricing.pricebook import current_pricebook
from pricing.usage import Usage


def due(model, at):
    return current_pricebook().price(model, Usage({}), datetime.fromisoformat(at), Buyer()).quote.due_micro / 10**6


def test_a_name_or_exact_alias_wins_and_then_the_longest_prefix(site):
    for name, alias in ("any", "gpt-*"), ("pro", "gpt-pro*"), ("max", "gpt-pro-max"), ("gpt-pro-own", "own"):
        site.ok("POST", "/models", {"name": name, "prices": {"per_call": "1"}, "aliases": [alias]})
    book, now = current_pricebook(), datetime.now(UTC)
    asked = ["gpt-", "gpt-pr", "gpt-pro", "gpt-pro-max", "gpt-pro-maxi", "gpt-pro-own"]
    assert [book.listing(name, now).name for name in asked] == ["any", "any", "pro", "max", "pro", "gpt-pro-own"]
    with pytest.raises(UnknownModel):
        book.listing("gpt", now)


def test_a_call_from_before_the_first_version_takes_the_prices_in_force_when_it_is_settled(site):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "4"}})
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "9"}, "effective_from": tomorrow})
    assert site.spend(site.account("ann", "9"), occurred_at="2001-01-01T00:00:00Z")["due"] == "4.000000"


def test_a_window_can_stay_off_on_holidays_which_the_operator_can_change(site):
    peak = {"start": "00:00", "end": "00:00", "input": "2", "except_holidays": True}
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "1"}, "time_multipliers": [peak]})
    eve, national_day = "2026-09-30T23:59:59+08:00", "2026-09-30T16:00:00Z"
    assert [due("cent", at) for at in (eve, national_day)] == [2, 1]

    site.ok("PUT", "/holidays/2026-09-30", {"name": "Founders' day"})
    site.ok("PUT", "/holidays/2026-10-01", {"is_holiday": False})
    assert [due("cent", at) for at in (eve, national_day)] == [1, 2]
    days = {day["date"]: (day["is_holiday"], day["is_public"]) for day in site.rows("/holidays?year=2026")}
    assert [days[f"2026-{day}"] for day in ("09-30", "10-01", "10-02")] == [(True, False), (False, True), (True, True)]

    for _twice in range(2):
        site.ok("PUT", "/holidays/2026-10-01", {})
    assert due("cent", national_day) == 1
    assert len(site.rows("/events?type=holiday.changed")) == 3
    assert site.refused("PUT", "/holidays/tomorrow", {}) == (400, "invalid_request", "date")


@pytest.mark.parametrize(
    ("method", "path", "field", "items", "most"),
    [
        ("PATCH", "/models/cent", "aliases", [""] * 101, "100"),
        ("POST", "/plans", "groups", dict.fromkeys(map(str, range(1001)), "x"), "1,000"),
        ("POST", "/webhooks", "types", [""] * 1001, "1,000"),
    ],
    ids=["aliases", "groups", "types"],
)
def test_a_list_that_is_too_long_is_refused_before_any_item_is_looked_at(site, method, path, field, items, most):
    error = site.send(method, path, {field: items}).json()["error"]
    assert (error["param"], error["message"]) == (field, f"{field}: This can have at most {most} items.")


def test_the_below_cost_survey_looks_at_the_latest_deals_and_at_any_account_that_is_named(site, monkeypatch):
    for name in ("ann", "bob", "cat"):
        site.ok("POST", "/deals", {"account": site.account(name), "factor": "0.5"})
    monkeypatch.setattr(losses, "MAX_SURVEYED_PARTIES", 2)
    surveyed = [[party.name for party in losses.losses_by_party(None, named)] for named in (None, ["ann"])]
    assert surveyed == [["", "bob", "cat"], ["", "ann"]]
