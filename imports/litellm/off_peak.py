"""LiteLLM's off-peak hours, which are in UTC, as windows on the site's clock."""

import re
from datetime import tzinfo
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from common.errors import Invalid
from imports.files import shaped
from imports.week import DAY, WEEK, minutes_ahead, windows_over, zone_named
from pricing.definition import EVERY_DAY, Weekdays

_SPAN = re.compile(r"([01]?\d|2[0-4]):([0-5]\d)-([01]?\d|2[0-4]):([0-5]\d)")


class _Hours(msgspec.Struct):
    hours_utc: str | list[str] = []
    weekdays: Weekdays | None = None


class _OffPeak(_Hours):
    windows: list[_Hours] = []
    weekday_timezone: str = "UTC"


def local_windows(off_peak: Any, site_zone: tzinfo) -> list[dict[str, Any]]:
    stated = shaped(off_peak, _OffPeak)
    weekday_offset, site_offset = minutes_ahead(zone_named(stated.weekday_timezone)), minutes_ahead(site_zone)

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
        raise Invalid(_("Its off-peak prices have no hours."))
    return windows_over(covered)


def _minutes(span: str) -> list[int]:
    if not (parts := _SPAN.fullmatch(span.replace(" ", ""))):
        raise Invalid(_("The off-peak hours %r are not HH:MM-HH:MM.") % span[:40])
    start, end = int(parts[1]) * 60 + int(parts[2]), int(parts[3]) * 60 + int(parts[4])
    return [(start + step) % DAY for step in range((end - start) % DAY or DAY)]
