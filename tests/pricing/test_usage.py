import copy
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import Invalid
from pricing.units import COUNTERS, INPUT, OUTPUT
from pricing.usage import read_usage

CHAT = {"prompt_tokens": 1000, "completion_tokens": 100}
TURN = {"input_tokens": 1000, "output_tokens": 100}
BUCKETS = {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 50}


def media(**tokens):
    return [{"modality": name.upper(), "tokenCount": count} for name, count in tokens.items()]


# Each expects the counters other than input_text and output_text, which take what is left of 1000 and 100.
INSIDE_THE_TOTALS = {
    "cache hits": ("openai", CHAT | {"prompt_tokens_details": {"cached_tokens": 600}}, {"cache_read": 600}),
    "DeepSeek's hits": ("openai", CHAT | {"prompt_cache_hit_tokens": 600}, {"cache_read": 600}),
    "Mistral's hits": ("openai", CHAT | {"num_cached_tokens": 600}, {"cache_read": 600}),
    "one count under three names": (
        "openai",
        CHAT | {"cached_tokens": 600, "cache_read_input_tokens": 600, "prompt_tokens_details": {"cached_tokens": 600}},
        {"cache_read": 600},
    ),
    "text_tokens ignored": (
        "openai",
        CHAT | {"prompt_tokens_details": {"text_tokens": 1000, "cached_tokens": 600}},
        {"cache_read": 600},
    ),
    "a flat write beyond its buckets": (
        "openai",
        CHAT | {"prompt_tokens_details": {"cache_creation_tokens": 90, "cache_creation_token_details": BUCKETS}},
        {"cache_write_1h": 50, "cache_write_5m": 40},
    ),
    "buckets alone": (
        "openai",
        CHAT | {"prompt_tokens_details": {"cache_creation": BUCKETS}},
        {"cache_write_1h": 50, "cache_write_5m": 30},
    ),
    "media on both sides": (
        "openai",
        CHAT
        | {
            "prompt_tokens_details": {"audio_tokens": 1, "image_tokens": 2, "video_tokens": 3},
            "completion_tokens_details": {"audio_tokens": 4, "image_tokens": 5, "reasoning_tokens": 6},
        },
        {"input_audio": 1, "input_image": 2, "input_video": 3, "output_audio": 4, "output_image": 5, "reasoning": 6},
    ),
    "nulls, costs and timings": (
        "openai",
        CHAT | {"prompt_tokens_details": None, "cost": Decimal("0.3"), "is_byok": False, "x": [{}]},
        {},
    ),
    "reasoning that only the total shows": (
        "openai",
        {"prompt_tokens": 1000, "completion_tokens": 70, "total_tokens": 1100, "reasoning_tokens": 30},
        {"reasoning": 30},
    ),
    "a fraction rounds up": ("openai", {"prompt_tokens": Decimal("999.01"), "completion_tokens": 100}, {}),
    "searches": ("openai", CHAT | {"server_tool_use": {"web_search_requests": 2}}, {"web_search": 2}),
    "Responses writes": (
        "responses",
        TURN
        | {"input_tokens_details": {"cache_write_tokens": 90, "cache_write_tokens_details": {"ttl_12h_tokens": 50}}},
        {"cache_write_1h": 50, "cache_write_5m": 40},
    ),
    "Images without output details": (
        "responses",
        TURN | {"input_tokens_details": {"image_tokens": 0, "text_tokens": 1000}},
        {"output_image": 100},
    ),
    "Images with null output details": (
        "responses",
        TURN | {"input_tokens_details": {"image_tokens": 0}, "output_tokens_details": {"image_tokens": None}},
        {"output_image": 100},
    ),
    "null buckets beside real ones": (
        "openai",
        CHAT
        | {
            "prompt_tokens_details": {"cache_creation_token_details": dict.fromkeys(BUCKETS), "cache_creation": BUCKETS}
        },
        {"cache_write_1h": 50, "cache_write_5m": 30},
    ),
    "Realtime's cached audio": (
        "responses",
        TURN
        | {
            "input_token_details": {
                "audio_tokens": 500,
                "image_tokens": 0,
                "cached_tokens": 300,
                "cached_tokens_details": {"audio_tokens": 200},
            }
        },
        {"input_audio": 300, "cache_read": 100, "cache_read_audio": 200},
    ),
    "Qwen's extras": (
        "responses",
        TURN
        | {
            "x_tools": {"web_search": {"count": 2}},
            "x_details": [{"input_tokens_details": {"image_tokens": 70}, "plugins": {"web_search": {"count": 2}}}],
        },
        {"input_image": 70, "web_search": 2},
    ),
    "Doubao's searches": ("responses", TURN | {"tool_usage": {"web_search": 3}}, {"web_search": 3}),
    "Anthropic's cache lies outside its input": (
        "anthropic",
        {"input_tokens": 310, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 90, "output_tokens": 100}
        | {"cache_creation": BUCKETS, "server_tool_use": {"web_search_requests": 1, "web_fetch_requests": 5}},
        {"cache_read": 600, "cache_write_1h": 50, "cache_write_5m": 40, "web_search": 1},
    ),
    "compaction is added and messages are not": (
        "anthropic",
        {
            "input_tokens": 400,
            "output_tokens": 60,
            "iterations": [
                {"type": "compaction", "input_tokens": 500, "cache_read_input_tokens": 100, "output_tokens": 40},
                {"type": "message", "input_tokens": 400, "output_tokens": 60},
            ],
        },
        {"cache_read": 100},
    ),
    "a stream's totals replace each other": (
        "anthropic",
        [
            {"input_tokens": 910, "cache_creation_input_tokens": 80, "cache_creation": BUCKETS, "output_tokens": 1},
            None,
            {"input_tokens": 0, "cache_creation_input_tokens": 90, "cache_creation": None, "output_tokens": 100},
        ],
        {"cache_write_1h": 50, "cache_write_5m": 40},
    ),
    "a stream's details merge": (
        "openai",
        [{"prompt_tokens_details": {"cached_tokens": 7}}, CHAT | {"prompt_tokens_details": {"audio_tokens": 9}}],
        {"cache_read": 7, "input_audio": 9},
    ),
    "Gemini's tools, thoughts and cached media": (
        "gemini",
        {
            "promptTokenCount": 900,
            "toolUsePromptTokenCount": 100,
            "cachedContentTokenCount": 250,
            "candidatesTokenCount": 70,
            "thoughtsTokenCount": 30,
            "totalTokenCount": 1100,
            "promptTokensDetails": media(text=500, document=300, audio=100),
            "cacheTokensDetails": media(text=50, document=200),
            "candidatesTokensDetails": media(image=20),
        },
        {
            "cache_read": 50,
            "cache_read_image": 200,
            "input_image": 100,
            "input_audio": 100,
            "reasoning": 30,
            "output_image": 20,
        },
    ),
    "Gemini's thoughts already inside, in snake case": (
        "gemini",
        {
            "prompt_token_count": 1000,
            "response_token_count": 100,
            "thoughts_token_count": 30,
            "total_token_count": 1100,
        },
        {"reasoning": 30},
    ),
    "Bedrock": (
        "bedrock",
        {"inputTokens": 310, "outputTokens": 100, "cacheReadInputTokens": 600, "cacheReadInputTokenCount": 600}
        | {"cacheWriteInputTokens": 90, "cacheDetails": [{"ttl": "1h", "inputTokens": 50}]},
        {"cache_read": 600, "cache_write_1h": 50, "cache_write_5m": 40},
    ),
    "counters": (
        "counters",
        {"input_text": 993, "cache_read": 7, "output_text": 100, "total_tokens": 1},
        {"cache_read": 7},
    ),
}


