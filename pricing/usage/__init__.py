"""All that a gateway states about a call, checked and put in common terms."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

import msgspec

from common.errors import Invalid
from common.limits import MAX_ID_LENGTH
from pricing.options import ABSENT, MAX_OPTION_LENGTH, Options, normal_value, normalise
from pricing.units import NOT_TOKENS, TOKENS, Counters, is_unit, unit_of, unknown_unit
from pricing.usage.fields import Fields, entries, quantity
from pricing.usage.formats import RawUsage, UsageFormat, read_turns, turns_of
from pricing.usage.unread import unread_fields

__all__ = ["MAX_UNITS", "Usage", "UsageFormat", "read_call", "read_units", "read_usage"]

MAX_UNITS = 32
MAX_REMEMBERED_VALUES = 256
_TOKENS = frozenset(TOKENS)
_OPTION_FIELDS = {
    "service_tier": "service_tier",
    "serviceTier": "service_tier",
    "trafficType": "service_tier",
    "traffic_type": "service_tier",
    "speed": "speed",
    "inference_geo": "inference_geo",
}


class Usage(msgspec.Struct, gc=False):
    """What a call used. For a stored call, its `counters` and `options` are enough."""

    counters: Counters | None  # from the usage object, if one was sent
    adjusted: bool = False
    web_searches: int | None = None
    calls: int | None = None
    input_chars: int | None = None
    output_chars: int | None = None
    estimated: bool = False  # the gateway counted some of it itself
    units: Counters = {}  # each wins over the same counter, even at zero
    options: Options = {}
    unread: list[str] = []
    lacks_tokens: bool = False  # the usage object counts only other things, such as seconds


def read_call(
    usage_format: str | None,
    usage: RawUsage,
    *,
    web_searches: int | None = None,
    calls: int | None = None,
    input_chars: int | None = None,
    output_chars: int | None = None,
    estimated: bool = False,
    units: Mapping[str, Decimal | int] | None = None,
    options: Mapping[str, str] | None = None,
) -> Usage:
    """Raises Invalid, with the field at fault."""
    stated_units = read_units(units) if units else {}
    all_options = normalise(options) if options else {}
    counters, adjusted, unread, lacks_tokens = None, False, [], False
    if turns := turns_of(usage):
        usage_format = usage_format or "openai"
        searches = stated_units.get("web_search") if web_searches is None else web_searches
        is_measured = not NOT_TOKENS.isdisjoint(stated_units)
        counters, adjusted = read_turns(usage_format, turns, searches, is_measured)
        unread = unread_fields(usage_format, turns)
        if _TOKENS.isdisjoint(counters):
            lacks_tokens = not NOT_TOKENS.isdisjoint(counters) or (is_measured and bool(unread))
        _add_served_options(all_options, turns[-1])
    return Usage(
        counters,
        adjusted,
        web_searches,
        calls,
        input_chars,
        output_chars,
        estimated,
        stated_units,
        all_options,
        unread,
        lacks_tokens,
    )


def read_usage(usage_format: str, usage: RawUsage) -> tuple[Counters | None, bool]:
    """The counters alone (None if no usage was sent), and whether the report had to be adjusted."""
    turns = turns_of(usage)
    return read_turns(usage_format, turns) if turns else (None, False)


def read_units(stated: Mapping[str, Decimal | int] | None) -> Counters:
    if not stated:
        return {}
    if len(stated) > MAX_UNITS:
        raise Invalid(f"A call can state at most {MAX_UNITS} units.", "units")
    units = {}
    for name, amount in stated.items():
        param = f"units.{name[:MAX_ID_LENGTH]}"
        if not is_unit(name):
            raise unknown_unit(name, param)
        units[name] = quantity(amount, unit_of(name).decimals, param, param)
    return units


def _add_served_options(options: Options, usage: Fields) -> None:
    """Usage says what was served, so it wins over what was asked for."""
    served: Options = {}
    for field, text in usage.items():
        if type(text) is str and field in _OPTION_FIELDS:
            name = _OPTION_FIELDS[field]
            value = _served_value(name, text[:MAX_OPTION_LENGTH])
            if value is not None and not served.get(name):
                served[name] = value
    if cache_type := _cache_type(usage):
        served["cache_type"] = cache_type
    for name, value in served.items():
        if value == ABSENT:
            options.pop(name, None)
        else:
            options[name] = value


def _cache_type(usage: Fields) -> str | None:
    details = usage.get("prompt_tokens_details")
    text = details.get("cache_type") if type(details) is dict else None
    if type(text) is str:
        return _served_value("cache_type", text[:MAX_OPTION_LENGTH])
    if "x_details" in usage:  # where Qwen's Responses API has it
        return next(filter(None, map(_cache_type, entries(usage, "x_details"))), None)
    return None


@lru_cache(maxsize=MAX_REMEMBERED_VALUES)
def _served_value(name: str, text: str) -> str | None:
    """None where the provider does not say. The call was served, so odd text is tidied and never refused."""
    value = "".join(filter(str.isprintable, text)).strip().lower()
    if not value or value.endswith("unspecified"):
        return None
    return normal_value(name, value.removeprefix("on_demand_"))
