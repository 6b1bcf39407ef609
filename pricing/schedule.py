"""A model's price versions over time, and how an edit is carried into those that are still to come.

A version is a whole copy and is never deleted. Of two with the same start the newer counts, so a scheduled change is
cancelled by a version that repeats the prices before it.
"""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from pricing.models import PriceVersion, place_in_force

Fields = dict[str, Any]

# These hold amounts in the definition's currency.
_MONEY_FIELDS = ("currency", "prices", "tiers", "segments", "time_prices", "variants")
# What a rule sets. The rest of a rule says when it applies, and so tells it from the others in its list.
_EFFECTS = ("prices", "factor", "context_window", "max_output_tokens", "input", "output", "cache_read", "cache_write")


class ScheduledChange(NamedTuple):
    version: PriceVersion
    before: Fields


def in_force(versions: Iterable[PriceVersion], at: datetime) -> PriceVersion:
    """`versions` are in the order of their starts."""
    ordered = list(versions)
    return ordered[place_in_force([version.effective_from for version in ordered], at)]


def starting_after(versions: Iterable[PriceVersion], at: datetime) -> list[PriceVersion]:
    """The versions that will come into force after `at`."""
    return list({version.effective_from: version for version in versions if version.effective_from > at}.values())


def scheduled_changes(versions: Iterable[PriceVersion], now: datetime) -> list[ScheduledChange]:
    versions = list(versions)
    changes, before = [], in_force(versions, now).fields
    for version in starting_after(versions, now):
        if version.fields != before:
            changes.append(ScheduledChange(version, before))
        before = version.fields
    return changes


def carried(before: Fields, after: Fields, into: Fields) -> Fields:
    """`into`, with the edit from `before` to `after` made to each price and rule that it had left as in `before`."""
    merged: Fields = _merged(before, after, into)
    if before.get("currency") == after.get("currency") == into.get("currency"):
        return merged
    # Amounts in two currencies cannot be mixed, so one side supplies them all.
    has_own_amounts = any(into.get(name) != before.get(name) for name in _MONEY_FIELDS)
    supplier = into if has_own_amounts else after
    return merged | {name: supplier.get(name) for name in _MONEY_FIELDS if name in merged}


def applied(before: Fields, after: Fields, to: Fields) -> Fields:
    """`to`, with the edit from `before` to `after` made to it. Where both changed a price, the edit wins."""
    return carried(before, to, into=after)


def _merged(before: Any, after: Any, into: Any) -> Any:
    if into == before:
        return after
    if after == before:
        return into
    if isinstance(after, dict) and isinstance(into, dict):
        before = before or {}
        merged = {name: _merged(before.get(name), after.get(name), into.get(name)) for name in into | after}
        return {name: value for name, value in merged.items() if value is not None}
    if isinstance(after, list) or isinstance(into, list):
        return _merged_rules(before or [], after or [], into or [])
    return into


def _merged_rules(before: list[Fields], after: list[Fields], into: list[Fields]) -> list[Fields]:
    old, new, own = _by_condition(before), _by_condition(after), _by_condition(into)
    merged = _merged(old, new, own)
    # The order of tiers and variants matters, and is that of whichever side changed the list's make-up.
    order = new | own if list(own) == list(old) else own | new
    return [merged[condition] for condition in order if condition in merged]


def _by_condition(rules: list[Fields]) -> dict[str, Fields]:
    found: dict[str, Fields] = {}
    for rule in rules:
        condition = _canonical({name: value for name, value in rule.items() if name not in _EFFECTS})
        while condition in found:  # two variants may have the same condition
            condition += "+"
        found[condition] = rule
    return found


def _canonical(condition: Fields) -> str:
    return json.dumps(condition, sort_keys=True)
