"""What new-api's code charges, which `/api/pricing` does not show."""

import re
from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from imports.prices import Fields

VIDEO_ENDPOINT = "openai-video"

_BY_THE_SECOND = re.compile(r"sora|veo-?\d|wanx?\d.*(2v|video)", re.IGNORECASE)
_WIDE = ["1792x1024", "1024x1792"]


def is_billed_by_the_second(name: str, endpoints: list[str]) -> bool:
    """new-api multiplies the price "for a call" of such a model by the clip's length."""
    return VIDEO_ENDPOINT in endpoints or bool(_BY_THE_SECOND.search(name))


def video_variants(name: str) -> list[Fields]:
    if "sora" not in name.lower():
        return []
    return [{"when": {"size": ["720x1280", "1280x720"]}}, {"when": {"size": _WIDE}, "factor": Decimal("1.666667")}]


def picture_variants(name: str) -> list[Fields]:
    if not name.startswith("dall-e"):
        return []
    variants: list[Fields] = [
        {"when": {"size": "256x256"}, "factor": Decimal("0.4")},
        {"when": {"size": "512x512"}, "factor": Decimal("0.45")},
        {"when": {"size": "1024x1024"}},
        {"when": {"size": _WIDE}, "factor": 2},
    ]
    if name == "dall-e-3":
        variants += [
            {"when": {"quality": "standard"}},
            {"when": {"quality": "hd"}, "factor": 2},
            {"when": {"quality": "hd", "size": _WIDE}, "factor": Decimal("0.75")},  # 3 times in all, and not 4
        ]
    return variants


def unshown_charges(name: str, fields: Fields, by_expression: bool) -> Iterator[str]:
    """Those that this model may have had, and that its imported prices lack."""
    prices, name = fields["prices"], name.lower()
    if "input_text" in prices and prices["output_text"]:
        if re.search(r"^(gpt-(?!image)|o\d|chatgpt)|claude|search", name):
            yield _("new-api also charges for web searches and hosted tools. Set their prices if you sell them.")
        if "gemini" in name and "input_audio" not in prices and not by_expression:
            yield _("new-api has a price of its own for Gemini's audio input. Here it costs as text until you set one.")
        if "grok" in name:
            yield _("new-api can charge a fee for a request that xAI rejects as a violation. There is none here.")
    if by_expression:
        return
    if "seconds" in prices:
        yield _("Its price is taken as that of one second. If the old site charged by the clip, give --per-call.")
        if not fields["variants"]:
            yield _("new-api may charge more for a higher resolution. Add a variant for each that you sell.")
    elif re.search(r"seedance|kling|vidu|hailuo|jimeng", name):
        yield _("new-api may scale this price by a clip's length, resolution or inputs. Check it against the log.")
