"""Hours of the week on another program's clock, as windows on the site's. Every time here is in minutes."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.utils.translation import gettext as _

from common.errors import Invalid
from pricing.definition import EVERY_DAY

DAY = 24 * 60
WEEK = 7 * DAY


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(_("The time zone %r is not known.") % name[:80]) from None


def minutes_ahead(zone: tzinfo, of: tzinfo = UTC) -> int:
    today = datetime.now(UTC)
    year = [today + timedelta(weeks=week) for week in range(53)]
    gaps = {at.astimezone(zone).replace(tzinfo=None) - at.astimezone(of).replace(tzinfo=None) for at in year}
    if len(gaps) > 1:
        cause = _("Its hours are fixed in %(theirs)s, so no window follows them on the changing clock of %(ours)s.")
        raise Invalid(cause % {"theirs": of, "ours": zone})
    return gaps.pop() // timedelta(minutes=1)


def windows_over(covered: Collection[int]) -> list[dict[str, Any]]:
    """The windows that cover just these minutes, which count from the start of Monday."""
    days_of: dict[tuple[int, int], list[int]] = {}
    for day in EVERY_DAY:
        for run in _runs([(day - 1) * DAY + minute in covered for minute in range(DAY)]):
            days_of.setdefault(run, []).append(day)
    return [
        {"start": _clock(start), "end": _clock(end), "days": None if tuple(days) == EVERY_DAY else days}
        for (start, end), days in days_of.items()
    ]


def _runs(is_covered: list[bool]) -> list[tuple[int, int]]:
    """One day's windows. Its first and last are one if both touch midnight."""
    groups = [list(minutes) for covered, minutes in groupby(range(DAY), is_covered.__getitem__) if covered]
    runs = [(minutes[0], minutes[-1] + 1) for minutes in groups]
    if len(runs) > 1 and is_covered[0] and is_covered[-1]:
        return [*runs[1:-1], (runs[-1][0], runs[0][1])]
    return runs


def _clock(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"
