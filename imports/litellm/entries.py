"""One entry of LiteLLM's price file as a price definition. The file's prices are dollars for one token."""

import re
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from common.decimals import EXACT
from common.errors import Invalid
from common.limits import EARLIEST_TIME, LATEST_TIME, MAX_COUNT
from imports.files import number, shaped
from imports.litellm.off_peak import local_windows
from imports.prices import Fields, StatedModel
from pricing.definition import MAX_RULES
from pricing.units import FALLBACKS

Entry = dict[str, Any]
Prices = dict[str, Decimal]

# Each counter's keys, the first that is present winning.
TOKEN_KEYS = {
    "input_text": ["input_cost_per_token"],
    "input_audio": ["input_cost_per_audio_token"],
    "input_image": ["input_cost_per_image_token"],
    "input_video": ["input_cost_per_video_token"],
    "cache_read": [
        "cache_read_input_token_cost",
        "input_cost_per_token_cache_hit",
        "explicit_cache_read_input_token_cost",
    ],
    "cache_write_5m": ["cache_creation_input_token_cost"],
    "cache_write_1h": ["cache_creation_input_token_cost_above_1hr"],
    "output_text": ["output_cost_per_token"],
    "output_audio": ["output_cost_per_audio_token"],
    "output_image": ["output_cost_per_image_token"],
    "reasoning": ["output_cost_per_reasoning_token"],
}
PER_CALL_KEYS = {
    "image_generation": ["output_cost_per_image", "input_cost_per_image"],
    "image_edit": ["output_cost_per_image"],
    "video_generation": ["output_cost_per_video", "output_cost_per_video_clip"],
    "rerank": ["input_cost_per_query"],
    "search": ["input_cost_per_query"],
}
MODES_WITHOUT_OUTPUT = ("embedding", "rerank", "moderation", "evaluation")
SEARCH_KEY = "search_context_cost_per_query"

_THRESHOLD = re.compile(r"(.+)_above_(\d{1,6})k_tokens")
# Prices of other service tiers, and the same prices in another unit.
_NOT_FOR_US = re.compile(r"_(batches|priority|flex|ultrafast|balanced|decisions)$|_dbu_|_cache_hit$")


class _Parts(msgspec.Struct):
    mode: str | None = None
    litellm_provider: str = ""
    tiered_pricing: Annotated[list[Entry], msgspec.Meta(max_length=MAX_RULES)] = []
    scheduled_pricing: Annotated[list[Entry], msgspec.Meta(max_length=MAX_RULES)] = []
    off_peak_pricing: Entry | None = None
    search_context_cost_per_query: Entry = {}
    web_search_billing_unit: str | None = None


def read_entry(name: str, entry: Any, now: datetime, site_zone: tzinfo, zero_is_free: bool = False) -> StatedModel:
    stages = {now: entry}
    for change in sorted(shaped(entry, _Parts).scheduled_pricing, key=_start):
        entry = stages[max(_start(change), now)] = entry | change
    readings = {at: _Reading(stage, site_zone, zero_is_free) for at, stage in stages.items()}
    current = readings.pop(now)
    return StatedModel(name, current.fields, [(at, reading.fields) for at, reading in readings.items()], current.notes)


def _start(change: Entry) -> datetime:
    start = shaped(change.get("effective_at"), datetime)
    return min(max(start if start.tzinfo else start.replace(tzinfo=UTC), EARLIEST_TIME), LATEST_TIME)


