"""Why a logged call costs something else here. The parts are estimates in floating point, and move no money."""

import base64
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from common.errors import Refusal
from imports.new_api.expressions import read_expression
from imports.new_api.logs import LoggedCharge, Ratios
from imports.new_api.old_site import OldSite
from imports.new_api.pricing import token_prices
from pricing.definition import parse_definition
from pricing.quote import Line, Quote, Terms, quote
from pricing.tariff import ONE, Tariff
from pricing.units import FALLBACKS, unit_of
from pricing.usage import Usage

GROUP, MODEL, CACHE, TIER, TIME = "group ratio", "model ratio", "cache", "tier", "time of day"
OPTION, TOOLS, UNSHOWN = "option", "tools", "not shown in the log"
MAX_REMEMBERED_PRICES = 5000

_AS_LISTED = Terms.of(ONE, "site", ONE)


class _TheirPrices(NamedTuple):
    yuan_each: dict[str, float]  # for one of each unit, before the group's ratio
    has_tier: bool = False
    has_window: bool = False


class Explainer:
    def __init__(self, old_site: OldSite) -> None:
        self.old_site = old_site
        self._by_ratios = lru_cache(MAX_REMEMBERED_PRICES)(self._read_ratios)
        self._by_expression = lru_cache(MAX_REMEMBERED_PRICES)(self._read_expression)

    def explain(self, call: LoggedCharge, local_time: datetime, ours: Quote, difference: float) -> dict[str, float]:
        """The yuan that each cause adds to `difference`, which is our charge less theirs."""
        theirs, group_ratio = self._their_prices(call, local_time), call.other.group_ratio
        if theirs is None or group_ratio is None:
            return {UNSHOWN: difference}
        parts: dict[str, float] = defaultdict(float)
        rule, factor = _rule_of_one_side(ours, theirs), float(ours.terms.factor)
        our_prices = {line.category: _yuan_each(line) for line in ours.lines}
        their_input = theirs.yuan_each.get("input_text")
        # A cache price that differs only as the input price does is no cause of its own.
        scale = our_prices["input_text"] / their_input if their_input and "input_text" in our_prices else 1.0
        for line in ours.lines:
            unit, quantity = unit_of(line.category), float(line.quantity)
            here, there = our_prices[unit.name], theirs.yuan_each.get(unit.name, 0.0)
            parts[GROUP] += quantity * here * (factor - group_ratio)
            if unit.is_tool:
                parts[TOOLS] += quantity * here * group_ratio
            elif unit.lane in ("cache_read", "cache_write"):
                parts[CACHE] += quantity * (here - there * scale) * group_ratio
                parts[rule] += quantity * (there * scale - there) * group_ratio
            else:
                parts[rule] += quantity * (here - there) * group_ratio
        has_tools = call.other.web_search_call_count or call.other.tool_surcharges
        is_priced_otherwise = our_prices.keys().isdisjoint(theirs.yuan_each)
        parts[TOOLS if has_tools else MODEL if is_priced_otherwise else UNSHOWN] += difference - sum(parts.values())
        return parts

    def _their_prices(self, call: LoggedCharge, local_time: datetime) -> _TheirPrices | None:
        other = call.other
        if other.expr_b64:
            with suppress(Refusal):
                if tariff := self._by_expression(other.expr_b64):
                    priced = quote(tariff, Usage(call.counters, options=call.options), local_time, _AS_LISTED)
                    yuan_each = {line.category: _yuan_each(line) for line in priced.lines}
                    return _TheirPrices(yuan_each, priced.length_rule is not None, priced.price_window is not None)
            return None
        if other.model_price and other.model_price > 0:
            return _TheirPrices(
                dict.fromkeys(["per_call", "images", "seconds"], other.model_price * float(self.old_site.rate))
            )
        return self._by_ratios(other.ratios)

    def _read_ratios(self, ratios: Ratios) -> _TheirPrices | None:
        try:
            prices = token_prices(ratios._asdict(), self.old_site)
        except Refusal:
            return None
        for unit, fallback in FALLBACKS.items():
            prices.setdefault(unit, prices[fallback])
        return _TheirPrices({unit: float(price) / unit_of(unit).per for unit, price in prices.items()})

    def _read_expression(self, encoded: str) -> Tariff | None:
        try:
            fields, _notes = read_expression(base64.b64decode(encoded).decode(), self.old_site)
            return Tariff(parse_definition(fields))
        except (Refusal, ValueError):
            return None


def _yuan_each(line: Line) -> float:
    return float(line.unit_price) * float(line.time_multiplier) / unit_of(line.category).per


def _rule_of_one_side(ours: Quote, theirs: _TheirPrices) -> str:
    if (ours.length_rule is not None) != theirs.has_tier:
        return TIER
    if (ours.price_window is not None) != theirs.has_window or ours.multiplier_window is not None:
        return TIME
    return OPTION if ours.price_options else MODEL
