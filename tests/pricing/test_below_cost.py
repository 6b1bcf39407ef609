from decimal import Decimal

from pricing import below_cost
from pricing.models import Plan
from pricing.services import save_plan
from upstreams.channels import create_channel


def warnings_of(site, method, path, body):
    with below_cost.watch() as warnings:
        answer = site.ok(method, path, body)
    return answer.get("warnings", []) + warnings


def test_a_plan_that_replaces_a_models_multiplier_is_warned_of(site):
    site.ok("PATCH", "/models/card", {"multiplier": "1.5", "group": "g"})
    assert warnings_of(site, "POST", "/plans", {"name": "vip", "groups": {"g": "0.8"}}) == [
        "Members of the plan vip would pay as little as 80% of cost for card."
    ]
    assert warnings_of(site, "PATCH", "/plans/vip", {"days": 7}) == []
    assert warnings_of(site, "PATCH", "/plans/vip", {"groups": {"g": "0.9"}}) == []
    assert "70% of cost" in warnings_of(site, "PATCH", "/plans/vip", {"groups": {"g": "0.7"}})[0]
    assert "vip" in warnings_of(site, "PATCH", "/models/cent", {"group": "g"})[0]


def test_discounts_memberships_and_the_site_multiplier_warn_too(site):
    site.ok("PATCH", "/site", {"multiplier": "2"})
    assert warnings_of(site, "POST", "/accounts", {"id": "alice", "discount": "0.5"}) == []
    assert warnings_of(site, "POST", "/accounts", {"id": "bob", "discount": "0.4"}) == [
        "The account bob would pay as little as 80% of cost for card, cent."
    ]
    assert "bob" in warnings_of(site, "PATCH", "/accounts/bob", {"discount": "0.3"})[0]
    site.ok("POST", "/plans", {"name": "vip", "multiplier": "1.5"})
    assert (
        "alice would pay as little as 75%"
        in warnings_of(site, "POST", "/memberships", {"account": "alice", "plan": "vip"})[0]
    )
    assert [
        warning.partition(" would")[0] for warning in warnings_of(site, "PATCH", "/site", {"multiplier": "0.9"})
    ] == [
        "Customers with no plan",
        "The account bob",
    ]


def test_a_time_multiplier_and_a_scheduled_change_count(site):
    night = {"start": "22:00", "end": "08:00", "output": "0.5"}
    assert warnings_of(site, "PATCH", "/models/card", {"multiplier": "2", "time_multipliers": [night]}) == []
    later = {"multiplier": "1.5", "effective_from": "2998-01-01T00:00:00Z"}
    assert "75% of cost for card" in warnings_of(site, "PATCH", "/models/card", later)[0]
    free = {"name": "free", "prices": {"per_call": "0"}, "multiplier": "0"}
    assert warnings_of(site, "POST", "/models", free) == []
    assert warnings_of(site, "POST", "/models", free | {"name": "gift", "prices": {"per_call": "1"}})


def test_a_rehearsal_warns_and_saves_nothing(site):
    assert below_cost.rehearse(lambda: save_plan(Plan(), "tests", name="vip", multiplier=Decimal("0.5")))
    assert not Plan.objects.exists()


def test_a_rate_far_from_the_last_is_saved_with_a_warning_and_can_be_deleted(site):
    assert warnings_of(site, "PUT", "/exchange-rates/2026-03-01", {"usd_cny": "7.2"}) == []
    assert warnings_of(site, "PUT", "/exchange-rates/2026-03-02", {"usd_cny": "7.1"}) == []
    assert warnings_of(site, "PUT", "/exchange-rates/2026-03-03", {"usd_cny": "0.14"}) == [
        "0.14 yuan for a dollar is far from 7.1, the rate of 2026-03-02."
    ]
    site.ok("POST", "/models", {"name": "usd", "currency": "USD", "prices": {"per_call": "1"}})
    billed = site.spend(site.account("alice", "99"), model="usd")
    assert [site.send("DELETE", "/exchange-rates/2026-03-03").status_code for _ in range(2)] == [204, 404]
    assert site.spend("alice", model="usd")["due"] == "7.100000"
    assert site.ok("GET", f"/calls/{billed['request_id']}")["lines"][0]["unit_price"] == "0.14"


def test_cost_is_that_of_the_dearest_channel_with_a_deal(site):
    site.ok("POST", "/deals", {"channel": "cheap", "factor": "0.3"})
    assert warnings_of(site, "PATCH", "/site", {"multiplier": "0.6"}) == []
    assert warnings_of(site, "POST", "/deals", {"channel": "dear", "model": "cent", "factor": "0.8"}) == [
        "Customers with no plan would pay as little as 75% of cost for cent. That is the cost on the channel dear."
    ]
    assert warnings_of(site, "POST", "/lines", {"name": "economy", "factor": "0.5"}) == []
    assert "card on the line economy" in warnings_of(site, "PATCH", "/lines/economy", {"factor": "0.4"})[0]


def test_a_contract_price_is_compared_with_cost_unit_by_unit_and_rule_by_rule(site):
    own = {"prices": {"input_text": "3", "output_text": "9"}}
    assert (
        warnings_of(site, "POST", "/deals", {"account": site.account("bob"), "model": "card", "definition": own}) == []
    )
    tier = {"min_input": 1000, "prices": {"output_text": "18"}}
    assert warnings_of(site, "PATCH", "/models/card", {"tiers": [tier]}) == [
        "The account bob would pay as little as 50% of cost for card."
    ]


def test_a_fixed_exchange_rate_falls_below_cost_when_the_days_rate_rises(site):
    site.ok("PUT", "/exchange-rates/2026-01-01", {"usd_cny": "7"})
    site.ok("PATCH", "/models/cent", {"currency": "USD"})
    assert warnings_of(site, "POST", "/deals", {"account": site.account("bob"), "factor": "1", "usd_cny": "7"}) == []
    assert "bob" in warnings_of(site, "PUT", "/exchange-rates/2026-01-02", {"usd_cny": "7.2"})[0]


def test_where_the_meter_serves_the_cost_is_that_of_the_channel_that_it_would_use(site):
    site.ok("POST", "/lines", {"name": "economy", "factor": "1"})
    for name, line in ("official", None), ("relay", "economy"):
        create_channel("tests", name=name, url="http://127.0.0.1:9", models=["card"], line_id=line)
    site.ok("POST", "/deals", {"channel": "relay", "factor": "0.3"})
    assert warnings_of(site, "PATCH", "/site", {"multiplier": "0.6"}) == [
        "Customers with no plan would pay as little as 60% of cost for card."
    ]
