from datetime import UTC, datetime, timedelta

import pytest


def soon(**delta):
    return (datetime.now(UTC) + timedelta(**delta)).isoformat()


def test_an_edit_counts_from_the_next_call_and_changes_no_earlier_one(site):
    before = site.spend(site.account("alice", "9"))
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "2"}})
    assert site.spend("alice")["due"] == "2.000000"
    assert site.spend("alice", occurred_at=before["occurred_at"])["due"] == "0.010000"
    assert site.ok("GET", f"/calls/{before['request_id']}").items() > before.items()


def test_an_edit_can_wait_for_a_later_time_but_not_reach_back(site):
    site.account("alice", "9")
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "2"}, "effective_from": soon(minutes=2)})
    assert site.ok("GET", "/models/cent")["prices"] == {"per_call": "0.01"}
    assert [site.spend("alice", occurred_at=soon(minutes=n))["due"] for n in (1, 3)] == ["0.010000", "2.000000"]
    assert [each["definition"]["prices"]["per_call"] for each in site.rows("/price-versions?model=cent")] == [
        "2",
        "0.01",
    ]
    backdated = {"prices": {"per_call": "3"}, "effective_from": soon(days=-1)}
    assert site.refused("PATCH", "/models/cent", backdated) == (400, "invalid_request", "effective_from")


def test_a_scheduled_version_does_not_undo_an_edit_made_while_it_waits(site):
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "2"}, "effective_from": soon(minutes=2)})
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "1"}, "multiplier": "3"})
    site.account("alice", "9")
    assert [site.spend("alice", occurred_at=soon(minutes=n))["due"] for n in (1, 3)] == ["3.000000", "6.000000"]


def test_a_patch_keeps_the_fields_that_it_does_not_name(site):
    site.ok(
        "PATCH", "/models/card", b'{"multiplier": 1.10, "tiers": [{"min_input": 5.0, "prices": {"input_text": 1e-7}}]}'
    )
    model = site.ok("PATCH", "/models/card", {"group": "g"})
    assert (model["multiplier"], model["tiers"]) == ("1.1", [{"min_input": 5, "prices": {"input_text": "0.0000001"}}])
    assert site.ok("PATCH", "/models/card", {"multiplier": None})["multiplier"] is None
    assert site.refused("PATCH", "/models/card", {"segments": [{"above": 1}], "aliases": ["c"]})[0] == 400
    assert site.ok("GET", "/models/card")["aliases"] == []


def test_a_name_matches_exactly_or_through_an_alias(site):
    site.account("alice", "9")
    site.ok("POST", "/models", {"name": "v/m-1.5:free", "aliases": ["m"], "prices": {"per_call": "1"}})
    assert site.spend("alice", model="m")["model"] == "v/m-1.5:free"
    assert site.spend("alice", model="M", status=422)["error"]["code"] == "unknown_model"
    assert site.refused("POST", "/models", {"name": "m", "prices": {"per_call": "1"}}) == (409, "conflict", "name")
    assert site.refused("PATCH", "/models/v/m-1.5:free", {"aliases": ["cent"]}) == (409, "conflict", "aliases")


def test_dollars_convert_at_the_newest_rate_on_or_before_the_sites_day(site):
    site.account("alice", "99")
    site.ok("PATCH", "/models/cent", {"currency": "USD"})
    site.ok("POST", "/models", {"name": "usd", "currency": "USD", "prices": {"per_call": "1"}})
    statuses = [
        site.send("PUT", f"/exchange-rates/2026-03-0{day}", {"usd_cny": rate}).status_code
        for day, rate in ((1, 9), (1, 7), (3, 8))
    ]
    assert statuses == [201, 200, 201]
    dues = [site.spend("alice", model="usd", occurred_at=f"2026-03-02T{at}Z")["due"] for at in ("15:59:59", "16:00:00")]
    assert dues == ["7.000000", "8.000000"]
    assert (
        site.spend("alice", model="usd", occurred_at="2026-02-01T00:00:00Z", status=422)["error"]["code"]
        == "no_exchange_rate"
    )
    assert site.refused("PUT", "/exchange-rates/2026-03-01", {"usd_cny": 0})[0] == 400


