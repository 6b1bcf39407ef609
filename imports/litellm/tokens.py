"""An entry's token prices: by length, by service tier, and for thinking and the explicit cache."""

import re
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from common.errors import Invalid
from common.limits import MAX_COUNT
from imports.files import FLOAT_DIGITS, number, shaped
from imports.litellm.keys import SERVICE_TIERS, Entry, Keys, Prices
from imports.prices import Fields
from pricing.units import FALLBACKS

EXPLICIT_CACHE_KEY = "explicit_cache_read_input_token_cost"
TOKEN_KEYS = {
    "input_text": ["input_cost_per_token"],
    "input_audio": ["input_cost_per_audio_token"],
    "input_image": ["input_cost_per_image_token"],
    "input_video": ["input_cost_per_video_token"],
    "cache_read": ["cache_read_input_token_cost", "input_cost_per_token_cache_hit", EXPLICIT_CACHE_KEY],
    "cache_read_audio": ["cache_read_input_audio_token_cost"],
    "cache_write_5m": ["cache_creation_input_token_cost"],
    "cache_write_1h": ["cache_creation_input_token_cost_above_1hr"],
    "output_text": ["output_cost_per_token"],
    "output_audio": ["output_cost_per_audio_token"],
    "output_image": ["output_cost_per_image_token"],
    "reasoning": ["output_cost_per_reasoning_token"],
    "citation": ["citation_cost_per_token"],
}
MODES_WITHOUT_OUTPUT = ("embedding", "rerank", "moderation", "evaluation", "decisions", "audio_speech")
QWEN_PROVIDERS = ("dashscope", "qwencloud", "qwen_ai_platform")

_THRESHOLD = re.compile(r"_above_(\d{1,6})k_tokens")


class Band(NamedTuple):
    """The calls whose input is at least `start` tokens, up to the next band."""

    start: int
    prices: Prices


def token_fields(entry: Entry, zero_is_free: bool) -> Fields:
    stated = _stated_bands(entry, TOKEN_KEYS)
    stated[0].prices.update(_stand_ins(entry, stated[0].prices))
    if entry.parts.mode in MODES_WITHOUT_OUTPUT:
        stated[0].prices.setdefault("output_text", Decimal(0))
    bands = _whole_ranges(entry, stated, zero_is_free) if entry.parts.tiered_pricing else _whole_thresholds(stated)
    for band in bands:
        _check_is_known(entry, band.prices, zero_is_free)

    variants = []
    for ending, tier in SERVICE_TIERS.items():
        variants += _variants({"service_tier": tier}, _service_tier(entry, ending, bands))
    variants += _variants({"cache_type": "ephemeral"}, _stated_bands(entry, {"cache_read": [EXPLICIT_CACHE_KEY]}))
    if entry.parts.litellm_provider in QWEN_PROVIDERS:
        # With thinking on, Qwen charges its higher price for the answer as well as for the thoughts.
        thinking = _variants({"thinking": "on"}, _stated_bands(entry, {"output_text": TOKEN_KEYS["reasoning"]}))
        variants += thinking and [*thinking, {"when": {"thinking": "off"}}]
    return {"prices": bands[0].prices, "tiers": _with_bounds(_distinct(bands))[1:], "variants": variants}


def _stated_bands(entry: Entry, keys: Keys, ending: str = "") -> list[Band]:
    """What the entry says for each band, which may be nothing. The first band starts at 0."""
    shared = entry.prices(keys, ending)
    if rows := entry.parts.tiered_pricing:
        if not all("range" in row for row in rows):
            raise Invalid(_("Its tiers are not by the length of the input."))
        # A range holds for low < input <= high, and the last has no end here.
        ranges = sorted(((_low_end(row["range"]) + 1, row) for row in rows), key=lambda each: each[0])
        first, *later = (Band(start, shared | entry.prices(keys, ending, row)) for start, row in ranges)
        return [Band(0, first.prices), *later]
    thousands = sorted({int(found[1]) for key in entry.row if (found := _THRESHOLD.search(key))})
    past = 0 if entry.parts.litellm_provider == "xai" else 1  # xAI charges more from the threshold itself
    later = [Band(each * 1000 + past, entry.prices(keys, f"_above_{each}k_tokens{ending}")) for each in thousands]
    return [Band(0, shared), *later]


