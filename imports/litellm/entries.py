"""One entry of LiteLLM's price file as a price definition."""

from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from common.limits import EARLIEST_TIME, LATEST_TIME, MAX_COUNT
from imports.files import number, shaped
from imports.litellm.keys import Entry, Parts, Prices, Row
from imports.litellm.media import media_fields
from imports.litellm.off_peak import local_windows
from imports.litellm.tokens import TOKEN_KEYS, token_fields
from imports.prices import Fields, StatedModel

SEARCH_KEY = "search_context_cost_per_query"
GEMINI_PROVIDERS = ("gemini", "vertex_ai", "vertex_ai-language-models")
FEE_KEYS = {
    "per_call": ["input_cost_per_request"],
    "tool.google_maps": ["google_maps_grounding_cost_per_query"],
    "tool.code_interpreter": ["code_interpreter_cost_per_session"],
}
# Each key of a factor, and the values of `inference_geo` that it is for.
UPLIFT_KEYS = {
    "regional_processing_uplift_multiplier_us": ["us"],
    "regional_processing_uplift_multiplier_eu": ["eu"],
    "regional_endpoint_uplift_multiplier": ["regional", "us", "eu"],
    "fedramp_uplift_multiplier": ["fedramp"],
}


def read_entry(name: str, row: Any, now: datetime, site_zone: tzinfo, zero_is_free: bool = False) -> StatedModel:
    stages = {now: row}
    for change in sorted(shaped(row, Parts).scheduled_pricing, key=_start):
        row = stages[max(_start(change), now)] = row | change
    entries = {at: Entry(name, stage) for at, stage in stages.items()}
    fields = {at: definition_of(entry, site_zone, zero_is_free) for at, entry in entries.items()}
    return StatedModel(name, fields.pop(now), list(fields.items()), entries[now].notes)


def definition_of(entry: Entry, site_zone: tzinfo, zero_is_free: bool = False) -> Fields:
    fees = entry.charged(FEE_KEYS) | _search(entry)
    fields = media_fields(entry) or _by_tokens(entry, site_zone, zero_is_free)
    fields["currency"] = "USD"
    fields["prices"] = fees | fields["prices"]
    fields["variants"] = fields.get("variants", []) + _uplifts(entry)
    for field, key in ("context_window", "max_input_tokens"), ("max_output_tokens", "max_output_tokens"):
        if isinstance(entry.row.get(key), int | Decimal) and number(entry.row[key], key, MAX_COUNT) > 0:
            fields[field] = int(entry.row[key])
    if unused := entry.unused():
        entry.notes.append(_("These prices have no counter here, and are left out: %s.") % ", ".join(unused))
    return fields


def _start(change: Row) -> datetime:
    start = shaped(change.get("effective_at"), datetime)
    return min(max(start if start.tzinfo else start.replace(tzinfo=UTC), EARLIEST_TIME), LATEST_TIME)


def _by_tokens(entry: Entry, site_zone: tzinfo, zero_is_free: bool) -> Fields:
    fields = token_fields(entry, zero_is_free)
    if entry.parts.mode == "embedding" and "input_image" not in fields["prices"]:
        fields["prices"] = fields["prices"] | entry.charged({"input_images": ["input_cost_per_image"]})
    if off_peak := entry.parts.off_peak_pricing:
        prices = entry.prices(TOKEN_KEYS, row=off_peak)
        fields["time_prices"] = [window | {"prices": prices} for window in local_windows(off_peak, site_zone)]
    return fields


def _search(entry: Entry) -> Prices:
    entry.used.add(SEARCH_KEY)
    by_size = entry.parts.search_context_cost_per_query
    price = number(by_size.get("search_context_size_medium") or 0, SEARCH_KEY)
    if not price:
        return {}
    default_unit = "per_prompt" if entry.parts.litellm_provider in GEMINI_PROVIDERS else "per_query"
    if (entry.parts.web_search_billing_unit or default_unit) != "per_query":
        note = _("Search costs %s USD a prompt, however many queries it runs. Set a price for one.")
        entry.notes.append(note % f"{price:f}")
        return {}
    if any(number(other, SEARCH_KEY) != price for other in by_size.values()):
        entry.notes.append(_("The price of a search depends on its context size. That of the medium size is taken."))
    return {"web_search": price}


def _uplifts(entry: Entry) -> list[Fields]:
    factors = {
        region: entry.number(key) for key, regions in UPLIFT_KEYS.items() if entry.row.get(key) for region in regions
    }
    own = entry.parts.provider_specific_entry or {}
    factors |= {region: number(own[region], region) for region in ("us", "eu") if own.get(region)}
    variants = [
        {"when": {"inference_geo": [region for region in factors if factors[region] == factor]}, "factor": factor}
        for factor in sorted(set(factors.values()))
    ]
    if own.get("fast"):
        variants.append({"when": {"speed": "fast"}, "factor": number(own["fast"], "fast")})
    return variants
