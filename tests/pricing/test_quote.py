import math
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import Invalid
from pricing.definition import parse_definition
from pricing.quote import Terms, Usage, quote
from pricing.tariff import Tariff
from pricing.units import INPUT, TOKENS

BASE = {"input_text": "2", "output_text": "8"}
TUESDAY = "2026-09-01"


def priced(counters, at="10:00:00", day=TUESDAY, multiplier="1", usd=None, usage=None, **definition):
    tariff = Tariff(parse_definition({"prices": BASE} | definition))
    terms = Terms.of(Decimal(multiplier), "site", Decimal(1))
    return quote(tariff, Usage(counters, **usage or {}), datetime.fromisoformat(f"{day}T{at}+08:00"), terms, usd)


def unit_prices(result):
    return [(line.category, line.quantity, line.unit_price) for line in result.lines]


def test_only_an_unset_price_falls_back():
    result = priced(
        dict.fromkeys(set(TOKENS) - {"cache_read_audio", "cache_read_image"}, 1),
        prices=BASE | {"cache_read": "0", "cache_write_5m": "3", "reasoning": None},
    )
    assert {line.category: line.unit_price for line in result.lines} == {
        **dict.fromkeys(["input_text", "input_audio", "input_image", "input_video", "citation"], "2"),
        **dict.fromkeys(["output_text", "output_audio", "output_image", "reasoning"], "8"),
        **{"cache_read": "0", "cache_write_5m": "3", "cache_write_1h": "3"},
    }


def test_fallbacks_come_after_the_tier_and_the_window():
    result = priced(
        {"cache_read": 1, "reasoning": 1},
        tiers=[{"prices": {"input_text": "5", "output_text": "6"}}],
        time_prices=[{"start": "00:00", "end": "00:00", "prices": {"output_text": "7"}}],
    )
    assert unit_prices(result) == [("cache_read", 1, "5"), ("reasoning", 1, "7")]


@pytest.mark.parametrize(("price", "cost", "due"), [("2.5", 3, 3), ("2.4999", 2, 2), ("0.000001", 0, 1), ("0", 0, 0)])
def test_rounding_is_half_up_and_what_is_due_never_rounds_to_nothing(price, cost, due):
    result = priced({"input_text": 1}, prices=BASE | {"input_text": price})
    assert (result.cost_micro, result.due_micro) == (cost, due)


@pytest.mark.parametrize(
    ("counters", "tier"),
    [
        ({"input_text": 99, "output_text": 9}, 0),
        ({"input_text": 99, "output_text": 5, "reasoning": 5}, None),
        ({"input_text": 1, "cache_read": 99}, 1),
        ({"input_text": 50, "output_text": 950}, 2),
        ({"input_text": 1000}, 1),
    ],
)
def test_the_first_tier_whose_bounds_hold_wins(counters, tier):
    tiers = [{"max_input": 100, "max_output": 10}, {"min_input": 100}, {"min_total": 1000}]
    assert priced(counters, tiers=tiers).length_rule == tier


def test_segments_reprice_the_excess_and_each_lies_over_the_base():
    segments = [{"above": 200, "prices": {"output_text": "30"}}, {"above": 100, "prices": {"input_text": "4"}}]
    result = priced({"input_text": 130, "cache_read": 120, "output_text": 5}, segments=segments)
    assert unit_prices(result) == [
        ("cache_read", 100, "2"),
        ("cache_read", 20, "4"),
        ("input_text", 80, "4"),
        ("input_text", 50, "2"),
        ("output_text", 5, "30"),
    ]
    assert priced({"input_text": 100}, segments=segments).length_rule is None


@pytest.mark.parametrize(
    ("day", "at", "inside"),
    [
        (TUESDAY, "21:59:59.9", False),
        (TUESDAY, "22:00:00", True),
        (TUESDAY, "07:59:59.9", True),
        (TUESDAY, "08:00:00", False),
        ("2026-09-02", "01:00:00", False),
    ],
)
def test_a_window_includes_its_start_and_tests_the_weekday_of_the_instant(day, at, inside):
    night = {"start": "22:00", "end": "08:00", "days": [2], "input": "0.5"}
    assert priced({"input_text": 10}, at, day, time_multipliers=[night]).due_micro == (10 if inside else 20)


def test_each_lane_has_its_own_time_multiplier_and_none_touches_the_cost():
    window = {"start": "09:00", "end": "24:00", "input": "2", "output": None, "cache_read": "0", "cache_write": "3"}
    counters = {"input_image": 1, "reasoning": 1, "cache_read": 1, "cache_write_1h": 1, "web_search": 1}
    result = priced(counters, prices=BASE | {"web_search": "0.01"}, time_multipliers=[window], multiplier="10")
    assert [line.time_multiplier for line in result.lines] == ["2", "1", "0", "3", "2"]
    assert (result.cost_micro, result.due_micro) == (10_014, 200_180)


def test_a_per_call_model_only_records_tokens():
    result = priced({"input_text": 9}, prices={"per_call": "0.3"}, usage={"calls": 4}, usd=Decimal("7.1"))
    assert (result.counters, unit_prices(result)) == ({"input_text": 9, "per_call": 4}, [("per_call", 4, "2.13")])
    assert priced(None, prices={"per_call": "0.3"}).due_micro == 300_000