def _low_end(bounds: Any) -> int:
    low, _high = shaped(bounds, tuple[Any, Any])
    return int(number(low, "range", MAX_COUNT))


def _stand_ins(entry: Entry, prices: Prices) -> Prices:
    """Where text has no price of its own, usage that does not say what it counts is the model's medium."""
    media = {"input_audio": "input_text", "output_audio": "output_text", "output_image": "output_text"}
    return {text: prices[medium] for medium, text in media.items() if medium in prices and not _has_price(entry, text)}


def _has_price(entry: Entry, counter: str) -> bool:
    return any(row.get(TOKEN_KEYS[counter][0]) for row in [entry.row, *entry.parts.tiered_pricing])


def _whole_thresholds(stated: list[Band]) -> list[Band]:
    """Past a threshold, whatever is not restated stays as it was."""
    bands = stated[:1]
    for start, prices in stated[1:]:
        bands.append(Band(start, bands[-1].prices | prices))
    return bands


def _whole_ranges(entry: Entry, stated: list[Band], zero_is_free: bool) -> list[Band]:
    """A range inherits nothing, so what only the first one prices must not shine through from the base."""
    first, *later = stated
    bands = [first]
    for start, prices in later:
        _check_is_known(entry, prices, zero_is_free)
        bands.append(Band(start, {counter: _price_of(counter, prices) for counter in first.prices | prices}))
    return bands


def _price_of(counter: str, prices: Prices) -> Decimal:
    while counter not in prices and counter in FALLBACKS:
        counter = FALLBACKS[counter]
    return prices.get(counter, Decimal(0))


def _service_tier(entry: Entry, ending: str, standard: list[Band]) -> list[Band]:
    bands: list[Band] = []
    shares: Prices = {}  # of the standard price, in the last band that stated one
    for (start, stated), (_start, usual) in zip(_stated_bands(entry, TOKEN_KEYS, ending), standard, strict=True):
        # The file often gives a tier's price for short calls alone. A longer one rises as the standard price does.
        prices = {counter: FLOAT_DIGITS.multiply(_price_of(counter, usual), share) for counter, share in shares.items()}
        prices |= stated | _stand_ins(entry, stated)
        for counter, fallback in FALLBACKS.items():
            # A price that only repeats that of plain text goes on doing so.
            if (
                counter not in prices
                and fallback in prices
                and counter in usual
                and usual[counter] == usual.get(fallback)
            ):
                prices[counter] = prices[fallback]
        shares |= {counter: price / whole for counter, price in stated.items() if (whole := _price_of(counter, usual))}
        bands.append(Band(start, prices))
    return bands


def _variants(when: Fields, bands: list[Band]) -> list[Fields]:
    return [{"when": when} | rule for rule in _with_bounds(_distinct(bands)) if rule["prices"]]


def _distinct(bands: list[Band]) -> list[Band]:
    return [next(alike) for _prices, alike in groupby(bands, lambda band: band.prices)]


def _with_bounds(bands: list[Band]) -> list[Fields]:
    ends = [band.start for band in bands[1:]]
    return [
        {"min_input": band.start or None, "max_input": end, "prices": band.prices}
        for band, end in zip(bands, [*ends, None], strict=True)
    ]


def _check_is_known(entry: Entry, prices: Prices, zero_is_free: bool) -> None:
    has_output = entry.parts.mode not in MODES_WITHOUT_OUTPUT
    for counter in ("input_text", "output_text") if has_output else ("input_text",):
        if prices.get(counter):
            continue
        key = TOKEN_KEYS[counter][0]
        if unused := [name for name in entry.unused() if not name.endswith(tuple(SERVICE_TIERS))]:
            raise Invalid(_("It is priced in a unit that has no counter here: %s.") % ", ".join(unused))
        if counter not in prices:
            raise Invalid(_("It has no %s.") % key)
        if not zero_is_free:
            raise Invalid(_("Its %s is 0, which in this file can mean unknown. --zero-is-free takes it.") % key)
