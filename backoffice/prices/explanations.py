"""Price definitions and bills, as tables and words."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Facts, Table, badge, joined, link_to
from backoffice.base.columns import amount
from backoffice.prices.forms import LANE_LABELS, unit_of
from ledger.money import plain
from ledger.templatetags.money import money
from pricing.definition import Definition, LengthRule, Segment, Window
from pricing.models import Plan
from pricing.quote import Line, Quote
from pricing.units import LABELS

SYMBOLS = {"CNY": "¥", "USD": "$"}
FLAG_LABELS = {
    "usage_adjusted": _("Usage adjusted"),
    "estimated": _("Estimated"),
    "no_usage": _("No usage"),
    "unpriced_web_search": _("Unpriced search"),
}
_MULTIPLIER_SOURCES = {
    "plan_group": _("the VIP plan's, for this model's group"),
    "plan": _("the VIP plan's default"),
    "model": _("the model's own"),
    "site": _("the site's"),
}
_LENGTHS = {"input": _("input"), "output": _("output"), "total": _("input + output")}


def flag_badges(flags: Sequence[str]) -> Any:
    return joined(badge(FLAG_LABELS.get(flag, flag), "warn") for flag in flags)


def length_rule_text(rule: LengthRule, index: int) -> str:
    if isinstance(rule, Segment):
        return _("Segment %(number)d: input past %(start)s") % {"number": index + 1, "start": f"{rule.above:,}"}
    bounds = []
    for length, name in _LENGTHS.items():
        least, below = getattr(rule, f"min_{length}"), getattr(rule, f"max_{length}")
        if least or below is not None:
            bounds.append(f"{f'{least:,} ≤ ' if least else ''}{name}{'' if below is None else f' < {below:,}'}")
    return _("Tier %(number)d: %(bounds)s") % {"number": index + 1, "bounds": ", ".join(bounds) or _("any length")}


def window_text(window: Window) -> str:
    days = " ".join(str(WEEKDAYS_ABBR[day - 1]) for day in sorted(window.days or ())) or _("Every day")
    return f"{days} {window.start}–{window.end}"


def definition_blocks(definition: Definition) -> Iterator[Any]:
    rules: Sequence[LengthRule] = definition.tiers or definition.segments
    rows: list[tuple[Any, Any]] = [
        (_("Base prices"), definition),
        *((length_rule_text(rule, index), rule) for index, rule in enumerate(rules)),
        *((window_text(window), window) for window in definition.time_prices),
    ]

    def price_column(counter: str) -> Column:
        symbol = SYMBOLS[definition.currency]
        return Column(LABELS[counter], lambda row: money(row[1].prices.get(counter), symbol=symbol), "number")

    def limit_column(label: Any, name: str) -> list[Column]:
        column = Column(label, lambda row: getattr(row[1], name, None), "number")
        return [column] if any(map(column.value, rows)) else []

    yield Table(
        [
            Column(_("applies to"), lambda row: row[0]),
            *(price_column(counter) for counter in LABELS if any(counter in part.prices for _text, part in rows)),
            *limit_column(_("context window"), "context_window"),
            *limit_column(_("maximum output"), "max_output_tokens"),
        ],
        rows,
        _("Upstream prices"),
        _("For a million tokens, or for one search or call. No multiplier is included."),
    )
    if definition.time_multipliers:

        def factor_column(lane: str) -> Column:
            return Column(LANE_LABELS[lane], lambda row: _times(getattr(row, lane)), "number")

        columns = [Column(_("window"), window_text), *map(factor_column, LANE_LABELS)]
        yield Table(columns, definition.time_multipliers, _("Time multipliers"))


def bill_blocks(definition: Definition, quote: Quote, usd_cny: Decimal | None, plan: Plan | None) -> Iterator[Any]:
    """A bill line by line, and the rules that applied to it."""
    terms = quote.terms

    def unit_price(line: Line) -> str:
        return f"× {money(line.unit_price)} / {unit_of(line.category)}"

    yield Table(
        [
            Column(_("item"), lambda line: LABELS[line.category]),
            Column(_("quantity"), lambda line: line.quantity, "number"),
            Column(_("unit price"), unit_price),
            Column(_("time multiplier"), lambda line: f"× {line.time_multiplier}", "number"),
            Column(_("multiplier"), lambda line: f"× {terms.multiplier}", "number"),
            Column(_("discount"), lambda line: f"× {terms.discount}", "number"),
            Column(_("amount"), lambda line: amount(line.amount), "number"),
        ],
        quote.lines,
        _("The bill, line by line"),
        _("Each line is exact. Their sum is rounded once, to six decimals."),
    )
    rules: Sequence[LengthRule] = definition.tiers or definition.segments
    length, prices, factors = quote.length_rule, quote.price_window, quote.multiplier_window
    applied = {
        _("tier or segment"): _("Base prices") if length is None else length_rule_text(rules[length], length),
        _("Time price"): None if prices is None else window_text(definition.time_prices[prices]),
        _("Time multiplier"): None if factors is None else window_text(definition.time_multipliers[factors]),
        _("multiplier"): f"× {terms.multiplier} · {_MULTIPLIER_SOURCES[terms.multiplier_source]}",
        _("VIP plan"): plan and link_to(Plan, plan.pk, plan.name),
        _("exchange rate"): usd_cny and f"$1 = {money(usd_cny)}",
        _("flags"): flag_badges(quote.flags),
    }
    yield Facts.of({label: value for label, value in applied.items() if value}, _("What applied"))


def _times(factor: Decimal | None) -> str:
    return f"× {1 if factor is None else plain(factor)}"
