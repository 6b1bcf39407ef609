"""The site's holidays: mainland China's public holidays, with the dates that the operator adds or removes."""

from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import get_language

from common import db
from common.models import PRICE_CHANGES
from ledger import events
from pricing.models import Holiday

MAX_REMEMBERED_YEARS = 32


class Day(NamedTuple):
    date: date
    name: str
    is_holiday: bool  # False for a public holiday that the operator has removed
    is_public: bool


@lru_cache(maxsize=MAX_REMEMBERED_YEARS)
def public_holidays(year: int, language: str = "zh_CN") -> dict[date, str]:
    import holidays  # slow to import, and most sites never ask

    return dict(holidays.country_holidays("CN", years=year, language=language))


def holidays_in(year: int) -> list[Day]:
    """The year's public holidays, removed ones too, and the dates that were added, in order."""
    public = _public_names(year)
    days = {day: Day(day, name, True, True) for day, name in public.items()}
    for change in Holiday.objects.filter(date__year=year):
        name = change.name or public.get(change.date, "")
        days[change.date] = Day(change.date, name, change.is_holiday, change.date in public)
    return sorted(days.values())


def day_of(day: date) -> Day:
    return next((each for each in holidays_in(day.year) if each.date == day), Day(day, "", False, False))


@transaction.atomic
def set_holiday(day: date, is_holiday: bool, actor: str, name: str = "") -> Day:
    """Add a date to the site's holidays, or take one out. Only what differs from the public holidays is stored."""
    db.advisory_lock(PRICE_CHANGES)
    before = day_of(day)
    name = name if is_holiday else ""
    if is_holiday == before.is_public and not name:
        Holiday.objects.filter(date=day).delete()
    else:
        Holiday.objects.update_or_create(date=day, defaults={"is_holiday": is_holiday, "name": name})
    after = day_of(day)
    if after != before:
        detail = {"date": day, "name": after.name, "is_holiday": {"from": before.is_holiday, "to": is_holiday}}
        events.log("holiday.changed", actor, detail=detail)
    return after


def _public_names(year: int) -> dict[date, str]:
    return public_holidays(year, "zh_CN" if (get_language() or "").startswith("zh") else "en_US")