class _Reading:
    def __init__(self, entry: Entry, site_zone: tzinfo, zero_is_free: bool) -> None:
        self.entry, self.parts, self.zero_is_free = entry, shaped(entry, _Parts), zero_is_free
        self.notes: list[str] = []
        self.used = {SEARCH_KEY}
        self.fields: Fields = {"currency": "USD"} | (self._per_call() or self._per_token(site_zone))
        self.fields["prices"] |= self._search()
        for field, key in ("context_window", "max_input_tokens"), ("max_output_tokens", "max_output_tokens"):
            if isinstance(entry.get(key), int | Decimal) and number(entry[key], key, MAX_COUNT) > 0:
                self.fields[field] = int(entry[key])
        if unused := self._unused():
            self.notes.append(f"These prices have no counter here, and are left out: {unused}.")

    def _per_call(self) -> Fields | None:
        if self.entry.get("output_cost_per_image_token") and self.entry.get("input_cost_per_token"):
            return None  # its price for a picture is only an average of these
        for key in PER_CALL_KEYS.get(self.parts.mode or "", ()):
            if self.entry.get(key) and not isinstance(self.entry[key], dict):  # a table by length or resolution
                self.used.add(key)
                return {"prices": {"per_call": number(self.entry[key], key)}}
        return None

    def _per_token(self, site_zone: tzinfo) -> Fields:
        base = self._token_prices(self.entry)
        base, tiers = self._ranges(base) if self.parts.tiered_pricing else (base, self._thresholds())
        if self.parts.mode in MODES_WITHOUT_OUTPUT:
            base.setdefault("output_text", Decimal(0))
        elif "output_image" in base and not base.get("output_text"):
            base["output_text"] = base["output_image"]  # usage that does not say what it put out is a picture
        for prices in base, *(base | tier["prices"] for tier in tiers):
            self._check_is_known(prices)
        fields: Fields = {"prices": base, "tiers": tiers}
        if off_peak := self.parts.off_peak_pricing:
            prices = self._token_prices(off_peak)
            fields["time_prices"] = [window | {"prices": prices} for window in local_windows(off_peak, site_zone)]
        return fields

    def _token_prices(self, row: Entry, suffix: str = "") -> Prices:
        prices = {}
        for counter, keys in TOKEN_KEYS.items():
            if key := next((key + suffix for key in keys if row.get(key + suffix) is not None), None):
                prices[counter] = EXACT.scaleb(number(row[key], key), 6)
                self.used.add(key)
        return prices

    def _thresholds(self) -> list[Fields]:
        """Keys such as `input_cost_per_token_above_200k_tokens`."""
        thousands = sorted({int(found[2]) for key in self.entry if (found := _THRESHOLD.fullmatch(key))})
        past = 0 if self.parts.litellm_provider == "xai" else 1  # xAI charges more from the threshold itself
        tiers: list[Fields] = []
        for each in thousands:
            if prices := self._token_prices(self.entry, f"_above_{each}k_tokens"):
                start = each * 1000 + past
                if tiers:
                    tiers[-1]["max_input"] = start
                tiers.append({"min_input": start, "prices": (tiers[-1]["prices"] if tiers else {}) | prices})
        return tiers

    def _ranges(self, shared: Prices) -> tuple[Prices, list[Fields]]:
        """Rows of `tiered_pricing`, each for low < input <= high. The first is the base, and the last has no end."""
        if not all("range" in row for row in self.parts.tiered_pricing):
            raise Invalid("Its tiers are not by the length of the input.")
        rows = [
            (int(number(shaped(row["range"], tuple[Any, Any])[0], "range", MAX_COUNT)), self._token_prices(row))
            for row in self.parts.tiered_pricing
        ]
        (_, first), *later = sorted(rows, key=lambda row: row[0])
        base = shared | first
        tiers: list[Fields] = []
        for low, stated in later:
            prices, resolved = shared | stated, shared | stated
            self._check_is_known(prices)
            for counter, fallback in FALLBACKS.items():
                resolved.setdefault(counter, resolved.get(fallback, Decimal(0)))
            if tiers:
                tiers[-1]["max_input"] = low + 1
            # What only the first row prices must not shine through from the base.
            tiers.append({"min_input": low + 1, "prices": {counter: resolved[counter] for counter in base | prices}})
        return base, tiers

    def _search(self) -> Prices:
        sizes = self.parts.search_context_cost_per_query
        price = number(sizes.get("search_context_size_medium") or 0, SEARCH_KEY)
        if not price:
            return {}
        default_unit = "per_prompt" if self._is_gemini() else "per_query"
        if (self.parts.web_search_billing_unit or default_unit) != "per_query":
            self.notes.append(
                f"Search costs {price:f} USD a prompt, however many queries it runs. Set a price for one."
            )
            return {}
        if any(number(other, SEARCH_KEY) != price for other in sizes.values()):
            self.notes.append("The price of a search depends on its context size. That of the medium size is taken.")
        return {"web_search": price}

    def _is_gemini(self) -> bool:
        return self.parts.litellm_provider in ("gemini", "vertex_ai", "vertex_ai-language-models")

    def _check_is_known(self, prices: Prices) -> None:
        has_output = self.parts.mode not in MODES_WITHOUT_OUTPUT
        for counter in ("input_text", "output_text") if has_output else ("input_text",):
            key = TOKEN_KEYS[counter][0]
            if not prices.get(counter) and (unused := self._unused()):
                raise Invalid(f"It is priced in a unit that has no counter here: {unused}.")
            if counter not in prices:
                raise Invalid(f"It has no {key}.")
            if not prices[counter] and not self.zero_is_free:
                raise Invalid(f"Its {key} is 0, which in this file can mean unknown. --zero-is-free takes it.")

    def _unused(self) -> str:
        rows = [self.entry, *self.parts.tiered_pricing]
        charged = {key for row in rows for key, value in row.items() if "cost" in key and value}
        return ", ".join(sorted(key for key in charged - self.used if not _NOT_FOR_US.search(key)))
