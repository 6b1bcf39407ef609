"""The disjoint units that a call is counted in. Each has a price of the same name.

To add a unit, add one entry to `UNITS`.
"""

import difflib
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from common.errors import Invalid
from common.limits import MAX_ID_LENGTH

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Quantity = int | Decimal  # a Decimal only where it is not whole
Counters = dict[str, Quantity]  # zeros are left out
Lane = Literal["input", "output", "cache_read", "cache_write"]
Side = Literal["input", "output"]

MILLION = 10**6
TOOL_PREFIX = "tool."
MAX_REMEMBERED_TOOLS = 1000
_TOOL = re.compile(r"tool\.[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}")


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    code: str  # names it in a stored call, for ever: never change one
    label: "StrOrPromise"
    per: int = 1  # how many a price is for
    lane: Lane = "input"  # which of a window's time multipliers applies
    fallback: str | None = None  # whose price stands in for one that is unset
    side: Side | None = None  # the length that it is part of
    position: int = 0  # where it lies within that side
    is_token: bool = False
    is_tool: bool = False  # run by the provider for a fee, which no variant's factor changes
    decimals: int = 0  # of a quantity; more round up


def _tokens(
    name: str, code: str, label: "StrOrPromise", lane: Lane, fallback: str | None, side: Side | None, position: int
) -> Unit:
    return Unit(name, code, label, MILLION, lane, fallback, side, position, is_token=True)


# In the order that people read them. A unit comes after the one that it falls back to.
UNITS = (
    _tokens("input_text", "in", _("Text input"), "input", None, "input", 9),
    _tokens("input_audio", "ia", _("Audio input"), "input", "input_text", "input", 6),
    _tokens("input_image", "ii", _("Image input"), "input", "input_text", "input", 7),
    _tokens("input_video", "iv", _("Video input"), "input", "input_text", "input", 8),
    _tokens("cache_read", "cr", _("Cache read"), "cache_read", "input_text", "input", 1),
    _tokens("cache_read_audio", "cra", _("Cache read (audio)"), "cache_read", "cache_read", "input", 2),
    _tokens("cache_read_image", "cri", _("Cache read (image)"), "cache_read", "cache_read", "input", 3),
    _tokens("cache_write_5m", "cw", _("Cache write (5 min)"), "cache_write", "input_text", "input", 5),
    _tokens("cache_write_1h", "cw1h", _("Cache write (1 hour)"), "cache_write", "cache_write_5m", "input", 4),
    _tokens("output_text", "o", _("Text output"), "output", None, "output", 4),
    _tokens("output_audio", "oa", _("Audio output"), "output", "output_text", "output", 2),
    _tokens("output_image", "oi", _("Image output"), "output", "output_text", "output", 3),
    _tokens("reasoning", "r", _("Reasoning"), "output", "output_text", "output", 1),
    _tokens("citation", "cite", _("Citations"), "input", "input_text", None, 0),
    Unit("seconds", "sec", _("Audio or video seconds"), decimals=3),
    Unit("characters", "ch", _("Characters"), per=MILLION),
    Unit("images", "img", _("Pictures made")),
    Unit("input_images", "iimg", _("Pictures given")),
    Unit("pages", "pg", _("Document pages")),
    Unit("web_search", "search", _("Web search"), is_tool=True),
    Unit("per_call", "call", _("Per call")),
)

_BY_NAME = {unit.name: unit for unit in UNITS}
_BY_CODE = {unit.code: unit for unit in UNITS}


def _names_on(side: Side | None) -> tuple[str, ...]:
    return tuple(unit.name for unit in sorted(UNITS, key=lambda unit: unit.position) if unit.side == side)


INPUT = _names_on("input")  # in the order that they lie in a prompt
OUTPUT = _names_on("output")
COUNTERS = INPUT + OUTPUT + _names_on(None)  # in the order that a bill lists them
TOKENS = tuple(name for name in COUNTERS if _BY_NAME[name].is_token)
MEASURED = frozenset(unit.name for unit in UNITS if not unit.is_tool and unit.name != "per_call")  # not a fee
CACHE_READS = tuple(unit.name for unit in UNITS if unit.lane == "cache_read")
CACHED_MEDIA = frozenset(CACHE_READS) - {"cache_read"}  # each stays inside `cache_read` unless it has a price
NOT_TOKENS = MEASURED - frozenset(TOKENS)  # such as seconds and pictures
LABELS = {unit.name: unit.label for unit in UNITS}
FALLBACKS = {unit.name: unit.fallback for unit in UNITS if unit.fallback}


def is_unit(name: str) -> bool:
    return name in _BY_NAME or _TOOL.fullmatch(name) is not None


def unknown_unit(name: str, param: str) -> Invalid:
    if name.startswith(TOOL_PREFIX):
        return Invalid(
            str(_("A tool's name is up to 64 letters, digits, dots, colons, hyphens and underscores.")), param
        )
    nearest = difflib.get_close_matches(name[:MAX_ID_LENGTH], COUNTERS, 1, cutoff=0)[0]
    return Invalid(_("No counter has this name. Did you mean %s?") % nearest, param)


def unit_of(name: str) -> Unit:
    """A unit of the table, or a hosted tool such as `tool.file_search`. Raises KeyError for any other name."""
    return _BY_NAME.get(name) or _hosted_tool(name)


def unit_with_code(code: str) -> Unit:
    return _BY_CODE.get(code) or _hosted_tool(code)


def reading_order(name: str) -> tuple[int, str]:
    """A sort key for names of units: as in the table, then tools by name."""
    return (UNITS.index(_BY_NAME[name]) if name in _BY_NAME else len(UNITS)), name


@lru_cache(maxsize=MAX_REMEMBERED_TOOLS)
def _hosted_tool(name: str) -> Unit:
    if not _TOOL.fullmatch(name):
        raise KeyError(name)
    label = format_lazy(_("Tool: {name}"), name=name.removeprefix(TOOL_PREFIX))
    return Unit(name, name, label, is_tool=True)
