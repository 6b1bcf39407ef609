from datetime import date, datetime, time

from django.utils import timezone


def start_of(day: date) -> datetime:
    """The day's first instant on the site's clock."""
    return datetime.combine(day, time.min, timezone.get_default_timezone())
