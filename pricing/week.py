"""A week of a model's prices, hour by hour, for both sites to draw."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from django.utils.dates import WEEKDAYS_ABBR

from common.decimals import EXACT
from pricing.definition import Window
from pricing.definition.shape import SECONDS_A_DAY
from pricing.tariff import Rules, Tariff
from pricing.units import reading_order, unit_of

SOME_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)  # a second of the week, as a time on the clock
_PLAIN_COLOUR = "#d6d3d1"
_COLOURS = ("#7cc4b8", "#eebb6b", "#8fb0de", "#e8917f", "#bda3d1", "#b3d193", "#8fd3e6", "#d4ac8a")

Prices = dict[str, Decimal]


class Windows(NamedTuple):
    """The time price and the time multiplier in force, each by its place in its list."""

    prices: int | None
    multipliers: int | None


@dataclass
class Band:
    """All the hours of the week in which the same windows are in force."""

    number: int
    windows: Windows
    rules: list[Window]
    # The resulting prices: first the base ones, under None, then those of each tier or segment that differ from them.
    prices: dict[int | None, Prices] = field(default_factory=dict)

    @property
    def colour(self) -> str:
        return _COLOURS[(self.number - 1) % len(_COLOURS)] if self.rules else _PLAIN_COLOUR


class Stretch(NamedTuple):
    """A part of one day, in seconds from its start."""

    start: int
    end: int
    band: Band

    @property
    def hours(self) -> str:
        return "–".join(f"{second // 3600:02}:{second // 60 % 60:02}" for second in (self.start, self.end))

    @property
    def left(self) -> str:
        return f"{self.start / SECONDS_A_DAY:.3%}"

    @property
    def width(self) -> str:
        return f"{(self.end - self.start) / SECONDS_A_DAY:.3%}"


class Week:
    """An ordinary week, with no holiday in it. pricing/week.html draws it."""

    def __init__(self, tariff: Tariff) -> None:
        self._tariff = tariff
        self._bands: dict[Windows, Band] = {}
        self.days: list[tuple[Any, list[Stretch]]] = [
            (name, list(self._stretches(day * SECONDS_A_DAY))) for day, name in WEEKDAYS_ABBR.items()
        ]
        self.bands = list(self._bands.values())
        rows = [prices for band in self.bands for prices in band.prices.values()]
        self.counters = sorted({counter for prices in rows for counter in prices}, key=reading_order)
        for band in self.bands:
            band.prices = {rule: resulting_prices(tariff, band.windows, rule, self.counters) for rule in band.prices}

    def _stretches(self, midnight: int) -> Iterator[Stretch]:
        definition = self._tariff.definition
        spans = [span for window in (*definition.time_prices, *definition.time_multipliers) for span in window.spans()]
        edges = {edge - midnight for span in spans for edge in (span.start, span.stop)}
        starts = [0, *sorted(edge for edge in edges if 0 < edge < SECONDS_A_DAY)]
        windows = {start: windows_at(self._tariff, midnight + start) for start in starts}
        changes = [0, *(start for before, start in pairwise(starts) if windows[start] != windows[before])]
        for start, end in pairwise([*changes, SECONDS_A_DAY]):
            yield Stretch(start, end, self._band(windows[start]))

    def _band(self, windows: Windows) -> Band:
        if windows not in self._bands:
            definition = self._tariff.definition
            lists: tuple[list[Any], ...] = definition.time_prices, definition.time_multipliers
            rules: list[Any] = [each[index] for each, index in zip(lists, windows, strict=True) if index is not None]
            base = resulting_prices(self._tariff, windows)
            band = self._bands[windows] = Band(len(self._bands) + 1, windows, rules, {None: base})
            for index in range(len(self._tariff.length_rules)):
                if (prices := resulting_prices(self._tariff, windows, index)) != base:
                    band.prices[index] = prices
        return self._bands[windows]


def windows_at(tariff: Tariff, second_of_week: int, is_holiday: bool = False) -> Windows:
    timetables = tariff.price_windows, tariff.multiplier_windows
    return Windows(*(timetable.at(second_of_week, is_holiday) for timetable in timetables))


def resulting_prices(
    tariff: Tariff, windows: Windows, length_rule: int | None = None, counters: list[str] | None = None
) -> Prices:
    """Prices with the time multipliers in: those of `counters`, or else all that differ from what they fall back to."""
    rates = tariff.rates(Rules(length_rule, *windows))
    prices = {
        name: EXACT.multiply(Decimal(rate.unit_price), Decimal(rate.time_multiplier)) for name, rate in rates.items()
    }
    if counters is None:
        stated = tariff.unit_prices(length_rule, windows.prices)
        counters = [
            name for name in prices if name in stated or prices[name] != prices.get(unit_of(name).fallback or "")
        ]
    return {name: prices[name] for name in sorted(counters, key=reading_order) if name in prices}


def passes_midnight(start: str, end: str) -> bool:
    """Whether a window has hours on both sides of midnight, and is not all day. False for what is not a time."""
    try:
        parts = [span for span in Window(start=start, end=end, days=[1]).spans() if span]
    except ValueError:
        return False
    return len(parts) == 2 and sum(map(len, parts)) < SECONDS_A_DAY
