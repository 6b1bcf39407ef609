"""From a provider's usage object, or a stream of them, to counters."""

import difflib
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Literal

import msgspec

from common.errors import Invalid
from pricing.units import COUNTERS, TOKENS, Counters, Quantity, is_unit, unit_of
from pricing.usage import providers
from pricing.usage.fields import Fields, quantity, spellings
from pricing.usage.reported import Reported

UsageFormat = Literal["openai", "responses", "anthropic", "gemini", "bedrock", "counters"]
RawUsage = Fields | list[Fields | None] | None

MAX_COUNTER_KEYS = 64
# Fields that give a unit other than tokens, in any format.
MEASURES = {
    "seconds": "seconds",
    "characters": "characters",
    "generated_images": "images",
    "image_count": "images",
    "pages_processed": "pages",
}
_MEASURE_FIELDS = frozenset(MEASURES)
_A_NUMBER = re.compile(r"[0-9]{1,11}(\.[0-9]{1,20})?")
_A_COUNT_OF_TOKENS = re.compile(r"(?!total).*(tokens|token_?count)|input|output", re.IGNORECASE)


class _Format(msgspec.Struct, frozen=True):
    own_counts: Sequence[str]
    foreign_keys: tuple[str, ...] = ()
    total: str | None = None  # shared with other formats, so it counts only where none of theirs do

    def fits(self, usage: Fields) -> bool:
        has_own = not usage.keys().isdisjoint(self.own_counts)
        return has_own and all(usage.get(key) is None for key in self.foreign_keys)

    def counts_something(self, usage: Fields) -> bool:
        for name in self.own_counts:
            if usage.get(name):
                return not self.foreign_keys or self.fits(usage)
        return False


_GEMINI_PARTS = ("prompt", "candidates", "response", "thoughts", "cached_content", "tool_use_prompt", "total")
GEMINI_COUNTS = [name for part in _GEMINI_PARTS for name in spellings(f"{part}_token_count")]
_FORMATS = {
    "openai": _Format(("prompt_tokens", "completion_tokens"), total="total_tokens"),
    "responses": _Format(
        ("input_tokens", "output_tokens"), ("cache_read_input_tokens", "cache_creation_input_tokens"), "total_tokens"
    ),
    "anthropic": _Format(("input_tokens", "output_tokens"), ("input_tokens_details", "input_token_details")),
    "gemini": _Format(GEMINI_COUNTS),
    "bedrock": _Format(("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")),
    "counters": _Format((*TOKENS, "web_search", "per_call")),
}
_READERS: dict[str, Callable[[Fields], list[Reported]]] = {
    "openai": providers.openai,
    "responses": providers.responses,
    "anthropic": providers.anthropic,
    "gemini": providers.gemini,
    "bedrock": providers.bedrock,
}


def turns_of(usage: RawUsage) -> list[Fields]:
    """The usage objects whose counts add up. A stream has one; a Realtime session has one for each response."""
    if not isinstance(usage, list):
        return [usage] if usage else []
    chunks = [chunk for chunk in usage if chunk]
    if any(chunk.get("input_token_details") is not None for chunk in chunks):
        return chunks
    merged: Fields = {}
    for chunk in chunks:
        _merge(merged, chunk)
    return [merged] if merged else []


def read_turns(
    usage_format: str, turns: list[Fields], searches: Quantity | None = None, is_measured: bool = False
) -> tuple[Counters, bool]:
    """The counters, and whether a report had to be adjusted.

    `searches` is the gateway's own count. Where it `is_measured` by the gateway, a call needs no usage that is known.
    """
    counters: Counters = {}
    adjusted = False
    for usage in turns:
        if not _FORMATS[usage_format].counts_something(usage):
            _refuse_if_foreign(usage_format, usage, is_measured)
        if usage_format == "counters":
            counters = _sum(counters, _already_split(usage))
            continue
        reports = _READERS[usage_format](usage)
        for report in reports:
            if report.is_fetched and (reports[0].web_search if searches is None else searches):
                continue  # Google does not bill what a search fetched
            split, was_adjusted = report.split()
            counters = _sum(counters, split) if counters else split
            adjusted |= was_adjusted
        if not _MEASURE_FIELDS.isdisjoint(usage):
            counters = _sum(counters, _measures(usage))
    return counters, adjusted


def _sum(counters: Counters, more: Counters) -> Counters:
    return counters | {name: counters.get(name, 0) + amount for name, amount in more.items()}


def _measures(usage: Fields) -> Counters:
    measures: Counters = {}
    for field, name in MEASURES.items():
        stated = usage.get(field)
        if type(stated) is str and _A_NUMBER.fullmatch(stated):
            stated = Decimal(stated)  # as video APIs write their seconds
        if stated:
            measures.setdefault(name, quantity(stated, unit_of(name).decimals, field, "usage"))
    return measures


def _already_split(usage: Fields) -> Counters:
    if len(usage) > MAX_COUNTER_KEYS:
        raise Invalid(f"Usage in the `counters` format can have at most {MAX_COUNTER_KEYS} keys.", "usage")
    tools = []
    for name in [name for name in usage if name not in COUNTERS and name not in MEASURES]:
        if is_unit(name):
            tools.append(name)
        elif usage[name]:
            _refuse_if_meant_as_a_counter(name)
    counters = _measures(usage)
    for name in (*COUNTERS, *tools):
        if usage.get(name) is None or name in MEASURES:
            continue
        if amount := quantity(usage[name], unit_of(name).decimals, name, "usage"):
            counters[name] = amount
    return counters


def _refuse_if_meant_as_a_counter(name: str) -> None:
    """Other keys are ignored, but a misspelt counter or another format's count would be served free."""
    likeness = 0 if _A_COUNT_OF_TOKENS.fullmatch(name[:40]) else 0.72
    if meant := difflib.get_close_matches(name[:40], COUNTERS, 1, likeness):
        raise Invalid(f"`{name}` is not a counter. Did you mean `{meant[0]}`?", "usage")


def _refuse_if_foreign(usage_format: str, usage: Fields, is_measured: bool) -> None:
    """All-zero usage is real, but not when the counts are there under another format's names."""
    likely = [name for name, other in _FORMATS.items() if other.counts_something(usage)]
    if not likely:
        if _FORMATS[usage_format].fits(usage) or _has_other_counts(usage_format, usage):
            return
        likely = [name for name, other in _FORMATS.items() if other.fits(usage)]
        if not likely and (is_measured or not any(usage.values())):
            return
    looks_like = " or ".join(f"`{name}`" for name in likely) or "no known format"
    raise Invalid(f"`usage_format` is `{usage_format}`, but this usage looks like {looks_like}.", "usage")


def _has_other_counts(usage_format: str, usage: Fields) -> bool:
    """A bare total, or units that are not tokens."""
    total = _FORMATS[usage_format].total
    if (total and usage.get(total)) or not _MEASURE_FIELDS.isdisjoint(usage):
        return True
    return usage_format == "counters" and any(map(is_unit, usage))


def _merge(merged: Fields, chunk: Fields) -> None:
    """A stream's chunks are running totals: a later field replaces the earlier one unless it is null or zero."""
    for name, value in chunk.items():
        if type(value) is dict and value:
            if type(merged.get(name)) is not dict:
                merged[name] = {}
            _merge(merged[name], value)
        elif value or merged.get(name) is None:
            merged[name] = {} if value == {} else value  # later chunks are merged into it, so never the caller's own
