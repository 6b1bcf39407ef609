from decimal import Decimal

import pytest

from common.errors import Invalid
from pricing.units import UNITS, unit_of, unit_with_code
from pricing.usage import read_call

CHAT = {"prompt_tokens": 100, "completion_tokens": 10}
TURN = {"input_tokens": 100, "output_tokens": 10}
TEXT = {"input_text": 100, "output_text": 10}
SPOKEN = TURN | {"input_token_details": {"audio_tokens": 40}}
GROUNDED = {"promptTokenCount": 100, "candidatesTokenCount": 10, "toolUsePromptTokenCount": 50, "totalTokenCount": 160}
RELAYED_GROUNDING = CHAT | {"total_tokens": 167, "prompt_tokens_details": {"tool_use_tokens": 50}}

READINGS = {
    "a relay's cache writes": (
        "openai",
        CHAT | {"prompt_tokens_details": {"cached_creation_tokens": 70}, "claude_cache_creation_1_h_tokens": 30},
        {"cache_write_1h": 30, "cache_write_5m": 40, "input_text": 30, "output_text": 10},
    ),
    "a bare total": ("openai", {"total_tokens": 9}, {"input_text": 9}),
    "a total beside zeros": ("responses", {"input_tokens": 0, "total_tokens": 9}, {"input_text": 9}),
    "tool use in the surplus": ("openai", RELAYED_GROUNDING, {"input_text": 150, "output_text": 10, "reasoning": 7}),
    "Perplexity": (
        "openai",
        CHAT | {"total_tokens": 110, "citation_tokens": 5, "num_search_queries": 2, "reasoning_tokens": 7},
        TEXT | {"citation": 5, "web_search": 2, "reasoning": 7},
    ),
    "top-level reasoning elsewhere": (
        "openai",
        CHAT | {"reasoning_tokens": 7},
        {"input_text": 100, "output_text": 3, "reasoning": 7},
    ),
    "a hosted picture": (
        "responses",
        TURN
        | {
            "tool_usage": {
                "image_gen": {"input_tokens": 30, "input_tokens_details": {"image_tokens": 20}, "output_tokens": 500}
            }
        },
        {"input_text": 110, "input_image": 20, "output_text": 10, "output_image": 500},
    ),
    "DashScope": (
        "responses",
        TURN | {"prompt_tokens_details": {"cached_tokens": 60}, "input_tokens_details": {"image_tokens": 30}},
        {"cache_read": 60, "input_image": 30, "input_text": 10, "output_text": 10},
    ),
    "the Images API through a relay": (
        "responses",
        TURN | {"prompt_tokens_details": {"cached_tokens": 0}, "input_tokens_details": {"image_tokens": 0}},
        {"input_text": 100, "output_image": 10},
    ),
    "Realtime turns": ("responses", [SPOKEN, None, SPOKEN], {"input_audio": 80, "input_text": 120, "output_text": 20}),
    "Gemini's cached audio": (
        "gemini",
        {
            "promptTokenCount": 100,
            "cachedContentTokenCount": 50,
            "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 70}],
            "cacheTokensDetails": [{"modality": "AUDIO", "tokenCount": 40}],
        },
        {"cache_read": 10, "cache_read_audio": 40, "input_audio": 30, "input_text": 20},
    ),
    "cached pictures": (
        "openai",
        {
            "prompt_tokens": 100,
            "prompt_tokens_details": {
                "cached_tokens": 50,
                "image_tokens": 70,
                "cached_tokens_details": {"image_tokens": 40},
            },
        },
        {"cache_read": 10, "cache_read_image": 40, "input_image": 30, "input_text": 20},
    ),
    "a duration": ("openai", {"type": "duration", "seconds": Decimal("1.0004")}, {"seconds": Decimal("1.001")}),
    "seconds as text": ("openai", {"seconds": "8"}, {"seconds": 8}),
    "pictures": ("openai", {"image_count": 2, "width": 1024, "height": 1024}, {"images": 2}),
    "pages and characters": ("openai", {"pages_processed": 2, "characters": 9}, {"pages": 2, "characters": 9}),
    "split units and tools": ("counters", {"images": 2, "tool.maps": 1}, {"images": 2, "tool.maps": 1}),
}


@pytest.mark.parametrize(("usage_format", "usage", "counters"), READINGS.values(), ids=READINGS)
def test_a_vendors_usage_is_read_whole(usage_format, usage, counters):
    call = read_call(usage_format, usage)
    assert (call.counters, call.unread, call.adjusted) == (counters, [], False)


@pytest.mark.parametrize("searched", [{"web_searches": 1}, {"units": {"web_search": 1}}])
def test_what_a_search_fetched_is_not_billed(searched):
    assert read_call("gemini", GROUNDED, **searched).counters == TEXT
    assert read_call("openai", RELAYED_GROUNDING, **searched).counters == TEXT | {"reasoning": 7}


