"""A bill line by line, with the rules that applied to it and what it cost."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base import Column, Facts, Table, badge, joined, link_to
from backoffice.base.columns import amount
from common.decimals import EXACT
from ledger.templatetags.money import money
from pricing.definition import Definition, LengthRule, Segment, Variant
from pricing.models import Deal, Plan, ServiceLine
from pricing.quote import CostLine, Quote
from pricing.units import unit_of
from pricing.wording import condition_text, priced_per, window_text

SYMBOLS = {"CNY": "¥", "USD": "$"}
_LENGTHS = {"input": _("input"), "output": _("output"), "total": _("input + output")}
FLAG_LABELS = {
    "usage_adjusted": _("Usage adjusted"),
    "estimated": _("Estimated"),
    "no_usage": _("No usage"),
    "unpriced_web_search": _("Unpriced search"),
    "unpriced": _("Unpriced option or tool"),
    "unread_usage": _("Unread usage"),
}
_MULTIPLIER_SOURCES = {
    "deal": _("the customer's deal"),
    "plan_group": _("the VIP plan's, for this model's group"),
    "plan": _("the VIP plan's default"),
    "model": _("the model's own"),
    "site": _("the site's"),
}


def flag_badges(flags: Sequence[str]) -> Any:
    return joined(badge(FLAG_LABELS.get(flag, flag), "warn") for flag in flags)


def length_rule_text(rule: LengthRule, index: int) -> str:
    if isinstance(rule, Segment):
        return _("Segment %(number)d: input past %(start)s") % {"number": index + 1, "start": f"{rule.above:,}"}
    return _("Tier %(number)d: %(bounds)s") % {
        "number": index + 1,
        "bounds": ", ".join(_bounds(rule)) or _("any length"),
    }


def variant_text(variant: Variant, index: int) -> str:
    conditions = ", ".join(filter(None, [condition_text(variant.when), *_bounds(variant)]))
    return _("Variant %(number)d: %(conditions)s") % {"number": index + 1, "conditions": conditions}


def _bounds(rule: Any) -> Iterator[str]:
    for length, name in _LENGTHS.items():
        least, below = getattr(rule, f"min_{length}"), getattr(rule, f"max_{length}")
        if least or below is not None:
            lower, upper = f"{least:,} ≤ " if least else "", "" if below is None else f" < {below:,}"
            yield f"{lower}{name}{upper}"


def bill_blocks(
    listed: Definition,
    quote: Quote,
    usd_cny: Decimal | None,
    plan: Plan | None,
    *,
    deal: Deal | None = None,
    cost_deal: Deal | None = None,
    line: str | None = None,
) -> Iterator[Any]:
    yield _lines(quote)
    if quote.cost_lines is not None:
        yield _cost_lines(quote.cost_lines)
    billed = {each.category for each in quote.lines}
    if unbilled := {unit_of(name).label: count for name, count in quote.counters.items() if name not in billed}:
        yield Facts.of(unbilled, _("Recorded but not billed"))

    terms = quote.terms
    applied = {
        **_rules(deal.definition or listed if deal else listed, quote),
        _("Options that changed the price"): condition_text(quote.price_options),
        _("Other options"): condition_text(dict(sorted(quote.options.items() - quote.price_options.items()))),
        _("multiplier"): f"× {terms.multiplier} · {_MULTIPLIER_SOURCES[terms.multiplier_source]}",
        _("VIP plan"): plan and link_to(Plan, plan.pk, plan.name),
        pgettext_lazy("service", "line"): link_to(ServiceLine, line),
        _("Customer's deal"): deal and link_to(Deal, deal.pk, str(deal)),
        _("Channel's deal"): cost_deal and link_to(Deal, cost_deal.pk, str(cost_deal)),
        _("exchange rate"): usd_cny and f"$1 = {money(usd_cny)}",
        _("flags"): flag_badges(quote.flags),
        _("Served with no price"): ", ".join(quote.unpriced),
        _("Usage fields that were not read"): ", ".join(quote.unread),
    }
    yield Facts.of({label: value for label, value in applied.items() if value}, _("What applied"))


def _lines(quote: Quote) -> Table:
    terms = quote.terms
    factors = {_("multiplier"): terms.multiplier, _("discount"): terms.discount}
    if terms.line_factor != "1":
        factors[pgettext_lazy("service", "line")] = terms.line_factor

    def factor_column(label: Any) -> Column:
        return Column(label, lambda line: f"× {factors[label]}", "number")

    columns = [
        Column(_("item"), lambda line: unit_of(line.category).label),
        Column(_("quantity"), lambda line: line.quantity, "number"),
        Column(_("unit price"), lambda line: _unit_price(line.category, line.unit_price)),
        Column(_("time multiplier"), lambda line: f"× {line.time_multiplier}", "number"),
        *map(factor_column, factors),
        Column(_("amount"), lambda line: amount(line.amount), "number"),
    ]
    note = _("Each line is exact. Their sum is rounded once, to six decimals.")
    return Table(columns, quote.lines, _("The bill, line by line"), note)


def _cost_lines(lines: list[CostLine]) -> Table:
    def cost(line: CostLine) -> Any:
        counter, quantity, unit_price = line
        return amount(EXACT.divide(EXACT.multiply(Decimal(unit_price), quantity), unit_of(counter).per))

    columns = [
        Column(_("item"), lambda line: unit_of(line[0]).label),
        Column(_("quantity"), lambda line: line[1], "number"),
        Column(_("unit price"), lambda line: _unit_price(line[0], line[2])),
        Column(_("cost"), cost, "number"),
    ]
    return Table(columns, lines, _("The cost, line by line"))


def _unit_price(counter: str, price: str) -> str:
    return f"× {money(price)} / {priced_per(counter)}"


def _rules(definition: Definition, quote: Quote) -> dict[Any, Any]:
    rules: Sequence[LengthRule] = definition.tiers or definition.segments
    length, prices, factors = quote.length_rule, quote.price_window, quote.multiplier_window
    return {
        _("tier or segment"): _("Base prices") if length is None else length_rule_text(rules[length], length),
        _("Time price"): None if prices is None else window_text(definition.time_prices[prices]),
        _("Time multiplier"): None if factors is None else window_text(definition.time_multipliers[factors]),
        _("Variants"): "; ".join(variant_text(definition.variants[place], place) for place in quote.variants),
    }
