"""Entries that are priced by the picture, clip, second, character, page or query."""

import math
import re
from collections import defaultdict
from decimal import Decimal

from django.utils.translation import gettext as _

from common.errors import Invalid
from imports import sizes
from imports.files import FLOAT_DIGITS, number, shaped
from imports.litellm.keys import SERVICE_TIERS, Entry, Keys, Prices, Row
from imports.prices import Fields

MEGAPIXEL = 1024 * 1024
CLIP_KEY = "output_cost_per_video_clip"

_SPOKEN = {"characters": ["input_cost_per_character"]}
_HEARD = {"seconds": ["output_cost_per_second", "input_cost_per_second"]}
_QUERIES = {"per_call": ["input_cost_per_query"]}
_GIVEN_PICTURES = {"input_images": ["input_cost_per_image"]}
KEYS_BY_MODE: dict[str | None, Keys] = {
    "audio_speech": _SPOKEN | {"seconds": ["output_cost_per_second"], "per_call": ["output_cost_per_image"]},
    "audio_transcription": _HEARD,
    "realtime": _HEARD,
    "ocr": {"pages": ["ocr_cost_per_page"]},
    "rerank": _QUERIES,
    "search": _QUERIES,
    None: _SPOKEN,
}
# These modes' entries also state what a second or a picture comes to on average, where tokens are what is billed.
_AVERAGED = {
    "audio_speech": "output_cost_per_audio_token",
    "audio_transcription": "output_cost_per_token",
    "realtime": "output_cost_per_audio_token",
    "image_generation": "output_cost_per_image_token",
    "image_edit": "output_cost_per_image_token",
}


def media_fields(entry: Entry) -> Fields | None:
    """None for an entry that is priced by tokens, or not at all."""
    mode = entry.parts.mode
    has_input_tokens = entry.row.get("input_cost_per_token") or entry.row.get("input_cost_per_audio_token")
    if has_input_tokens and entry.row.get(_AVERAGED.get(mode or "", "")):
        entry.used |= {
            "input_cost_per_second",
            "output_cost_per_second",
            "input_cost_per_image",
            "output_cost_per_image",
        }
        return None
    if mode in ("image_generation", "image_edit"):
        return _pictures(entry)
    if mode == "video_generation":
        return _clips(entry) if isinstance(entry.row.get(CLIP_KEY), dict) else _video(entry)
    keys = KEYS_BY_MODE.get(mode, {})
    if prices := entry.charged(keys):
        by_tier = {tier: entry.charged(keys, ending) for ending, tier in SERVICE_TIERS.items()}
        variants = [{"when": {"service_tier": tier}, "prices": each} for tier, each in by_tier.items() if each]
        return {"prices": prices, "variants": variants}
    return None


def _pictures(entry: Entry) -> Fields | None:
    """A picture is priced `per_call`, which a gateway may count as `calls` or as `images`."""
    made, given = entry.number("output_cost_per_image"), entry.number("input_cost_per_image")
    named = _by_resolution(entry, "output_cost_per_image", sizes.PICTURES)
    if named:
        fields = _with_resolutions("per_call", made, named, sizes.PICTURES, usual="1k")
    elif entry.row.get("output_cost_per_pixel"):
        fields = _by_pixels(entry, "output_cost_per_pixel", made)
        given = given or entry.number("input_cost_per_pixel") * MEGAPIXEL
    elif made:
        fields = {"prices": {"per_call": made}}
    elif given:  # older entries call the prices of a picture "input"
        entry.used.add("input_cost_per_pixel")
        return {"prices": {"per_call": given}}
    elif entry.row.get("input_cost_per_pixel"):
        return _by_pixels(entry, "input_cost_per_pixel", made)
    else:
        return None
    is_a_copy = entry.row.get("input_cost_per_image") == entry.row.get("output_cost_per_image") is not None
    if given and not is_a_copy:
        fields["prices"]["input_images"] = FLOAT_DIGITS.plus(given)
    return fields


