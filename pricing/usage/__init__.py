"""All that a gateway states about a call, checked and put in common terms."""

from collections.abc import Mapping
from decimal import Decimal

import msgspec

from common.errors import Invalid
from common.limits import MAX_ID_LENGTH
from pricing.options import ABSENT, MAX_OPTION_LENGTH, Options, normal_value, normalise
from pricing.units import TOKENS, Counters, is_unit, unit_of, unknown_unit
from pricing.usage.fields import Fields, quantity
from pricing.usage.formats import MEASURES, RawUsage, UsageFormat, read_turns, turns_of
from pricing.usage.unread import unread_fields

__all__ = ["MAX_UNITS", "Usage", "UsageFormat", "read_call", "read_units", "read_usage"]

MAX_UNITS = 32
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
    stated_units, all_options = read_units(units), normalise(options)
    call = Usage(None, False, web_searches, calls, input_chars, output_chars, estimated, stated_units, all_options)
    if turns := turns_of(usage):
        usage_format = usage_format or "openai"
        searches = stated_units.get("web_search") if web_searches is None else web_searches
        counters, call.adjusted = read_turns(usage_format, turns, searches)
        call.counters = counters
        call.lacks_tokens = _TOKENS.isdisjoint(counters) and any(name in counters for name in MEASURES.values())
        call.unread = unread_fields(usage_format, turns)
        _add_served_options(all_options, turns[-1])
    return call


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
    if not usage.keys().isdisjoint(_OPTION_FIELDS):
        for field, name in _OPTION_FIELDS.items():
            if not served.get(name) and (value := _served_value(name, usage.get(field))) is not None:
                served[name] = value
    details = usage.get("prompt_tokens_details")
    if type(details) is dict and (cache_type := _served_value("cache_type", details.get("cache_type"))):
        served["cache_type"] = cache_type
    for name, value in served.items():
        if value == ABSENT:
            options.pop(name, None)
        else:
            options[name] = value


def _served_value(name: str, text: object) -> str | None:
    """None where the provider does not say. The call was served, so odd text is tidied and never refused."""
    if type(text) is not str:
        return None
    value = "".join(filter(str.isprintable, text[:MAX_OPTION_LENGTH])).strip().lower()
    if not value or value.endswith("unspecified"):
        return None
    return normal_value(name, value.removeprefix("on_demand_"))
