import itertools
import random
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pytest

from common.errors import Invalid
from pricing.definition import Definition, as_json, parse_definition
from pricing.options import uncovered
from pricing.tariff import MAX_REMEMBERED, Tariff
from tests.pricing.oracle import some_bounds, within
from tests.pricing.test_quote import BASE, priced, unit_prices

TEXT = {"input_text": 3000, "output_text": 800}
NOON = datetime(2026, 9, 1, 12, tzinfo=UTC)


def test_every_variant_that_holds_is_laid_on_and_factors_spare_tools():
    result = priced(
        {"cache_read": 10, "web_search": 1, "tool.maps": 2},
        usage={"options": {"service_tier": "priority", "inference_geo": "us", "size": "s", "style": "x"}},
        prices=BASE | {"web_search": "0.07", "tool.maps": "0.5"},
        variants=[
            {"when": {"service_tier": "Fast"}, "prices": {"input_text": "3"}, "factor": "2"},
            {"when": {"inference_geo": ["us", "eu"]}, "prices": {"input_text": "5"}, "factor": "1.1"},
            {"when": {"inference_geo": "us"}, "min_input": 11, "factor": "9"},
            {"when": {"size": "s"}},
        ],
    )
    assert unit_prices(result) == [("cache_read", 10, "11"), ("web_search", 1, "0.07"), ("tool.maps", 2, "0.5")]
    assert (result.variants, result.flags) == ([0, 1, 3], [])
    assert result.price_options == {"service_tier": "priority", "inference_geo": "us"}


def test_reasoning_tokens_turn_thinking_on():
    variants = [{"when": {"thinking": "on"}, "prices": {"output_text": "20"}}]
    assert priced({"reasoning": 1, "output_text": 1}, variants=variants).due_micro == 40
    assert priced({"output_text": 2}, variants=variants).due_micro == 16


def test_a_variant_for_the_usual_tier_applies_where_there_is_none():
    variants = [{"when": {"service_tier": "default"}, "factor": "3"}, {"when": {"service_tier": "flex"}}]
    assert priced({"input_text": 1}, variants=variants).due_micro == 6
    assert priced({"input_text": 1}, usage={"options": {"service_tier": "flex"}}, variants=variants).due_micro == 2


def test_the_rest_of_a_call_is_billed_and_what_has_no_price_is_listed():
    options = {"speed": "fast", "size": "4k", "style": "vivid"}
    result = priced(TEXT | {"tool.maps": 1}, usage={"options": options}, variants=[{"when": {"size": "2k"}}])
    assert (result.due_micro, result.flags) == (12_400, ["unpriced"])
    assert result.unpriced == ["size=4k", "speed=fast", "tool.maps"]


@pytest.mark.parametrize(
    ("prices", "usage", "billed"),
    [
        ({"per_call": "1"}, {"units": {"images": 3}}, {"per_call": 3}),
        ({"per_call": "1"}, {"units": {"images": 0}}, {}),
        ({"per_call": "1"}, {"units": {"images": 3}, "calls": 2}, {"per_call": 2}),
        ({"per_call": "1", "images": "1"}, {"units": {"images": 3}}, {"images": 3, "per_call": 1}),
        ({"per_call": "1", "seconds": "1"}, {}, {"per_call": 1}),
        (BASE | {"per_call": "1"}, {"input_chars": 4}, {"input_text": 1, "per_call": 1}),
    ],
)
def test_calls_default_to_the_pictures_unless_those_have_a_price(prices, usage, billed):
    assert {line.category: line.quantity for line in priced(None, usage=usage, prices=prices).lines} == billed


@pytest.mark.parametrize(
    ("prices", "counters", "usage", "says"),
    [
        ({"seconds": "1", "pages": "1"}, None, {}, "`seconds` or `pages`"),
        ({"seconds": "1"}, TEXT, {}, "`seconds`"),
        (BASE | {"seconds": "1"}, None, {"units": {"seconds": 1}}, "send `usage`"),
        (BASE | {"per_call": "1"}, None, {}, "send `usage`"),
        (BASE, {"seconds": 27}, {"lacks_tokens": True}, "send `usage`"),
    ],
)
def test_a_call_that_states_nothing_priced_is_told_what_to_send(prices, counters, usage, says):
    with pytest.raises(Invalid, match=says):
        priced(counters, usage=usage, prices=prices)


def test_all_zero_usage_is_flagged_whatever_the_unit():
    assert priced({}, prices={"seconds": "1"}).flags == ["no_usage"]
    assert priced({}, prices={"per_call": "1"}).flags == []


def test_a_duration_is_not_also_estimated_in_tokens():
    usage = {"lacks_tokens": True, "output_chars": 400}
    result = priced({"seconds": 27}, usage=usage, prices=BASE | {"seconds": "1"})
    assert (result.counters, result.flags) == ({"seconds": 27}, [])


@pytest.mark.parametrize(("stated", "output", "flags"), [(9, 100, ["estimated"]), (10, 10, [])])
def test_a_broken_streams_output_is_estimated(stated, output, flags):
    result = priced({"input_text": 5, "output_text": stated}, usage={"input_chars": 999, "output_chars": 400})
    assert (result.counters, result.flags) == ({"input_text": 5, "output_text": output}, flags)


