"""A night as people mean it: "Friday 22:00 to 08:00" ends on Saturday morning.

A stored window tests the day on which a call ended, so such a night is stored as an evening and the next morning.
"""

from typing import Any

from pricing.definition import EVERY_DAY
from pricing.week import passes_midnight

Rule = dict[str, Any]


def as_stored(typed: Rule) -> list[Rule]:
    window = {name: value for name, value in typed.items() if name != "same_day"}
    if typed.get("same_day") or not _is_night_of_some_days(window):
        return [window]
    next_days = sorted(day % len(EVERY_DAY) + 1 for day in window["days"])
    return [window | {"end": "24:00"}, window | {"start": "00:00", "days": next_days}]


def as_typed(stored: list[Rule]) -> list[Rule]:
    """What `as_stored` would turn back into these very windows."""
    typed: list[Rule] = []
    for window in stored:
        night = typed[-1] | {"end": window["end"]} if typed else None
        if night and as_stored(night) == [typed[-1], window]:
            typed[-1] = night
        else:
            typed.append(window | {"same_day": True} if _is_night_of_some_days(window) else window)
    return typed


def _is_night_of_some_days(window: Rule) -> bool:
    return set(window.get("days") or EVERY_DAY) != set(EVERY_DAY) and passes_midnight(window["start"], window["end"])
