"""A model's price definition: its shape, and what makes one wrong."""

import difflib
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import combinations
from typing import Annotated, Any, Literal

import msgspec
from django.utils.translation import gettext as _
from msgspec import Meta

from common import json
from common.decimals import EXACT
from common.errors import Invalid
from common.limits import MAX_COUNT, MAX_ID_LENGTH, MAX_YUAN
from common.models import FACTOR_DECIMALS, MAX_FACTOR
from ledger.money import plain
from pricing.units import COUNTERS, TOKENS

MAX_RULES = 50
PRICE_DECIMALS = 18
SECONDS_A_DAY = 24 * 3600
EVERY_DAY = (1, 2, 3, 4, 5, 6, 7)

Prices = dict[str, Decimal | None]
Length = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Weekdays = Annotated[list[Annotated[int, Meta(ge=1, le=7)]], Meta(min_length=1, max_length=7)]


class _Part(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class LengthRule(_Part, kw_only=True):
    prices: Prices = {}
    context_window: Length | None = None
    max_output_tokens: Length | None = None


class Tier(LengthRule, kw_only=True):
    """Reprices a whole call whose lengths lie within every bound: min <= n < max."""

    min_input: Length | None = None
    max_input: Length | None = None
    min_output: Length | None = None
    max_output: Length | None = None
    min_total: Length | None = None
    max_total: Length | None = None

    def holds(self, input_length: int, output_length: int) -> bool:
        total = input_length + output_length
        return (
            (self.min_input or 0) <= input_length
            and (self.max_input is None or input_length < self.max_input)
            and (self.min_output or 0) <= output_length
            and (self.max_output is None or output_length < self.max_output)
            and (self.min_total or 0) <= total
            and (self.max_total is None or total < self.max_total)
        )


class Segment(LengthRule, kw_only=True):
    """Reprices the input past its first `above` tokens, and all output of a call that gets that far."""

    above: Length


class Window(_Part, kw_only=True):
    """From `start` up to `end` on the site's clock, as HH:MM. It may pass midnight; equal ends mean all day."""

    start: str
    end: str
    days: Weekdays | None = None

    def spans(self) -> Iterator[range]:
        """The seconds that the window covers, counted from the start of Monday."""
        start, end = _second_of_day(self.start), _second_of_day(self.end)
        for day in set(self.days or EVERY_DAY):
            midnight = (day - 1) * SECONDS_A_DAY
            if start < end:
                yield range(midnight + start, midnight + end)
            else:
                yield range(midnight, midnight + end)
                yield range(midnight + start, midnight + SECONDS_A_DAY)


class TimePrices(Window, kw_only=True):
    prices: Prices


class TimeMultipliers(Window, kw_only=True):
    input: Decimal | None = None
    output: Decimal | None = None
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None


class Definition(_Part, kw_only=True):
    """Token prices are for a million tokens; `web_search` and `per_call` are for one."""

    prices: Prices
    currency: Literal["CNY", "USD"] = "CNY"
    group: json.IdOrBlank = ""
    multiplier: Decimal | None = None
    chars_per_token: Decimal = Decimal(4)
    context_window: Length | None = None
    max_output_tokens: Length | None = None
    tiers: Annotated[list[Tier], Meta(max_length=MAX_RULES)] = []
    segments: Annotated[list[Segment], Meta(max_length=MAX_RULES)] = []
    time_prices: Annotated[list[TimePrices], Meta(max_length=MAX_RULES)] = []
    time_multipliers: Annotated[list[TimeMultipliers], Meta(max_length=MAX_RULES)] = []

    @property
    def is_per_call(self) -> bool:
        return "per_call" in self.prices


def second_of_week(local: datetime) -> int:
    return local.weekday() * SECONDS_A_DAY + local.hour * 3600 + local.minute * 60 + local.second


def parse_definition(fields: dict[str, Any]) -> Definition:
    """Check a definition, or raise Invalid with the field at fault. A null field is an unset one."""
    try:
        definition = msgspec.convert({k: v for k, v in fields.items() if v is not None}, Definition)
    except msgspec.ValidationError as error:
        raise _naming_the_price(json.explain(error), fields) from None
    _check_prices(definition)
    _check_length_rules(definition)
    _check_windows(definition.time_prices, "time_prices")
    _check_windows(definition.time_multipliers, "time_multipliers")
    _check_factors(definition)
    definition.segments.sort(key=lambda segment: segment.above)
    return definition


def as_json(definition: Definition) -> dict[str, Any]:
    """The stored form: numbers as plain text, and defaults left out."""
    return _plain_numbers(msgspec.to_builtins(definition, builtin_types=[Decimal]))


def _naming_the_price(refusal: Invalid, fields: Any) -> Invalid:
    """msgspec reports a bad value in a mapping as `prices[...]`, without its key."""
    where, is_in_mapping, _rest = (refusal.param or "").partition("[...]")
    for step in re.findall(r"\w+", where) if is_in_mapping else ():
        fields = fields[int(step) if step.isdigit() else step]
    for counter, price in fields.items() if is_in_mapping else ():
        try:
            msgspec.convert(price, Decimal | None)
        except msgspec.ValidationError:
            return Invalid(refusal.message, f"{where}.{counter[:MAX_ID_LENGTH]}")
    return refusal


def _plain_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain_numbers(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_plain_numbers(inner) for inner in value]
    return plain(value) if isinstance(value, Decimal) else value


def _check_prices(definition: Definition) -> None:
    is_per_call = definition.prices.get("per_call") is not None
    owners: dict[str, Definition | LengthRule | TimePrices] = {"prices": definition}
    for name in ("tiers", "segments", "time_prices"):
        owners |= {f"{name}[{index}].prices": rule for index, rule in enumerate(getattr(definition, name))}
    for where, owner in owners.items():
        for counter, price in list(owner.prices.items()):
            param = f"{where}.{counter[:MAX_ID_LENGTH]}"
            if counter not in COUNTERS:
                nearest = difflib.get_close_matches(counter[:MAX_ID_LENGTH], COUNTERS, 1, cutoff=0)[0]
                raise Invalid(_("No counter has this name. Did you mean %s?") % nearest, param)
            if price is None:
                del owner.prices[counter]
                continue
            owner.prices[counter] = _number(price, MAX_YUAN, PRICE_DECIMALS, param)
            if isinstance(owner, TimePrices) and counter not in TOKENS:
                raise Invalid(_("A time window can set token prices only."), param)
            if counter in TOKENS if is_per_call else counter == "per_call":
                raise Invalid(_("A model has token prices or a per-call price, not both."), param)
    for counter in () if is_per_call else ("input_text", "output_text"):
        if counter not in definition.prices:
            raise Invalid(_("This price is required, unless the model is priced per call."), f"prices.{counter}")


def _check_length_rules(definition: Definition) -> None:
    if definition.tiers and definition.segments:
        raise Invalid(_("A model has tiers or segments, not both."), "segments")
    if len({segment.above for segment in definition.segments}) < len(definition.segments):
        raise Invalid(_("Two segments start at the same length."), "segments")
    for index, tier in enumerate(definition.tiers):
        for length in ("input", "output", "total"):
            least, most = getattr(tier, f"min_{length}") or 0, getattr(tier, f"max_{length}")
            if most is not None and most <= least:
                raise Invalid(_("The upper bound must be above the lower one."), f"tiers[{index}].max_{length}")


def _check_windows(windows: Sequence[Window], name: str) -> None:
    for index, window in enumerate(windows):
        for end in ("start", "end"):
            try:
                _second_of_day(getattr(window, end))
            except ValueError:
                raise Invalid(_("Give a time of day as HH:MM."), f"{name}[{index}].{end}") from None
    for (first, ours), (second, theirs) in combinations(enumerate([list(each.spans()) for each in windows]), 2):
        if any(max(a.start, b.start) < min(a.stop, b.stop) for a in ours for b in theirs):
            numbers = {"first": first + 1, "second": second + 1}
            raise Invalid(_("Windows %(first)d and %(second)d overlap.") % numbers, f"{name}[{second}]")


def _check_factors(definition: Definition) -> None:
    factors: list[tuple[Any, str, str]] = [(definition, "", "multiplier"), (definition, "", "chars_per_token")]
    for index, window in enumerate(definition.time_multipliers):
        factors += [
            (window, f"time_multipliers[{index}].", lane) for lane in ("input", "output", "cache_read", "cache_write")
        ]
    for owner, where, name in factors:
        if getattr(owner, name) is not None:
            setattr(owner, name, _number(getattr(owner, name), MAX_FACTOR, FACTOR_DECIMALS, where + name))
    if definition.chars_per_token < Decimal("0.01"):
        raise Invalid(_("A token must be at least 0.01 characters."), "chars_per_token")


def _number(value: Decimal, most: int, decimals: int, param: str) -> Decimal:
    if not value.is_finite() or not 0 <= value <= most:
        raise Invalid(_("This must be a number from 0 to %s: it cannot be negative.") % f"{most:,}", param)
    value = EXACT.normalize(value).copy_abs()
    if int(value.as_tuple().exponent) < -decimals:
        raise Invalid(_("This can have at most %d decimals.") % decimals, param)
    return value


def _second_of_day(text: str) -> int:
    if text in ("24:00", "24:00:00"):
        return 0
    clock = datetime.strptime(text, "%H:%M:%S" if text.count(":") == 2 else "%H:%M")  # noqa: DTZ007
    return clock.hour * 3600 + clock.minute * 60 + clock.second