@pytest.mark.parametrize("medium", ["cache_read_audio", "cache_read_image"])
def test_cached_media_stay_inside_the_cache_unless_they_have_a_price(medium):
    counters = {"cache_read": 1, medium: 2}
    assert priced(counters).counters == {"cache_read": 3}
    result = priced(counters, prices=BASE | {medium: "5"})
    assert unit_prices(result) == [("cache_read", 1, "2"), (medium, 2, "5")]


def test_citations_take_the_input_price_and_are_part_of_no_length():
    result = priced({"input_text": 1, "citation": 99}, tiers=[{"min_input": 2, "prices": {"input_text": "9"}}])
    assert (result.length_rule, result.due_micro) == (None, 200)


def test_combinations_that_no_variant_covers_are_listed():
    variants = [
        {"when": {"quality": "high", "size": ["s", "l"]}},
        {"when": {"quality": "low", "size": "s"}},
        {"when": {"service_tier": "flex"}},
    ]
    assert uncovered(parse_definition({"prices": BASE, "variants": variants})) == [{"quality": "low", "size": "l"}]


def test_what_a_tariff_remembers_is_bounded():
    tariff = Tariff(parse_definition({"prices": BASE}))
    for number in range(MAX_REMEMBERED * 3):
        rules = tariff.rules(TEXT, {"user": str(number)}, NOON)
        tariff.rates(rules, Decimal(number))
    assert max(len(tariff._matches), len(tariff._rates)) <= MAX_REMEMBERED


@pytest.mark.parametrize(
    ("definition", "param", "says"),
    [
        ({"prices": {}}, "prices", "at least one"),
        ({"prices": {"seconds": "1", "citation": "1"}}, "prices.input_text", "required"),
        ({"prices": {"seconds": "1"}, "tiers": [{"prices": BASE}]}, "prices.input_text", "required"),
        ({"prices": {f"tool.t{number}": "1" for number in range(101)}}, "prices", "at most 100"),
        (
            {"time_prices": [{"start": "01:00", "end": "02:00", "prices": {"seconds": "1"}}]},
            "time_prices[0].prices.seconds",
            "token prices only",
        ),
        ({"variants": [{"factor": "2"}]}, "variants[0].when", "an option to test"),
        ({"variants": [{"when": {"size": []}}]}, "variants[0].when", "from 1 to"),
        ({"variants": [{"when": {"size": 4}}]}, "variants[0].when.size", "Expected"),
        ({"variants": [{"when": {"size": "a", "SIZE": "b"}}]}, "variants[0].when.SIZE", "twice"),
        ({"variants": [{"when": {"size": "a"}, "factor": "-1"}]}, "variants[0].factor", "negative"),
        ({"variants": [{"when": {"size": "a"}}] * 51}, "variants", "50"),
        ({"tiers": [{"max_input": 5}, {"min_input": 9}, {"min_input": 20}]}, "tiers[2]", "Tier 3 .* tier 2 comes"),
        ({"tiers": [{"max_output": 5}, {"min_output": 5}, {"min_input": 9}]}, "tiers[2]", r"tier 1 \+ 2 comes"),
        ({"tiers": [{"min_total": 9}, {"min_input": 4, "min_output": 5}]}, "tiers[1]", "tier 1 comes"),
        ({"tiers": [{"min_input": 9, "max_total": 9}]}, "tiers[0]", "No call"),
    ],
)
def test_a_wrong_definition_is_refused_with_its_cause(definition, param, says):
    with pytest.raises(Invalid, match=says) as refused:
        parse_definition({"prices": BASE} | definition)
    assert refused.value.param == param


def test_a_tier_is_refused_exactly_when_no_call_reaches_it():
    choose = random.Random(1)
    refusals = 0
    for _ in range(300):
        tiers = [some_bounds(choose, 8) for _ in range(choose.randint(2, 5))]
        calls = itertools.product(range(18), repeat=2)
        reached = {next((n for n, tier in enumerate(tiers) if within(tier, *call)), None) for call in calls}
        hidden = [f"tiers[{place}]" for place in range(len(tiers)) if place not in reached]
        try:
            parse_definition({"prices": BASE, "tiers": tiers})
        except Invalid as refusal:
            refusals += 1
            assert [refusal.param] == hidden[:1], tiers
        else:
            assert not hidden, tiers
    assert 50 < refusals < 250


def test_a_stored_hidden_tier_still_loads_and_blocks_no_other_edit():
    stored = {"prices": BASE, "tiers": [{"min_input": 5}, {"min_input": 9}]}
    assert Tariff(msgspec.convert(stored, Definition)).rules({"input_text": 20}, {}, NOON).length_rule == 0
    assert as_json(parse_definition(stored | {"multiplier": "2"}, before=stored))["multiplier"] == "2"


def test_a_tool_that_only_another_variant_prices_is_not_admitted(site):
    variants = [{"when": {"size": "small"}, "prices": {"tool.maps": "1"}}, {"when": {"size": "large"}}]
    site.ok("PATCH", "/models/card", {"variants": variants})
    asked = {"request_id": "call", "account": site.account("alice", "9"), "model": "card", "units": {"tool.maps": 1}}
    assert site.refused("POST", "/authorize", asked | {"options": {"size": "large"}}) == (422, "unpriced", "units")
    assert site.refused("POST", "/authorize", asked) == (422, "unpriced", "units")
    site.ok("POST", "/authorize", asked | {"options": {"size": "small"}})
