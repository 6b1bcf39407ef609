"""new-api's billing expressions as price definitions.

An expression is worked out for every length, time of the week and option that it can tell apart. The differences
become tiers, time prices and variants.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, groupby, product
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from common.decimals import EXACT
from common.errors import Invalid
from imports import sizes
from imports.files import FLOAT_DIGITS, number
from imports.new_api.evaluation import CLOCK, FOLDED_VARIABLES, OPTIONS, THINKING, Situation, charge_of
from imports.new_api.old_site import OldSite
from imports.new_api.syntax import Node, Unreadable, parse
from imports.prices import Fields
from imports.week import WEEK, minutes_ahead, windows_over, zone_named
from pricing.definition import MAX_RULES, PRICE_DECIMALS
from pricing.options import normal_value
from pricing.units import MILLION, unit_of

MAX_LENGTH = 5000
MAX_SITUATIONS = 2500

Prices = dict[str, Decimal]

_TESTS = ("<", "<=", ">", ">=", "==", "!=")
# An expression's last branch prices the values that it does not name. Here each must be named to be served.
_USUAL_VALUES = {
    "size": [size for table in (sizes.PICTURES, sizes.VIDEOS) for name in table for size in [name, *table[name]]],
    "resolution": [*sizes.VIDEOS, "1k"],
    "quality": ["low", "medium", "high", "standard", "hd"],
}


def read_expression(expression: str, old_site: OldSite) -> tuple[Fields, list[str]]:
    """The definition, and notes on where it differs."""
    try:
        if len(expression) > MAX_LENGTH:
            raise Unreadable
        reading = _Reading(parse(expression), old_site)
        return reading.fields(), list(reading.notes())
    except Unreadable:
        raise Invalid(_("Its billing expression cannot be written as prices here: %s") % expression[:200]) from None


class _Reading:
    def __init__(self, tree: Node, old_site: OldSite) -> None:
        self.tree, self.old_site = tree, old_site
        self.nodes = list(tree.walk())
        self.calls = [node for node in self.nodes if node.kind == "call"]
        # A task's expression comes to dollars, and any other to millionths of one.
        self.scale = 1 if any(call.value == "u" for call in self.calls) else Fraction(1, MILLION)
        self.starts, self.minutes, self.choices = self._starts(), self._minutes(), self._choices()
        if len(self.starts) * len(self.minutes) * len(self.choices) > MAX_SITUATIONS:
            raise Unreadable
        situations = map(Situation._make, product(self.starts, self.minutes, self.choices))
        self.units = list(dict.fromkeys(unit for each in situations for unit in charge_of(tree, each)))
        if any(unit_of(unit).is_token for unit in self.units):
            self.units = list(dict.fromkeys(["input_text", "output_text", *self.units]))

    def fields(self) -> Fields:
        if len(self.minutes) > 1:
            return self._by_time()
        base, *tiers = self._by_length({})
        return {"prices": base["prices"], "tiers": tiers, "variants": self._variants()}

    def notes(self) -> Iterator[str]:
        for name, unit in FOLDED_VARIABLES.items():
            if Node("variable", name) in self.nodes:
                note = _("The price of %(name)s is left out. Those tokens are billed as %(unit)s.")
                yield note % {"name": name, "unit": unit}

    def _prices(self, situation: Situation) -> Prices:
        """A unit that only another branch names is free in this one."""
        charge, prices = charge_of(self.tree, situation), {}
        for unit in self.units:
            exact = Fraction(charge.get(unit, 0)) * self.scale * unit_of(unit).per
            dollars = number(FLOAT_DIGITS.divide(exact.numerator, exact.denominator), unit)
            prices[unit] = EXACT.quantize(self.old_site.yuan(dollars), Decimal(10) ** -PRICE_DECIMALS)
        return prices

    def _by_length(self, options: dict[str, str]) -> list[Fields]:
        runs = groupby(self.starts, lambda start: self._prices(Situation(start, 0, options)))
        bands = [(next(starts), prices) for prices, starts in runs]
        ends = [start for start, _prices in bands[1:]]
        return [
            {"min_input": start or None, "max_input": end, "prices": prices}
            for (start, prices), end in zip(bands, [*ends, None], strict=True)
        ]

    def _variants(self) -> list[Fields]:
        """Those that test more options come later, and so win. Values that cost the same share a variant."""
        variants: dict[str, Fields] = {}
        for options in self.choices[1:]:
            *others, last = options
            for rule in self._by_length(options):
                when: Fields = {name: options[name] for name in others}
                variant = variants.setdefault(repr((when, last, rule)), rule | {"when": when | {last: []}})
                variant["when"][last].append(options[last])
        if len(variants) > MAX_RULES:
            raise Unreadable
        return list(variants.values())

    def _by_time(self) -> Fields:
        """The dearest hours are the base price."""
        zones = {call.parts[0].value for call in self.calls if call.value in CLOCK}
        # A time price would override a tier's, and a variant's would override it.
        if len(zones) > 1 or len(self.starts) > 1 or len(self.choices) > 1:
            raise Unreadable
        shift = minutes_ahead(timezone.get_default_timezone(), zone_named(zones.pop()))
        covering: dict[tuple[Decimal, ...], set[int]] = defaultdict(set)
        for start, end in zip(self.minutes, [*self.minutes[1:], WEEK], strict=True):
            prices = self._prices(Situation(0, start, {}))
            covering[tuple(prices.values())].update((minute + shift) % WEEK for minute in range(start, end))
        dearest, *cheaper = sorted(covering, key=sum, reverse=True)
        base, windows = dict(zip(self.units, dearest, strict=True)), []
        for each in cheaper:
            prices = {unit: price for unit, price in zip(self.units, each, strict=True) if price != base[unit]}
            windows += [window | {"prices": prices} for window in windows_over(covering[each])]
        return {"prices": base, "time_prices": windows}

    def _compared_with(self, probe: Node) -> list[Any]:
        """The constants that the expression tests this against. It may do nothing else with it."""
        constants = []
        for node in self.nodes:
            if probe in node.parts:
                others = [part.value for part in node.parts if part.kind == "value"]
                if not others or (node.kind not in _TESTS and node.value != "has"):
                    raise Unreadable
                constants += others
        if self.tree == probe:
            raise Unreadable
        return constants

    def _edges(self, probe: Node) -> set[int]:
        """The whole numbers at which a test of this can change its answer."""
        bounds = [each for each in self._compared_with(probe) if isinstance(each, Fraction)]
        return {0} | {math.floor(bound) + step for bound in bounds for step in (0, 1)}

    def _starts(self) -> list[int]:
        return sorted(self._edges(Node("variable", "len")))

    def _minutes(self) -> list[int]:
        clock = {call for call in self.calls if call.value in CLOCK}
        if not clock:
            return [0]
        past_the_hour = {0}.union(*(self._edges(call) for call in clock if call.value == "minute"))
        return [hour + minute for hour in range(0, WEEK, 60) for minute in sorted(past_the_hour) if minute < 60]

    def _choices(self) -> list[dict[str, str]]:
        """No options, then each value of each option that is tested, then each two together, and so on."""
        values: dict[str, dict[str, None]] = {}
        for call in self.calls:
            field = call.parts[0].value
            if call.value == "param" and field == THINKING:
                values["thinking"] = {"on": None}
            elif call.value in ("param", "u") and field in OPTIONS:
                named = [each.lower() for each in self._compared_with(call) if isinstance(each, str)]
                priced = [each for each in [*named, *_USUAL_VALUES.get(field, ())] if normal_value(field, each)]
                values.setdefault(field, {}).update(dict.fromkeys(priced))
        if math.prod(len(each) + 1 for each in values.values()) > MAX_SITUATIONS:
            raise Unreadable
        # The option with the most values goes last, where they can share variants.
        names = sorted(values, key=lambda name: len(values[name]))
        return [
            dict(zip(some, chosen, strict=True))
            for count in range(len(names) + 1)
            for some in combinations(names, count)
            for chosen in product(*(values[name] for name in some))
        ]