@pytest.mark.parametrize(("usage_format", "usage", "named"), INSIDE_THE_TOTALS.values(), ids=INSIDE_THE_TOTALS)
def test_each_token_is_counted_once(usage_format, usage, named):
    rest = {
        "input_text": 1000 - sum(named.get(name, 0) for name in INPUT),
        "output_text": 100 - sum(named.get(name, 0) for name in OUTPUT),
    }
    assert read_usage(usage_format, usage) == (named | {name: n for name, n in rest.items() if n}, False)


@pytest.mark.parametrize(
    ("usage_format", "usage", "counters"),
    [
        (
            "openai",
            {
                "prompt_tokens": 100,
                "prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 70, "audio_tokens": 5},
            },
            {"cache_read": 70, "cache_write_5m": 30},
        ),
        (
            "openai",
            {"completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 8, "audio_tokens": 8}},
            {"reasoning": 8, "output_audio": 2},
        ),
        (
            "anthropic",
            {"input_tokens": 0, "cache_creation_input_tokens": 60, "cache_creation": BUCKETS},
            {"cache_write_1h": 50, "cache_write_5m": 10},
        ),
        (
            "anthropic",
            {"input_tokens": 1, "iterations": [{"type": "advisor_message", "input_tokens": 5}]},
            {"input_text": 6},
        ),
    ],
)
def test_a_report_that_does_not_add_up_is_fitted_and_flagged(usage_format, usage, counters):
    assert read_usage(usage_format, usage) == (counters, True)


@pytest.mark.parametrize("usage", [None, {}, [], [None, {}]])
def test_absent_usage_is_not_zero_usage(usage):
    assert read_usage("openai", usage) == (None, False)
    assert read_usage("openai", {"prompt_tokens": 0}) == read_usage("openai", {"total_tokens": 0}) == ({}, False)


@pytest.mark.parametrize(
    ("stated", "usage", "says"),
    [
        ("openai", TURN | {"cache_read_input_tokens": 5}, "looks like `anthropic`"),
        ("openai", {"prompt_tokens": 0, "completion_tokens": 0, "inputTokens": 9}, "looks like `bedrock`"),
        ("responses", TURN | {"cache_creation_input_tokens": 0}, "looks like `anthropic`"),
        ("anthropic", TURN | {"input_token_details": {}}, "looks like `responses`"),
        ("anthropic", CHAT | {"cache_read_input_tokens": 5}, "looks like `openai`"),
        ("bedrock", {"promptTokenCount": 5}, "looks like `gemini`"),
        ("gemini", {"tokens": 5}, "no known format"),
        ("counters", CHAT, "looks like `openai`"),
        ("counters", {"input_text": 5, "output_txt": 9}, "Did you mean `output_text`"),
        ("counters", {"input_text": 5, "completion_tokens": 9}, "`completion_tokens` is not a counter"),
        ("openai", {"prompt_tokens": -1}, "`prompt_tokens` must be a number"),
        ("openai", {"prompt_tokens": True}, "`prompt_tokens` must be a number"),
        ("openai", {"prompt_tokens": 10**10 + 1}, "`prompt_tokens` must be a number"),
        ("openai", CHAT | {"prompt_tokens_details": [1]}, "must be an object"),
    ],
)
def test_usage_that_could_be_misread_is_refused_with_the_cause(stated, usage, says):
    with pytest.raises(Invalid, match=says):
        read_usage(stated, usage)


def mutated(value):
    """The sample with any of its parts replaced by any JSON value."""
    junk = st.sampled_from([None, True, -1, 0, 7, 10**10, 2**70, Decimal("0.5"), "x", "", [], [1], [{}], {}, {"a": 1}])
    if isinstance(value, dict):
        kept = st.fixed_dictionaries({name: mutated(inner) for name, inner in value.items()})
    elif isinstance(value, list):
        kept = st.tuples(*map(mutated, value)).map(list)
    else:
        kept = st.just(value)
    return st.integers(0, 5).flatmap(lambda roll: junk if roll == 5 else kept)


@settings(max_examples=500)
@given(st.data())
def test_any_usage_gives_positive_counters_or_a_refusal(data):
    usage_format, sample, _ = data.draw(st.sampled_from(list(INSIDE_THE_TOTALS.values())))
    chunks = sample if isinstance(sample, list) else [sample]
    usage = [chunk for chunk in (data.draw(mutated(chunk)) for chunk in chunks) if isinstance(chunk, dict)]
    untouched = copy.deepcopy(usage)
    try:
        counters, _ = read_usage(usage_format, usage)
    except Invalid as refusal:
        assert refusal.param == "usage"
    else:
        assert all(name in COUNTERS and type(n) is int and n > 0 for name, n in (counters or {}).items())
    assert usage == untouched


@given(st.lists(st.integers(0, 1000), min_size=7, max_size=7))
def test_details_never_change_what_the_totals_come_to(counts):
    prompt, completion, read, write, audio, image, reasoning = counts
    usage = {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": write, "audio_tokens": audio},
        "completion_tokens_details": {"image_tokens": image, "reasoning_tokens": reasoning},
    }
    counters, adjusted = read_usage("openai", usage)
    assert [sum(counters.get(name, 0) for name in side) for side in (INPUT, OUTPUT)] == [prompt, completion]
    assert adjusted == (read + write + audio > prompt or image + reasoning > completion)
