"""The keys of one entry in LiteLLM's price file. Its prices are dollars for one token, second or picture."""

import re
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from common.decimals import EXACT
from imports.files import number, shaped
from pricing.definition import MAX_RULES
from pricing.units import unit_of

Row = dict[str, Any]
Prices = dict[str, Decimal]
Keys = dict[str, list[str]]  # each unit's keys, the first that is present winning

# Each ending of a key, and the `service_tier` whose price it is.
SERVICE_TIERS = {
    "_priority": "priority",
    "_flex": "flex",
    "_batches": "batch",
    "_ultrafast": "ultrafast",
    "_balanced": "balanced",
}
# The same prices in another unit, and those of another API.
_NOT_FOR_US = re.compile(r"_dbu_|_cache_hit$|_decisions$")


class Parts(msgspec.Struct):
    mode: str | None = None
    litellm_provider: str = ""
    tiered_pricing: Annotated[list[Row], msgspec.Meta(max_length=MAX_RULES)] = []
    scheduled_pricing: Annotated[list[Row], msgspec.Meta(max_length=MAX_RULES)] = []
    off_peak_pricing: Row | None = None
    provider_specific_entry: Row | None = None
    search_context_cost_per_query: Row = {}
    web_search_billing_unit: str | None = None


class Entry:
    """Remembers which prices were read, so that the preview can name the others."""

    def __init__(self, name: str, row: Any) -> None:
        self.name, self.parts = name, shaped(row, Parts)
        self.row: Row = row
        self.used: set[str] = set()
        self.notes: list[str] = []

    def number(self, key: str) -> Decimal:
        """Zero if it is absent."""
        self.used.add(key)
        return number(self.row.get(key) or 0, key)

    def prices(self, keys: Keys, ending: str = "", row: Row | None = None) -> Prices:
        """Each for as many as its unit is priced by here. `row` is a part of the entry."""
        row = self.row if row is None else row
        prices = {}
        for unit, stems in keys.items():
            if key := next((stem + ending for stem in stems if row.get(stem + ending) is not None), None):
                prices[unit] = EXACT.multiply(number(row[key], key), unit_of(unit).per)
                self.used.add(key)
        return prices

    def charged(self, keys: Keys, ending: str = "") -> Prices:
        """As `prices`, where a key that does not apply may be written as 0."""
        filled = {key: value for key, value in self.row.items() if value and not isinstance(value, dict)}
        return self.prices(keys, ending, filled)

    def unused(self) -> list[str]:
        rows = [self.row, *self.parts.tiered_pricing]
        charged = {key for row in rows for key, value in row.items() if "cost" in key and value}
        return sorted(key for key in charged - self.used if not _NOT_FOR_US.search(key))
