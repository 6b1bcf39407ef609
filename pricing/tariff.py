"""A price definition, made ready to say which unit prices apply to a call."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cached_property, reduce
from typing import Any

import msgspec

from common.decimals import EXACT
from ledger.money import MICRO, plain
from pricing.definition import Definition, LengthRule, Window, second_of_week
from pricing.definition.lengths import Lengths
from pricing.options import ALWAYS_PRICED, Options, named_values, passes, tests_of
from pricing.units import FALLBACKS, INPUT, MEASURED, MILLION, OUTPUT, TOOL_PREFIX, Counters, Quantity, unit_of

ONE = Decimal(1)
MAX_REMEMBERED = 256  # combinations of rules and options, for one definition

_INPUT, _OUTPUT = frozenset(INPUT), frozenset(OUTPUT)


class Rate(msgspec.Struct, frozen=True, gc=False):
    """The price of one counter, in yuan."""

    unit_price: str  # for as many as the unit's `per`
    time_multiplier: str
    cost_micro: Decimal  # of one
    timed_yuan: Decimal  # of one, with the time multiplier in

    @classmethod
    def of(cls, counter: str, unit_price: Decimal, time_multiplier: Decimal) -> "Rate":
        cost_micro = unit_price if unit_of(counter).per == MILLION else EXACT.multiply(unit_price, MICRO)
        timed_yuan = EXACT.scaleb(EXACT.multiply(cost_micro, time_multiplier), -6)
        return cls(plain(unit_price), plain(time_multiplier), cost_micro, timed_yuan)


Piece = tuple[str, Quantity, Rate]  # so much of one counter at one rate


class Rules(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """The rules that apply to a call, each by its place in its list in the definition."""

    length_rule: int | None = None
    price_window: int | None = None
    multiplier_window: int | None = None
    variants: tuple[int, ...] = ()


class Match(msgspec.Struct, frozen=True, gc=False):
    """All that depends on a call's options, lengths and time, and not on its exact counts. Calls share one."""

    rules: Rules
    charged: frozenset[str]  # the units that have a price under these rules
    price_options: Options  # those that change a price
    unpriced: list[str]  # of the options


class Timetable:
    """Finds which of some windows, if any, covers a second of the week."""

    def __init__(self, windows: Sequence[Window]) -> None:
        spans = []
        for place, window in enumerate(windows):
            spans += [(span.start, span.stop, place) for span in window.spans() if span]
        self.edges = [0]
        self._windows: list[int | None] = [None]
        for start, stop, place in sorted(spans):
            self.edges += [start, stop]
            self._windows += [place, None]
        self.off_on_holidays = {place for place, window in enumerate(windows) if window.except_holidays}

    def at(self, second: int, is_holiday: bool = False) -> int | None:
        place = self._windows[bisect_right(self.edges, second) - 1]
        return None if is_holiday and place in self.off_on_holidays else place