def _by_pixels(entry: Entry, key: str, usual_price: Decimal) -> Fields:
    rate = entry.number(key)

    def price_of(size: str) -> Decimal:
        pixels = math.prod(map(int, re.findall(r"\d+", size)))
        if entry.parts.litellm_provider == "fal_ai":  # it rounds each picture up to whole megapixels
            pixels = math.ceil(pixels / MEGAPIXEL) * MEGAPIXEL
        return round(rate * pixels, 9)

    if own_size := re.search(r"\d{1,5}-x-\d{1,5}", entry.name):
        return {"prices": {"per_call": usual_price or price_of(own_size[0])}}
    costing = defaultdict(list)
    for size in (size for alike in sizes.PICTURES.values() for size in alike):
        costing[price_of(size)].append(size)
    variants = [{"when": {"size": alike}, "prices": {"per_call": price}} for price, alike in costing.items()]
    return {"prices": {"per_call": usual_price or price_of("1024x1024")}, "variants": variants}


def _video(entry: Entry) -> Fields | None:
    given = entry.charged(_GIVEN_PICTURES)
    if whole := entry.charged({"per_call": [CLIP_KEY, "output_cost_per_video"]}):
        return {"prices": whole | given}
    rate = entry.number("output_cost_per_video_per_second") or entry.number("output_cost_per_second")
    named = _by_resolution(entry, "output_cost_per_second", sizes.VIDEOS)
    if not rate and not named:
        return None
    fields = _with_resolutions("seconds", rate, named, sizes.VIDEOS, usual="720p")
    fields["prices"] |= given
    return fields


def _clips(entry: Entry) -> Fields:
    """A table of prices by length and resolution, as prices for a second."""
    entry.used.add(CLIP_KEY)
    dearest: Prices = {}
    exact = []
    for length, row in shaped(entry.row[CLIP_KEY], dict[str, Row]).items():
        if not (seconds := re.fullmatch(r"([1-9][0-9]{0,2})s", length)) or not row:
            raise Invalid(_("It is priced in a unit that has no counter here: %s.") % CLIP_KEY)
        for resolution, price in row.items():
            rate = round(number(price, CLIP_KEY) / int(seconds[1]), 12)
            dearest[resolution] = max(rate, dearest.get(resolution, rate))
            exact.append({"when": {"duration": seconds[1], "resolution": resolution}, "prices": {"seconds": rate}})
    entry.notes.append(
        _("A clip is billed at the dearest length's price for a second, unless it has the option duration.")
    )
    if not dearest:
        raise Invalid(_("It has no %s.") % CLIP_KEY)
    variants = _resolution_variants("seconds", dearest, sizes.VIDEOS)
    return {"prices": {"seconds": dearest.get("720p") or max(dearest.values())}, "variants": variants + exact}


def _by_resolution(entry: Entry, stem: str, known: dict[str, list[str]]) -> Prices:
    """Keys such as `output_cost_per_image_2K`, from the smallest resolution up."""
    keys = {key.lower(): key for key, value in entry.row.items() if value}
    return {name: entry.number(keys[f"{stem}_{name}"]) for name in known if f"{stem}_{name}" in keys}


def _with_resolutions(unit: str, base: Decimal, named: Prices, known: dict[str, list[str]], usual: str) -> Fields:
    """A resolution that the file does not name takes the base price, unless it is above all that it names."""
    if not named:
        return {"prices": {unit: base}}
    order = list(known)
    highest = max(map(order.index, [*named, usual]))
    unnamed = dict.fromkeys(order[: highest + 1], base) if base else {}
    base = base or named.get(usual) or max(named.values())
    return {"prices": {unit: base}, "variants": _resolution_variants(unit, unnamed | named, known)}


def _resolution_variants(unit: str, prices: Prices, known: dict[str, list[str]]) -> list[Fields]:
    """Some APIs take a resolution as `size`, by name or in pixels."""
    costing = defaultdict(list)
    for name, price in prices.items():
        costing[price].append(name)
    by_size, by_resolution = [], []
    for price, names in costing.items():
        in_pixels = [size for name in names for size in known.get(name, ())]
        by_size.append({"when": {"size": names + in_pixels}, "prices": {unit: price}})
        by_resolution.append({"when": {"resolution": names}, "prices": {unit: price}})
    return by_size + by_resolution
