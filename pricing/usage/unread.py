"""Finding counts in a usage object that no reader uses. Each may be something that the vendor charges for."""

import re
from decimal import Decimal
from typing import Any

from pricing.units import COUNTERS, is_unit
from pricing.usage.fields import Fields, spellings
from pricing.usage.formats import GEMINI_COUNTS, MEASURES
from pricing.usage.providers import FLAT_WRITE, RELAYED_WRITES, TOP_LEVEL_READ, WRITE_BUCKETS

MAX_UNREAD_FIELDS = 10
MAX_PATH_LENGTH = 100

# For each field that is read or harmless: the same for the fields inside it, or WHOLE if all of it is.
Shape = dict[str, Any]
WHOLE = True

_NOT_A_COUNT = re.compile(
    r"cost|price|latency|timing|per_?sec|ratio$|percent|quota|balance|version$|time$|timestamps?$|^created$|ttft"
    r"|^time_|(^|_)(id|ms|at|index|seed|rate|usd|width|height|fps|bytes)$|(total|load|eval)_duration",
    re.IGNORECASE,
)
_MAY_BE_A_FRACTION = re.compile(r"second|minute|duration|token|unit|count", re.IGNORECASE)
_UNSAFE = re.compile(r"[^\w.-]")


def _shape(*fields: str, **objects: Shape) -> Shape:
    return dict.fromkeys(fields, WHOLE) | objects


_MEDIA = ("text_tokens", "audio_tokens", "image_tokens")
_BUCKETS = _shape(
    *(f"ephemeral_{lifetime}_input_tokens" for lifetime in ("5m", "30m", "1h", "12h")),
    "ttl_30m_tokens",
    "ttl_12h_tokens",
    "cache_creation_input_tokens",
)
_INPUTS = _shape(
    *_MEDIA,
    *FLAT_WRITE,
    "video_tokens",
    "cached_tokens",
    "web_search_requests",
    "provisioned_tokens",
    cached_tokens_details=_shape(*_MEDIA, "video_tokens"),
    **dict.fromkeys(WRITE_BUCKETS, _BUCKETS),
)
_OUTPUTS = _shape(
    *_MEDIA, "reasoning_tokens", "accepted_prediction_tokens", "rejected_prediction_tokens", "provisioned_tokens"
)
_SERVER_TOOLS = _shape("web_search_requests", "web_fetch_requests", "tool_calls_requested", "tool_calls_executed")
_TURN = ("input_tokens", "output_tokens", "total_tokens")
_ANTHROPIC_TURN = _shape(
    *_TURN,
    *RELAYED_WRITES,
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    cache_creation=_BUCKETS,
    output_tokens_details=_shape("thinking_tokens"),
)
_PLAIN_DETAILS = _shape(input_tokens_details=_shape("text_tokens"))
_GEMINI_DETAILS = ("prompt_tokens", "prompt_token", "cache_tokens", "candidates_tokens", "response_tokens")

_SHAPES: dict[str, Shape] = {
    "openai": _shape(
        "prompt_tokens",
        "completion_tokens",
        *_TURN,
        "input_tokens_details",
        *TOP_LEVEL_READ,
        *RELAYED_WRITES,
        "prompt_cache_miss_tokens",
        "cache_creation_input_tokens",
        "reasoning_tokens",
        "citation_tokens",
        "num_search_queries",
        "num_sources_used",
        "total_characters",
        prompt_tokens_details=_INPUTS | _shape("tool_use_tokens"),
        completion_tokens_details=_OUTPUTS,
        cache_creation=_BUCKETS,
        server_tool_use=_SERVER_TOOLS,
        server_tool_use_details=_SERVER_TOOLS,
    ),
    "responses": _shape(
        *_TURN,
        *_MEDIA,
        "video_tokens",
        "prompt_tokens",
        "completion_tokens",
        "context_details",
        "num_sources_used",
        "num_server_side_tools_used",
        "tool_usage_details",
        "x_details",
        input_tokens_details=_INPUTS,
        input_token_details=_INPUTS,
        prompt_tokens_details=_INPUTS,
        output_tokens_details=_OUTPUTS,
        output_token_details=_OUTPUTS,
        server_tool_use=_SERVER_TOOLS,
        server_tool_use_details=_SERVER_TOOLS,
        server_side_tool_usage_details=_shape("web_search_calls"),
        x_tools=_shape("web_search"),
        tool_usage=_shape(
            "web_search", image_gen=_shape(*_TURN, "output_tokens_details", input_tokens_details=_INPUTS)
        ),
    ),
    "anthropic": _ANTHROPIC_TURN
    | _shape(iterations=_ANTHROPIC_TURN, server_tool_use=_SERVER_TOOLS, server_tool_use_details=_SERVER_TOOLS),
    "gemini": _shape(
        *GEMINI_COUNTS,
        *(name for part in _GEMINI_DETAILS for name in spellings(f"{part}_details")),
        *spellings("tool_use_prompt_tokens_details"),
    ),
    "bedrock": _shape(
        "inputTokens",
        "outputTokens",
        "totalTokens",
        "cacheReadInputTokens",
        "cacheReadInputTokenCount",
        "cacheWriteInputTokens",
        "cacheWriteInputTokenCount",
        "cacheDetails",
    ),
    "counters": _shape(*COUNTERS, "total_tokens", "total"),
}
for _each in _SHAPES.values():
    _each.update(_shape(*MEASURES, "service_tier"))