@pytest.mark.parametrize(
    ("asked", "served", "options"),
    [
        ({"Service_Tier": "FAST", "size": "2K", "speed": "auto"}, {}, {"service_tier": "priority", "size": "2k"}),
        ({"speed": "fast"}, {"speed": "standard"}, {}),
        ({"speed": "fast"}, {"speed": None}, {"speed": "fast"}),
        ({}, {"serviceTier": "standard", "trafficType": "ON_DEMAND_FLEX"}, {"service_tier": "flex"}),
        ({"service_tier": "flex"}, {"trafficType": "ON_DEMAND"}, {}),
        ({"service_tier": "flex"}, {"trafficType": "TRAFFIC_TYPE_UNSPECIFIED"}, {"service_tier": "flex"}),
        ({}, {"prompt_tokens_details": {"cache_type": "ephemeral"}}, {"cache_type": "ephemeral"}),
        ({}, {"inference_geo": "U\x00S"}, {"inference_geo": "us"}),
    ],
)
def test_what_was_served_wins_over_what_was_asked_for(asked, served, options):
    assert read_call("openai", CHAT | served, options=asked).options == options


@pytest.mark.parametrize(
    ("extra", "unread"),
    [
        ({"smell_tokens": 5, "taste_tokens": 0}, ["smell_tokens"]),
        ({"completion_tokens_details": {"smell_tokens": 5}}, ["completion_tokens_details.smell_tokens"]),
        ({"steps": [{"runs": 2}], "audio_seconds": Decimal("1.5")}, ["audio_seconds", "steps.runs"]),
        ({"conversion_tokens": 7, "search_times": 3}, ["conversion_tokens", "search_times"]),
        ({"images_created": 2, "smell_tokens": "5"}, ["images_created", "smell_tokens"]),
        ({"created": 1790000000, "time_to_first_token": Decimal("0.2"), "tokens_per_second": 9}, []),
        ({"pages_processed": 3, "doc_size_bytes": 12345}, []),
        ({"<b>\x00": 1}, ["_b__"]),
        ({"cost": 3, "cost_details": {"tokens": 4}, "queue_time": 2, "is_byok": True, "score": Decimal("0.5")}, []),
        ({f"n{number:03}": 1 for number in range(500)}, [f"n{number:03}" for number in range(10)]),
    ],
)
def test_a_count_that_no_reader_uses_is_named(extra, unread):
    assert read_call("openai", CHAT | extra).unread == unread


@pytest.mark.parametrize(
    ("usage_format", "usage", "unread"),
    [
        ("responses", {"input_tokens": 30, "output_tokens": 5, "total_tokens": 500}, ["total_tokens"]),
        ("responses", {"total_tokens": 500}, []),
        ("gemini", {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 400}, ["totalTokenCount"]),
        ("bedrock", {"inputTokens": 10, "outputTokens": 5, "totalTokens": 400}, ["totalTokens"]),
        ("openai", {"prompt_tokens": 30, "output_tokens": 5}, ["output_tokens"]),
        ("openai", {"prompt_tokens": 30, "input_tokens": 30, "completion_tokens": 5, "output_tokens": 5}, []),
        (
            "openai",
            {"prompt_tokens": 30, "input_tokens_details": {"cached_tokens": 9}},
            ["input_tokens_details.cached_tokens"],
        ),
        ("responses", {"input_tokens": 30, "completion_tokens": 5}, ["completion_tokens"]),
    ],
)
def test_a_total_or_a_second_name_is_harmless_only_if_it_repeats_what_was_read(usage_format, usage, unread):
    assert read_call(usage_format, usage).unread == unread


def test_usage_of_no_known_format_is_flagged_and_not_refused_where_the_gateway_states_the_units():
    call = read_call(None, {"duration": 5, "video_count": 1}, units={"seconds": 5})
    assert (call.counters, call.lacks_tokens, call.unread) == ({}, True, ["duration", "video_count"])


def test_qwens_explicit_cache_is_known_in_a_response_too():
    details = [{"prompt_tokens_details": {"cache_type": "ephemeral"}}]
    assert read_call("responses", {"input_tokens": 9, "x_details": details}).options == {"cache_type": "ephemeral"}


@pytest.mark.parametrize(
    ("stated", "param", "says"),
    [
        ({"units": {"secnds": 1}}, "units.secnds", "Did you mean seconds"),
        ({"units": {"tool.a b": 1}}, "units.tool.a b", "tool's name"),
        ({"units": {"seconds": Decimal(-1)}}, "units.seconds", "must be a number"),
        ({"units": {"seconds": Decimal("NaN")}}, "units.seconds", "must be a number"),
        ({"units": {"pages": Decimal("1e99999")}}, "units.pages", "must be a number"),
        ({"units": {f"tool.t{number}": 1 for number in range(33)}}, "units", "at most 32"),
        ({"options": {f"o{number}": "x" for number in range(17)}}, "options", "at most 16"),
        ({"options": {"a=b": "x"}}, "options", "option's name"),
        ({"options": {"size": "x" * 65}}, "options.size", "up to 64"),
    ],
)
def test_bad_units_and_options_are_refused_with_the_cause(stated, param, says):
    with pytest.raises(Invalid, match=says) as refused:
        read_call(None, None, **stated)
    assert refused.value.param == param


def test_a_stated_quantity_rounds_up_to_its_units_decimals():
    units = {"seconds": Decimal("1e-999999"), "images": Decimal("1.2"), "pages": Decimal("100.0")}
    assert repr(read_call(None, None, units=units).units) == "{'seconds': Decimal('0.001'), 'images': 2, 'pages': 100}"


def test_each_unit_has_its_own_code_that_a_stored_line_can_hold():
    for unit in (*UNITS, unit_of("tool.file_search")):
        assert unit_with_code(unit.code) is unit
        assert not set(unit.code) & set(" ,")