def test_the_gateways_search_count_wins_and_an_unpriced_search_is_flagged():
    reported = {"input_text": 1, "web_search": 5}
    assert "web_search" not in priced(reported, usage={"web_searches": 0}).counters
    result = priced(reported, usage={"web_searches": 2})
    assert (result.counters["web_search"], result.flags, result.due_micro) == (2, ["unpriced_web_search"], 2)


def test_characters_are_used_only_when_there_is_no_usage():
    chars = {"input_chars": 10, "output_chars": 3}
    result = priced({}, usage=chars, chars_per_token="1.5")
    assert (result.counters, result.flags) == ({"input_text": 7, "output_text": 2}, ["estimated"])
    assert priced({"output_text": 9}, usage=chars).counters == {"output_text": 9}
    assert priced({"input_text": 1}, usage={"estimated": True}).flags == ["estimated"]
    assert (priced({}).flags, priced({}).due_micro) == (["no_usage"], 0)
    with pytest.raises(Invalid, match="send `usage`"):
        priced(None)


def test_a_bill_past_the_limit_on_amounts_is_refused():
    with pytest.raises(Invalid, match="more than 1,000,000,000 yuan"):
        priced(None, prices={"per_call": "1"}, usage={"calls": 10**9 + 1})


prices = st.decimals(0, 1000, places=12).map(str)
factors = st.decimals(0, 10, places=8).map(str)


@given(
    st.dictionaries(st.sampled_from(INPUT), st.integers(1, 30)), prices, prices, st.integers(0, 60), factors, factors
)
def test_the_bill_equals_one_worked_out_token_by_token_in_fractions(counters, base, excess, above, multiplier, usd):
    result = priced(
        counters,
        prices=BASE | {"input_text": base},
        segments=[{"above": above, "prices": {"input_text": excess}}],
        multiplier=multiplier,
        usd=Decimal(usd) + 1,
    )
    tokens = range(1, sum(counters.values()) + 1)
    cost = sum(Fraction(excess if position > above else base) for position in tokens) * (Fraction(usd) + 1)
    due = cost * Fraction(multiplier)
    assert sum(Fraction(line.amount) for line in result.lines) * 10**6 == due
    assert result.cost_micro == math.floor(cost + Fraction(1, 2))
    assert result.due_micro == max(math.floor(due + Fraction(1, 2)), due > 0)


def window(start, end, **fields):
    return {"start": start, "end": end, **fields}


@pytest.mark.parametrize(
    ("definition", "param", "says"),
    [
        ({"prices": BASE | {"cache_read": "-1"}}, "prices.cache_read", "negative"),
        ({"prices": BASE | {"cache_read": "NaN"}}, "prices.cache_read", "must be a number"),
        ({"prices": BASE | {"cache_read": "1e-99"}}, "prices.cache_read", "decimals"),
        ({"prices": BASE | {"cache_reed": "1"}}, "prices.cache_reed", "Did you mean cache_read"),
        ({"prices": {"input_text": "1"}}, "prices.output_text", "required"),
        ({"tiers": [{"prices": {"input_text": "1", "output_text": "1,5"}}]}, "tiers[0].prices.output_text", "decimal"),
        ({"prices": None}, "prices", "required"),
        ({"tiers": [{}], "segments": [{"above": 1}]}, "segments", "not both"),
        ({"tiers": [{"min_input": 5, "max_input": 5}]}, "tiers[0].max_input", "above the lower"),
        ({"tiers": [{"min_imput": 5}]}, "tiers[0].min_imput", "Unknown field"),
        ({"segments": [{"above": 1}, {"above": 1}]}, "segments", "same length"),
        (
            {"time_prices": [window("01:00", "02:00", prices={"web_search": "1"})]},
            "time_prices[0].prices.web_search",
            "token",
        ),
        ({"time_multipliers": [window("22:00", "08:00"), window("07:59", "09:00")]}, "time_multipliers[1]", "overlap"),
        (
            {"time_multipliers": [window("03:00", "03:00"), window("07:00", "09:00", days=[7])]},
            "time_multipliers[1]",
            "overlap",
        ),
        ({"time_multipliers": [window("25:00", "08:00")]}, "time_multipliers[0].start", "HH:MM"),
        ({"time_multipliers": [window("01:00", "08:00", days=[0])]}, "time_multipliers[0].days[0]", ">= 1"),
        ({"time_multipliers": [window("01:00", "08:00", input="-1")]}, "time_multipliers[0].input", "negative"),
        ({"chars_per_token": "0"}, "chars_per_token", "at least"),
        ({"currency": "EUR"}, "currency", "EUR"),
    ],
)
def test_a_wrong_definition_is_refused_with_its_cause(definition, param, says):
    with pytest.raises(Invalid, match=says) as refused:
        parse_definition({"prices": BASE} | definition)
    assert refused.value.param == param


def test_windows_that_touch_or_fall_on_other_days_do_not_overlap():
    windows = [window("22:00", "08:00", days=[1]), window("08:00", "22:00"), window("00:00", "08:00", days=[2])]
    assert priced({"input_text": 1}, "08:00:00", time_multipliers=windows).multiplier_window == 1
    assert priced({"input_text": 1}, "07:00:00", time_multipliers=windows).multiplier_window == 2
