"""Words for prices and their rules that both sites use."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from pricing.definition import EVERY_DAY, Window
from pricing.units import LABELS, MILLION, NOT_TOKENS, Counters, reading_order, unit_of
from pricing.week import passes_midnight


def priced_per(counter: str) -> str:
    """What one price buys."""
    unit = unit_of(counter)
    if unit.is_token:
        return _("million tokens")
    own_words = {
        "seconds": pgettext("unit", "second"),
        "characters": pgettext("unit", "million characters"),
        "images": pgettext("unit", "picture"),
        "input_images": pgettext("unit", "picture"),
        "pages": pgettext("unit", "page"),
        "web_search": pgettext("unit", "search"),
        "per_call": pgettext("unit", "call"),
    }
    return own_words.get(counter) or (pgettext("unit", "million") if unit.per == MILLION else pgettext("unit", "use"))


def measures_text(counters: Counters) -> str:
    """The seconds, pictures and other amounts that are not tokens."""
    names = sorted(NOT_TOKENS.intersection(counters), key=reading_order)
    return " · ".join(f"{LABELS[name]} {Decimal(counters[name]).normalize():,f}" for name in names)


def condition_text(when: Mapping[str, Any]) -> str:
    """A variant's `when`, or a call's options."""
    return ", ".join(
        f"{name}={value if isinstance(value, str) else '|'.join(value)}" for name, value in sorted(when.items())
    )


def window_text(window: Window) -> str:
    days = sorted(set(window.days or EVERY_DAY))
    names = [str(WEEKDAYS_ABBR[day - 1]) for day in days]
    if len(days) == len(EVERY_DAY):
        which = _("Every day")
    elif len(days) > 2 and days[-1] - days[0] == len(days) - 1:
        which = _("%(first)s to %(last)s") % {"first": names[0], "last": names[-1]}
    else:
        which = " / ".join(names)
    if window.start == window.end:
        hours = _("all day")
    elif len(days) < len(EVERY_DAY) and passes_midnight(window.start, window.end):
        hours = f"00:00–{window.end}, {window.start}–24:00"  # "Friday 22:00–08:00" would be read as one night
    else:
        hours = f"{window.start}–{window.end}"
    exception = _("except on holidays")
    return f"{which} {hours} ({exception})" if window.except_holidays else f"{which} {hours}"
