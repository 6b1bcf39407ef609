"""What a call costs and what is due for it. Pure: no clock, database or setting is read."""

import math
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Literal

import msgspec

from common.decimals import EXACT
from common.errors import Invalid
from common.limits import MAX_YUAN
from ledger.money import MICRO, plain, round_half_up
from pricing.definition import Segment, second_of_week
from pricing.tariff import ONE, Rate, Tariff
from pricing.units import INPUT, OUTPUT, Counters

MultiplierSource = Literal["plan_group", "plan", "model", "site"]

_INPUT, _OUTPUT = frozenset(INPUT), frozenset(OUTPUT)
_MAX_MICRO = MAX_YUAN * MICRO
_ZERO = Decimal(0)
_FREE = Rate.of("web_search", _ZERO, ONE)
_add, _multiply, _multiply_add = EXACT.add, EXACT.multiply, EXACT.fma


class Usage(msgspec.Struct, gc=False):
    """What the gateway says that a call used."""

    counters: Counters | None
    adjusted: bool = False
    web_searches: int | None = None
    calls: int | None = None
    input_chars: int | None = None
    output_chars: int | None = None
    estimated: bool = False  # the gateway counted some of the tokens itself


class Terms(msgspec.Struct, frozen=True, gc=False):
    """The customer's side of a price."""

    multiplier: str
    multiplier_source: MultiplierSource
    discount: str
    factor: Decimal  # multiplier x discount

    @classmethod
    def of(cls, multiplier: Decimal, source: MultiplierSource, discount: Decimal) -> "Terms":
        return cls(plain(multiplier), source, plain(discount), _multiply(multiplier, discount))


class Line(msgspec.Struct, gc=False):
    """`unit_price` is yuan for a million tokens, or for one search or call. `amount` is its exact share of `due`."""

    category: str
    quantity: int
    unit_price: str
    time_multiplier: str
    amount: str


class Quote(msgspec.Struct, gc=False):
    counters: Counters
    flags: list[str]
    lines: list[Line]
    terms: Terms
    cost_micro: int
    due_micro: int
    # The rules that applied, each by its place in its list in the definition.
    length_rule: int | None
    price_window: int | None
    multiplier_window: int | None


def quote(tariff: Tariff, usage: Usage, local_time: datetime, terms: Terms, usd_cny: Decimal | None = None) -> Quote:
    """Price a call that ended at `local_time` on the site's clock. Give `usd_cny` for a model priced in dollars."""
    counters, flags = _billable(tariff, usage)
    input_length = output_length = 0
    for counter, quantity in counters.items():
        if counter in _INPUT:
            input_length += quantity
        elif counter in _OUTPUT:
            output_length += quantity

    definition = tariff.definition
    second = second_of_week(local_time)
    price_window, multiplier_window = tariff.price_windows.at(second), tariff.multiplier_windows.at(second)
    length_rule = None
    for index, tier in enumerate(definition.tiers):
        if tier.holds(input_length, output_length):
            length_rule = index
            break
    for index, segment in enumerate(definition.segments):
        if segment.above < input_length:
            length_rule = index

    rates = tariff.rates(length_rule, price_window, multiplier_window, usd_cny)
    if definition.segments and not tariff.is_per_call:
        pieces = [
            (counter, quantity, tariff.rates(rule, price_window, multiplier_window, usd_cny)[counter])
            for counter, quantity, rule in _input_by_segment(counters, definition.segments)
        ]
        pieces += [(name, counters[name], rates[name]) for name in counters if name in rates and name not in _INPUT]
    else:
        pieces = [(name, quantity, rates[name]) for name, quantity in counters.items() if name in rates]
    if "web_search" in counters and "web_search" not in rates:
        pieces.append(("web_search", counters["web_search"], _FREE))
        flags.append("unpriced_web_search")

    lines, cost, due = bill(pieces, terms)
    cost_micro, due_micro = round_half_up(cost), round_half_up(EXACT.scaleb(due, 6)) or int(due > 0)
    if cost_micro > _MAX_MICRO or due_micro > _MAX_MICRO:
        raise Invalid(f"This call comes to more than {MAX_YUAN:,} yuan.", "calls" if tariff.is_per_call else "usage")
    return Quote(counters, flags, lines, terms, cost_micro, due_micro, length_rule, price_window, multiplier_window)


def bill(pieces: list[tuple[str, int, Rate]], terms: Terms) -> tuple[list[Line], Decimal, Decimal]:
    """The lines, the exact cost in micro-yuan and the exact amount due in yuan."""
    lines = []
    cost = due = _ZERO
    for counter, quantity, (unit_price, time_multiplier, cost_micro, timed_yuan) in pieces:
        amount = _multiply(_multiply(timed_yuan, quantity), terms.factor)
        cost = _multiply_add(cost_micro, quantity, cost)
        due = _add(due, amount)
        lines.append(Line(counter, quantity, unit_price, time_multiplier, plain(amount)))
    return lines, cost, due


def _billable(tariff: Tariff, usage: Usage) -> tuple[Counters, list[str]]:
    counters = dict(usage.counters or ())
    flags = ["usage_adjusted"] if usage.adjusted else []
    reported_searches, reported_calls = counters.pop("web_search", 0), counters.pop("per_call", 1)
    if tariff.is_per_call:
        if calls := reported_calls if usage.calls is None else usage.calls:
            counters["per_call"] = calls
    else:
        if not counters and (usage.input_chars is not None or usage.output_chars is not None):
            counters = _estimate(usage, tariff.definition.chars_per_token)
            flags.append("estimated")
        elif usage.counters is None:
            raise Invalid("This model is priced by the token: send `usage`, `input_chars` or `output_chars`.", "usage")
        elif usage.estimated:
            flags.append("estimated")
        if not counters:
            flags.append("no_usage")
    if searches := reported_searches if usage.web_searches is None else usage.web_searches:
        counters["web_search"] = searches
    return counters, flags


def _estimate(usage: Usage, chars_per_token: Decimal) -> Counters:
    lengths = {"input_text": usage.input_chars, "output_text": usage.output_chars}
    return {counter: math.ceil(length / Fraction(chars_per_token)) for counter, length in lengths.items() if length}


def _input_by_segment(counters: Counters, segments: list[Segment]) -> Iterator[tuple[str, int, int | None]]:
    """Lay the input out as in a prompt, and cut it where each segment starts."""
    position = passed = 0
    for counter in INPUT:
        end = position + counters.get(counter, 0)
        while position < end:
            while passed < len(segments) and segments[passed].above <= position:
                passed += 1
            stop = min(end, segments[passed].above) if passed < len(segments) else end
            yield counter, stop - position, passed - 1 if passed else None
            position = stop