# Relays repeat counts under the other API's names. Each is harmless only beside the one that is read.
_REPEATED = {
    "openai": {
        "input_tokens": "prompt_tokens",
        "output_tokens": "completion_tokens",
        "input_tokens_details": "prompt_tokens_details",
    },
    "responses": {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"},
}
# A total is harmless only if its parts make it up. In Chat Completions, the reader bills the surplus.
_TOTALS = {
    "responses": (("total_tokens",), ("input_tokens", "output_tokens")),
    "gemini": (
        spellings("total_token_count"),
        tuple(
            name
            for part in ("prompt", "tool_use_prompt", "candidates", "response", "thoughts")
            for name in spellings(f"{part}_token_count")
        ),
    ),
    "bedrock": (("totalTokens",), ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")),
}


def unread_fields(usage_format: str, turns: list[Fields]) -> list[str]:
    """Their paths, such as `prompt_tokens_details.hologram_tokens`, sorted."""
    found: set[str] = set()
    for usage in turns:
        if usage_format == "counters":
            usage = {name: value for name, value in usage.items() if not is_unit(name)}
        _look(usage, _SHAPES[usage_format], (), found)
        for name, original in _REPEATED.get(usage_format, {}).items():
            if name in usage and not usage.get(original):
                _look({name: usage[name]}, _PLAIN_DETAILS, (), found)
        if usage_format in _TOTALS:
            found.update(_totals_with_a_surplus(usage, *_TOTALS[usage_format]))
    return sorted(found) if found else []


def _totals_with_a_surplus(usage: Fields, totals: tuple[str, ...], parts: tuple[str, ...]) -> list[str]:
    """A total that has no parts at all is read as input."""
    accounted = sum(usage[name] for name in parts if type(usage.get(name)) is int)
    return [name for name in totals if type(usage.get(name)) is int and usage[name] > accounted > 0]


def _look(fields: Fields, shape: Shape, path: tuple[str, ...], found: set[str]) -> None:
    for name, value in fields.items():
        inner = shape.get(name)
        if inner is WHOLE or not value:
            continue
        if inner is None and (len(found) >= MAX_UNREAD_FIELDS or _NOT_A_COUNT.search(name[:MAX_PATH_LENGTH])):
            continue
        if type(value) is dict:
            _look(value, inner or {}, (*path, name), found)
        elif type(value) is list:
            for entry in value:
                if type(entry) is dict:
                    _look(entry, inner or {}, (*path, name), found)
        elif _looks_like_a_count(name[:MAX_PATH_LENGTH], value):
            found.add(_as_text((*path, name)))


def _as_text(path: tuple[str, ...]) -> str:
    text = ".".join(name[:MAX_PATH_LENGTH] for name in path)
    return _UNSAFE.sub("_", text[:MAX_PATH_LENGTH]) or "_"


def _looks_like_a_count(name: str, value: Any) -> bool:
    if type(value) is int:
        return value > 0
    if type(value) is str:
        return name.lower().endswith(("tokens", "count")) and value.isdecimal() and value.strip("0") != ""
    return type(value) in (float, Decimal) and value > 0 and _MAY_BE_A_FRACTION.search(name) is not None
