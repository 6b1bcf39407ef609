"""A price definition, made ready to say which unit prices apply to a call."""

from bisect import bisect_right
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from common.decimals import EXACT
from ledger.money import MICRO, plain
from pricing.definition import Definition, LengthRule, Window
from pricing.units import FALLBACKS, MILLION, unit_of

ONE = Decimal(1)


class Rate(NamedTuple):
    """The price of one counter, in yuan."""

    unit_price: str  # for a million tokens, or for one search or call
    time_multiplier: str
    cost_micro: Decimal  # of one unit
    timed_yuan: Decimal  # of one unit, with the time multiplier in

    @classmethod
    def of(cls, counter: str, unit_price: Decimal, time_multiplier: Decimal) -> "Rate":
        cost_micro = unit_price if unit_of(counter).per == MILLION else EXACT.multiply(unit_price, MICRO)
        timed_yuan = EXACT.scaleb(EXACT.multiply(cost_micro, time_multiplier), -6)
        return cls(plain(unit_price), plain(time_multiplier), cost_micro, timed_yuan)


class Timetable:
    """Finds which of some windows, if any, covers a second of the week."""

    def __init__(self, windows: Sequence[Window]) -> None:
        spans = sorted(
            (span.start, span.stop, i) for i, window in enumerate(windows) for span in window.spans() if span
        )
        self._starts = [0]
        self._windows: list[int | None] = [None]
        for start, stop, index in spans:
            self._starts += [start, stop]
            self._windows += [index, None]

    def at(self, second: int) -> int | None:
        return self._windows[bisect_right(self._starts, second) - 1]


class Tariff:
    def __init__(self, definition: Definition, version_id: int = 0) -> None:
        self.definition = definition
        self.version_id = version_id
        self.is_per_call = definition.is_per_call
        self.length_rules: Sequence[LengthRule] = definition.tiers or definition.segments
        self.price_windows = Timetable(definition.time_prices)
        self.multiplier_windows = Timetable(definition.time_multipliers)
        self._rates: dict[tuple[int | None, int | None, int | None, Decimal | None], dict[str, Rate]] = {}

    def unit_prices(self, length_rule: int | None, price_window: int | None) -> dict[str, Decimal]:
        """The prices that are set, in the model's currency: the base, then the length rule's, then the window's."""
        prices = dict(self.definition.prices)
        if length_rule is not None:
            prices |= self.length_rules[length_rule].prices
        if price_window is not None:
            prices |= self.definition.time_prices[price_window].prices
        return {counter: price for counter, price in prices.items() if price is not None}

    def rates(
        self, length_rule: int | None, price_window: int | None, multiplier_window: int | None, usd_cny: Decimal | None
    ) -> dict[str, Rate]:
        """Every priced counter's rate under these rules, each given by its place in its list."""
        key = (length_rule, price_window, multiplier_window, usd_cny)
        if key not in self._rates:
            prices = self.unit_prices(length_rule, price_window)
            for counter, fallback in FALLBACKS.items():
                if fallback in prices:
                    prices.setdefault(counter, prices[fallback])
            window = None if multiplier_window is None else self.definition.time_multipliers[multiplier_window]
            rates = {}
            for counter, price in prices.items():
                factor = getattr(window, unit_of(counter).lane, None)
                rates[counter] = Rate.of(
                    counter, EXACT.multiply(price, usd_cny or ONE), ONE if factor is None else factor
                )
            self._rates[key] = rates
        return self._rates[key]
