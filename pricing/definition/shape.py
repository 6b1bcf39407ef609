"""The shape of a price definition."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from common import json
from common.limits import MAX_COUNT
from ledger.money import plain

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


class Variant(_Part, kw_only=True):
    """Applies to a call that has, for each option in `when`, one of its values, and whose lengths are in bounds."""

    when: dict[str, str | list[str]] = {}
    prices: Prices = {}
    factor: Decimal | None = None
    min_input: Length | None = None
    max_input: Length | None = None
    min_output: Length | None = None
    max_output: Length | None = None
    min_total: Length | None = None
    max_total: Length | None = None

    @property
    def changes_price(self) -> bool:
        return bool(self.prices) or self.factor not in (None, 1)


class Segment(LengthRule, kw_only=True):
    """Reprices the input past its first `above` tokens, and all output of a call that gets that far."""

    above: Length


class Window(_Part, kw_only=True):
    """From `start` up to `end` on the site's clock, as HH:MM. It may pass midnight; equal ends mean all day."""

    start: str
    end: str
    days: Weekdays | None = None
    except_holidays: bool = False

    def spans(self) -> Iterator[range]:
        """The seconds that the window covers, counted from the start of Monday."""
        start, end = second_of_day(self.start), second_of_day(self.end)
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
    """A price is for a million tokens or characters, or for one of any other unit."""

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
    variants: Annotated[list[Variant], Meta(max_length=MAX_RULES)] = []

    @property
    def prices_tokens(self) -> bool:
        return "input_text" in self.prices

    def price_lists(self) -> dict[str, Prices]:
        """The base prices and every rule's, each under its path in the definition."""
        lists = {"prices": self.prices}
        for part in ("tiers", "segments", "time_prices", "variants"):
            for index, rule in enumerate(getattr(self, part)):
                lists[f"{part}[{index}].prices"] = rule.prices
        return lists


def second_of_week(local: datetime) -> int:
    return local.weekday() * SECONDS_A_DAY + local.hour * 3600 + local.minute * 60 + local.second


def as_json(definition: Definition) -> dict[str, Any]:
    """The stored form: numbers as plain text, and defaults left out."""
    return _plain_numbers(msgspec.to_builtins(definition, builtin_types=[Decimal]))


def _plain_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain_numbers(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_plain_numbers(inner) for inner in value]
    return plain(value) if isinstance(value, Decimal) else value


def second_of_day(text: str) -> int:
    if text in ("24:00", "24:00:00"):
        return 0
    clock = datetime.strptime(text, "%H:%M:%S" if text.count(":") == 2 else "%H:%M")  # noqa: DTZ007
    return clock.hour * 3600 + clock.minute * 60 + clock.second
