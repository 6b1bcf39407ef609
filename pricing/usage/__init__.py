"""From a provider's usage object, or a stream of them, to counters."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from common.errors import Invalid
from pricing.units import COUNTERS, Counters
from pricing.usage import providers
from pricing.usage.fields import Fields
from pricing.usage.totals import Totals

UsageFormat = Literal["openai", "responses", "anthropic", "gemini", "bedrock", "counters"]


class _Format(NamedTuple):
    read: Callable[[Fields], list[Totals]]
    own_counts: list[str] | tuple[str, ...]
    foreign_keys: tuple[str, ...] = ()

    def fits(self, usage: Fields) -> bool:
        has_own = not usage.keys().isdisjoint(self.own_counts)
        return has_own and all(usage.get(key) is None for key in self.foreign_keys)

    def counts_something(self, usage: Fields) -> bool:
        return any(map(usage.get, self.own_counts)) and (not self.foreign_keys or self.fits(usage))


_GEMINI_COUNTS = ("prompt", "candidates", "response", "thoughts", "cached_content", "tool_use_prompt", "total")
_FORMATS = {
    "openai": _Format(providers.openai, ("prompt_tokens", "completion_tokens")),
    "responses": _Format(
        providers.responses,
        ("input_tokens", "output_tokens"),
        ("cache_read_input_tokens", "cache_creation_input_tokens"),
    ),
    "anthropic": _Format(
        providers.anthropic, ("input_tokens", "output_tokens"), ("input_tokens_details", "input_token_details")
    ),
    "gemini": _Format(
        providers.gemini,
        [name[0] + name.title().replace("_", "")[1:] + "TokenCount" for name in _GEMINI_COUNTS]
        + [f"{name}_token_count" for name in _GEMINI_COUNTS],
    ),
    "bedrock": _Format(
        providers.bedrock, ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    ),
    "counters": _Format(providers.counters, COUNTERS),
}


def read_usage(usage_format: str, usage: Fields | list[Fields | None] | None) -> tuple[Counters | None, bool]:
    """The counters (None if no usage was sent), and whether the report had to be adjusted."""
    if isinstance(usage, list):
        usage = _last_totals(usage)
    if not usage:
        return None, False
    stated = _FORMATS[usage_format]
    if not stated.counts_something(usage):
        _refuse_if_foreign(usage_format, usage)
    first, *others = stated.read(usage)
    counters, adjusted = first.split()
    if not others:
        return counters, adjusted
    summed = Counter(counters)
    for totals in others:
        counters, also_adjusted = totals.split()
        summed.update(counters)
        adjusted |= also_adjusted
    return dict(summed), adjusted


def _refuse_if_foreign(usage_format: str, usage: Fields) -> None:
    """All-zero usage is real, but not when the counts are there under another format's names."""
    likely = [name for name, other in _FORMATS.items() if other.counts_something(usage)]
    if likely or not _FORMATS[usage_format].fits(usage):
        likely = likely or [name for name, other in _FORMATS.items() if other.fits(usage)]
        if not likely and not any(usage.values()):
            return
        looks_like = " or ".join(f"`{name}`" for name in likely) or "no known format"
        raise Invalid(f"`usage_format` is `{usage_format}`, but this usage looks like {looks_like}.", "usage")


def _last_totals(stream: list[Any]) -> Fields:
    """A stream's chunks are running totals: a later field replaces the earlier one unless it is null or zero."""
    merged: Fields = {}
    for chunk in filter(None, stream):
        _merge(merged, chunk)
    return merged


def _merge(merged: Fields, chunk: Fields) -> None:
    for name, value in chunk.items():
        if type(value) is dict and value:
            if type(merged.get(name)) is not dict:
                merged[name] = {}
            _merge(merged[name], value)
        elif value or merged.get(name) is None:
            merged[name] = {} if value == {} else value  # later chunks are merged into it, so never the caller's own