@pytest.mark.parametrize(
    ("plan", "own", "multiplier", "source"),
    [
        ({"groups": {"g": "0"}, "multiplier": "4"}, "3", "0", "plan_group"),
        ({"groups": {"h": "5"}, "multiplier": "4"}, "3", "4", "plan"),
        ({"groups": {"h": "5"}}, "0", "0", "model"),
        ({}, None, "2", "site"),
    ],
)
def test_the_first_multiplier_that_is_set_applies_and_the_discount_stacks(site, plan, own, multiplier, source):
    site.ok("PATCH", "/site", {"multiplier": "2"})
    site.ok("PATCH", "/models/cent", {"group": "g", "multiplier": own})
    site.ok("POST", "/plans", {"name": "gold", **plan})
    site.ok("POST", "/memberships", {"account": site.account("alice", "9", discount="0.5"), "plan": "gold"})
    receipt = site.spend("alice", 200)
    assert [receipt[name] for name in ("multiplier", "multiplier_source", "cost", "due")] == [
        multiplier,
        source,
        "2.000000",
        f"{multiplier}.000000",
    ]


def test_of_the_memberships_in_force_the_one_that_started_last_counts(site):
    site.account("alice", "9")
    for plan, multiplier, month, end in ("late", "3", 3, "2026-04-01T00:00:00Z"), ("early", "2", 2, None):
        site.ok("POST", "/plans", {"name": plan, "multiplier": multiplier})
        site.ok(
            "POST",
            "/memberships",
            {"account": "alice", "plan": plan, "starts_at": f"2026-0{month}-01T00:00:00Z", "ends_at": end},
        )
    in_force = [site.spend("alice", occurred_at=f"2026-0{month}-01T00:00:00Z")["multiplier"] for month in (1, 2, 3, 4)]
    assert in_force == ["1", "2", "3", "2"]
    site.ok("PATCH", f"/memberships/{site.rows('/memberships')[0]['id']}", {"ends_at": "2026-05-01T00:00:00Z"})
    assert site.spend("alice")["multiplier"] == "1"


def test_the_catalogue_has_the_viewers_prices_without_time_multipliers(site):
    all_day = {"start": "00:00", "end": "00:00", "input": "9"}
    tier = {"min_input": 100, "prices": {"input_text": "4"}, "context_window": 1000}
    site.ok(
        "PATCH",
        "/models/card",
        {"multiplier": "3", "time_multipliers": [all_day], "tiers": [tier], "max_output_tokens": 64},
    )
    site.ok("PATCH", "/models/cent", {"listed": False})
    (entry,) = site.rows("/catalogue", token=site.key(site.account("alice", discount="0.5"))["key"])
    assert entry["prices"] == {"input_text": "3", "output_text": "12"}
    assert entry["tiers"] == [tier | {"prices": {"input_text": "6", "output_text": "12"}, "max_output_tokens": 64}]
    assert (entry["current_time_multipliers"], "multiplier" in entry) == (0, False)


def test_changes_are_logged_with_who_made_them(site):
    site.ok("PATCH", "/site", {"multiplier": "2"})
    site.ok("PATCH", "/site", {"multiplier": "2"})
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "1"}})
    site.ok("POST", "/plans", {"name": "gold"})
    logged = {event["type"]: event for event in site.rows("/events") if event["actor"] == "token:tests"}
    assert list(logged) == ["plan.changed", "price.changed", "site.changed"]
    assert logged["site.changed"]["detail"] == {"multiplier": {"from": "1", "to": "2"}}
    assert logged["price.changed"]["detail"]["prices"] == {"from": {"per_call": "0.01"}, "to": {"per_call": "1"}}
