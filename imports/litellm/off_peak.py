"""LiteLLM's off-peak hours, which are in UTC, as windows on the site's clock."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from common.errors import Invalid
from imports.files import shaped
from pricing.definition import EVERY_DAY, Weekdays

DAY = 24 * 60  # minutes, as is every time here
WEEK = 7 * DAY

_SPAN = re.compile(r"([01]?\d|2[0-4]):([0-5]\d)-([01]?\d|2[0-4]):([0-5]\d)")


class _Hours(msgspec.Struct):
    hours_utc: str | list[str] = []
    weekdays: Weekdays | None = None


class _OffPeak(_Hours):
    windows: list[_Hours] = []
    weekday_timezone: str = "UTC"


def local_windows(off_peak: Any, site_zone: tzinfo) -> list[dict[str, Any]]:
    stated = shaped(off_peak, _OffPeak)
    try:
        weekday_offset = _offset(ZoneInfo(stated.weekday_timezone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f"The time zone {stated.weekday_timezone!r} is not known.") from None
    site_offset = _offset(site_zone)

    # A window can straddle midnight on any of three clocks, so mark the week's minutes and cut them up afresh.
    covered: set[int] = set()
    for window in [stated, *stated.windows]:
        spans = [window.hours_utc] if isinstance(window.hours_utc, str) else window.hours_utc
        minutes = {minute for span in spans for minute in _minutes(span)}
        covered.update(
            (utc + site_offset) % WEEK
            for utc in range(WEEK)
            if utc % DAY in minutes and (utc + weekday_offset) % WEEK // DAY + 1 in (window.weekdays or EVERY_DAY)
        )
    if not covered:
        raise Invalid("Its off-peak prices have no hours.")

    days_of: dict[tuple[int, int], list[int]] = {}
    for day in EVERY_DAY:
        for run in _runs([(day - 1) * DAY + minute in covered for minute in range(DAY)]):
            days_of.setdefault(run, []).append(day)
    return [
        {"start": _clock(start), "end": _clock(end), "days": None if tuple(days) == EVERY_DAY else days}
        for (start, end), days in days_of.items()
    ]


def _offset(zone: tzinfo) -> int:
    today = datetime.now(UTC)
    offsets = {(today + timedelta(weeks=week)).astimezone(zone).utcoffset() for week in range(53)}
    if len(offsets) > 1:
        raise Invalid(
            f"Its off-peak hours are fixed in UTC, so no window follows them on the changing clock of {zone}."
        )
    return (offsets.pop() or timedelta()) // timedelta(minutes=1)


def _minutes(span: str) -> list[int]:
    if not (parts := _SPAN.fullmatch(span.replace(" ", ""))):
        raise Invalid(f"The off-peak hours {span!r} are not HH:MM-HH:MM.")
    start, end = int(parts[1]) * 60 + int(parts[2]), int(parts[3]) * 60 + int(parts[4])
    return [(start + step) % DAY for step in range((end - start) % DAY or DAY)]


def _runs(is_covered: list[bool]) -> list[tuple[int, int]]:
    """One day's windows. Its first and last are one if both touch midnight."""
    groups = [list(minutes) for covered, minutes in groupby(range(DAY), is_covered.__getitem__) if covered]
    runs = [(minutes[0], minutes[-1] + 1) for minutes in groups]
    if len(runs) > 1 and is_covered[0] and is_covered[-1]:
        return [*runs[1:-1], (runs[-1][0], runs[0][1])]
    return runs


def _clock(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"
