"""A price definition, as tables and words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Table, joined
from backoffice.prices.explanations import SYMBOLS, length_rule_text, variant_text
from backoffice.prices.forms import LANE_LABELS
from ledger.money import plain
from ledger.templatetags.money import money
from pricing.definition import Definition, LengthRule
from pricing.options import uncovered
from pricing.tariff import Tariff
from pricing.units import reading_order, unit_of
from pricing.week import Band, Week
from pricing.wording import condition_text, priced_per, window_text

_Row = tuple[Any, dict[str, Any], Any]  # what the prices are for, the prices, and their rule


@dataclass
class WeekChart:
    template_name = "admin/pricing/week.html"

    week: Week
    title: Any


def definition_blocks(definition: Definition, title: Any = None) -> Iterator[Any]:
    rules: Sequence[LengthRule] = definition.tiers or definition.segments
    parts: list[tuple[Any, Any]] = [
        (_("Base prices"), definition),
        *((length_rule_text(rule, index), rule) for index, rule in enumerate(rules)),
        *((window_text(window), window) for window in definition.time_prices),
        *((variant_text(variant, index), variant) for index, variant in enumerate(definition.variants)),
    ]
    rows = [(text, part.prices, part) for text, part in parts]

    def if_used(label: Any, name: str) -> list[Column]:
        column = Column(label, lambda row: getattr(row[2], name, None), "number")
        return [column] if any(column.value(row) is not None for row in rows) else []

    columns = [
        *_price_columns(rows, definition),
        *if_used(_("factor"), "factor"),
        *if_used(_("context window"), "context_window"),
        *if_used(_("maximum output"), "max_output_tokens"),
    ]
    yield Table(
        columns, rows, title or _("List prices"), _("Token prices are for a million. No multiplier is included.")
    )
    if gaps := uncovered(definition):
        heading = _("No variant covers these, so they take the base price")
        yield Table([Column(_("options"), condition_text)], gaps, heading, is_short=True)
    if definition.time_multipliers:

        def factor_column(lane: str) -> Column:
            return Column(LANE_LABELS[lane], lambda row: _times(getattr(row, lane)), "number")

        columns = [Column(_("window"), window_text), *map(factor_column, LANE_LABELS)]
        yield Table(columns, definition.time_multipliers, _("Time multipliers"))
    yield from week_blocks(definition)


def week_blocks(definition: Definition) -> Iterator[Any]:
    if not definition.time_prices and not definition.time_multipliers:
        return
    tariff = Tariff(definition)
    week = Week(tariff)

    def text(band: Band, place: int | None) -> Any:
        swatch = render_to_string("pricing/band.html", {"band": band})
        if place is not None:
            return joined([swatch, length_rule_text(tariff.length_rules[place], place)])
        return joined([swatch, " + ".join(map(window_text, band.rules)) or _("Other hours")])

    rows = [(text(band, place), prices, band) for band in week.bands for place, prices in band.prices.items()]
    yield WeekChart(week, _("The week"))
    note = _("With time prices and time multipliers in, and no other multiplier.")
    yield Table(_price_columns(rows, definition), rows, _("Resulting prices"), note)


def _price_columns(rows: Iterable[_Row], definition: Definition) -> list[Column]:
    def price_column(counter: str) -> Column:
        unit = unit_of(counter)
        label = unit.label if unit.is_token else f"{unit.label} / {priced_per(counter)}"
        return Column(label, lambda row: money(row[1].get(counter), symbol=SYMBOLS[definition.currency]), "number")

    counters = sorted({counter for _text, prices, _rule in rows for counter in prices}, key=reading_order)
    return [Column(_("applies to"), lambda row: row[0]), *map(price_column, counters)]


def _times(factor: Decimal | None) -> str:
    return f"× {1 if factor is None else plain(factor)}"