class Tariff:
    def __init__(self, definition: Definition, version_id: int = 0) -> None:
        self.definition = definition
        self.version_id = version_id
        self.prices_tokens = definition.prices_tokens
        self.has_call_fee = "per_call" in definition.prices
        self.length_rules: Sequence[LengthRule] = definition.tiers or definition.segments
        self.price_windows = Timetable(definition.time_prices)
        self.multiplier_windows = Timetable(definition.time_multipliers)
        self.minds_holidays = bool(self.price_windows.off_on_holidays or self.multiplier_windows.off_on_holidays)
        self._tier_lengths = [Lengths.of(tier) for tier in definition.tiers]
        self._rates: dict[tuple[Rules, Decimal], dict[str, Rate]] = {}
        self._matches: dict[Hashable, Match] = {}
        self._variant_conditions = [(tests_of(variant), Lengths.of(variant)) for variant in definition.variants]
        # The lengths and the seconds of the week at which some rule starts or stops applying.
        bounded = self._tier_lengths + [lengths for _tests, lengths in self._variant_conditions]
        past_segments = [range(segment.above + 1) for segment in definition.segments]
        self._input_bounds = _ends([lengths.input for lengths in bounded] + past_segments)
        self._output_bounds = _ends([lengths.output for lengths in bounded])
        self._total_bounds = _ends([lengths.total for lengths in bounded])
        self._window_edges = sorted({*self.price_windows.edges, *self.multiplier_windows.edges})

    @cached_property
    def priced(self) -> frozenset[str]:
        """The units that the base or any rule sets a price for."""
        return frozenset().union(*self.definition.price_lists().values())

    @cached_property
    def is_metered(self) -> bool:
        """Whether it has a price for anything but calls and tools."""
        return not MEASURED.isdisjoint(self.priced)

    @cached_property
    def named_values(self) -> dict[str, list[str]]:
        return named_values(self.definition.variants)

    def unpriced(self, options: Options, units: Iterable[str] = ()) -> list[str]:
        """The options' values and the hosted tools that have no price here, sorted."""
        causes = [name for name in units if name.startswith(TOOL_PREFIX) and not self._may_charge(name, options)]
        for name, value in options.items():
            needs_a_price = name in ALWAYS_PRICED or name in self.named_values
            if needs_a_price and value not in self.named_values.get(name, ()):
                causes.append(f"{name}={value}")
        return sorted(causes)

    def _may_charge(self, tool: str, options: Options) -> bool:
        """A tool that only variants price has no price under the options that none of them covers."""
        rules: list[Any] = [self.definition, *self.length_rules]
        for variant, (tests, _lengths) in zip(self.definition.variants, self._variant_conditions, strict=True):
            if passes(options, tests):
                rules.append(variant)
        return any(rule.prices.get(tool) is not None for rule in rules)

    def rules(self, counters: Counters, options: Options, local_time: datetime, is_holiday: bool = False) -> Rules:
        return self.match(counters, options, local_time, is_holiday).rules

    def match(self, counters: Counters, options: Options, local_time: datetime, is_holiday: bool) -> Match:
        input_length: Quantity = 0
        output_length: Quantity = 0
        for name, amount in counters.items():
            if name in _INPUT:
                input_length += amount
            elif name in _OUTPUT:
                output_length += amount
        second = second_of_week(local_time)
        # Calls that lie between the same bounds, and the same edges of windows, are under the same rules.
        key = (
            bisect_right(self._input_bounds, input_length),
            bisect_right(self._output_bounds, output_length),
            bisect_right(self._total_bounds, input_length + output_length),
            bisect_right(self._window_edges, second),
            is_holiday,
            *options.items(),
        )
        match = self._matches.get(key)
        if match is None:
            rules = self._rules(int(input_length), int(output_length), options, second, is_holiday)
            charged = frozenset(self.rates(rules))
            match = Match(rules, charged, self._price_options(rules, options), self.unpriced(options))
            _remember(self._matches, key, match)
        return match

    def pieces(self, counters: Counters, rules: Rules, scale: Decimal) -> list[Piece]:
        """What is priced of the counters."""
        rates = self.rates(rules, scale)
        pieces = []
        for name, amount in counters.items():
            if name in rates:
                pieces.append((name, amount, rates[name]))
        if not self.definition.segments or not self.prices_tokens:
            return pieces
        inputs: list[Piece] = []
        for name, tokens, segment in self._input_by_segment(counters):
            in_segment = msgspec.structs.replace(rules, length_rule=segment)
            inputs.append((name, tokens, self.rates(in_segment, scale)[name]))
        return inputs + [piece for piece in pieces if piece[0] not in _INPUT]

    def unit_prices(
        self, length_rule: int | None, price_window: int | None, variants: Sequence[int] = ()
    ) -> dict[str, Decimal]:
        """The prices that are set, in the model's currency.

        The base comes first, then the length rule's, the window's and each variant's, and the variants' factors last.
        """
        layered = dict(self.definition.prices)
        if length_rule is not None:
            layered |= self.length_rules[length_rule].prices
        if price_window is not None:
            layered |= self.definition.time_prices[price_window].prices
        factors = []
        for place in variants:
            variant = self.definition.variants[place]
            layered |= variant.prices
            if variant.factor is not None:
                factors.append(variant.factor)
        return {
            name: price if unit_of(name).is_tool else reduce(EXACT.multiply, factors, price)
            for name, price in layered.items()
            if price is not None
        }

    def rates(self, rules: Rules, scale: Decimal = ONE) -> dict[str, Rate]:
        """The rate of every counter that has a price or falls back to one."""
        rates = self._rates.get((rules, scale))
        if rates is None:
            rates = self._work_out_rates(rules, scale)
            _remember(self._rates, (rules, scale), rates)
        return rates

    def _work_out_rates(self, rules: Rules, scale: Decimal) -> dict[str, Rate]:
        prices = self.unit_prices(rules.length_rule, rules.price_window, rules.variants)
        for name, fallback in FALLBACKS.items():
            if fallback in prices:
                prices.setdefault(name, prices[fallback])
        window = None if rules.multiplier_window is None else self.definition.time_multipliers[rules.multiplier_window]
        rates = {}
        for name, price in prices.items():
            time_multiplier = getattr(window, unit_of(name).lane, None)
            rates[name] = Rate.of(
                name, EXACT.multiply(price, scale), ONE if time_multiplier is None else time_multiplier
            )
        return rates

    def _rules(self, input_length: int, output_length: int, options: Options, second: int, is_holiday: bool) -> Rules:
        variants = []
        for place, (tests, lengths) in enumerate(self._variant_conditions):
            if passes(options, tests) and lengths.hold(input_length, output_length):
                variants.append(place)
        return Rules(
            self._length_rule(input_length, output_length),
            self.price_windows.at(second, is_holiday),
            self.multiplier_windows.at(second, is_holiday),
            tuple(variants),
        )

    def _price_options(self, rules: Rules, options: Options) -> Options:
        applied = [self.definition.variants[place] for place in rules.variants]
        tested = {name for variant in applied if variant.changes_price for name in variant.when}
        return {name: value for name, value in options.items() if name in tested}

    def _length_rule(self, input_length: int, output_length: int) -> int | None:
        for place, lengths in enumerate(self._tier_lengths):
            if lengths.hold(input_length, output_length):
                return place
        reached = None
        for place, segment in enumerate(self.definition.segments):
            if segment.above < input_length:
                reached = place
        return reached

    def _input_by_segment(self, counters: Counters) -> Iterator[tuple[str, int, int | None]]:
        """Lay the input out as in a prompt, and cut it where each segment starts."""
        starts = [segment.above for segment in self.definition.segments]
        position = 0
        for name in INPUT:
            end = position + int(counters.get(name, 0))
            while position < end:
                passed = bisect_right(starts, position)
                stop = min(end, starts[passed]) if passed < len(starts) else end
                yield name, stop - position, passed - 1 if passed else None
                position = stop


def _ends(spans: list[range]) -> list[int]:
    return sorted({end for span in spans for end in (span.start, span.stop)})


def _remember(cache: dict[Any, Any], key: Hashable, value: Any) -> None:
    if len(cache) >= MAX_REMEMBERED:
        cache.clear()
    cache[key] = value
