"""An event's detail in words. A name that the vocabulary lacks shows as its code."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from backoffice.base import joined
from backoffice.base.blocks import shown
from backoffice.log.vocabulary import AMOUNTS, DETAIL_NAMES, DETAIL_VALUES, OTHER_MEANINGS
from backoffice.staff.permissions import permission_titles
from ledger.models import Event
from ledger.templatetags.money import money

Path = tuple[str | int, ...]

_NOTHING: tuple[Any, ...] = (None, "", [])
# Events whose fields are flat, and for which it is news that one was blank before.
_EDITS = {"account.changed", "key.changed", "staff.changed", "team.changed"}


def detail_lines(event: Event) -> list[SafeString]:
    lines = []
    for stored_name, value in (event.detail or {}).items():
        name = OTHER_MEANINGS.get((event.type, stored_name), stored_name)
        is_change = isinstance(value, dict) and value.keys() == {"from", "to"}
        before, after = (value["from"], value["to"]) if is_change else (None, value)
        if name.startswith("permissions_"):
            titles = permission_titles()
            after = [titles.get(label, label) for label in after]
        was_blank = is_change and before in _NOTHING and event.type in _EDITS
        if was_blank and after not in _NOTHING:
            lines.append(_line((name,), [None, *(leaf for _path, leaf in _leaves((), after))]))
        else:
            lines += differences({name: before}, {name: after})
    return lines


def differences(before: dict[str, Any], after: dict[str, Any]) -> list[SafeString]:
    """A line for each value, however deeply nested, that is not the same in both."""
    old, new = dict(_leaves((), before)), dict(_leaves((), after))
    lines = []
    for path in new | old:
        if old.get(path) != new.get(path):
            lines.append(_line(path, [old[path], new.get(path)] if path in old else [new[path]]))
    return lines


def _line(path: Path, values: list[Any]) -> SafeString:
    name = joined(step + 1 if isinstance(step, int) else capfirst(DETAIL_NAMES.get(step, step)) for step in path)
    change = joined((_value(path, value) for value in values), " → ")
    return format_html('<span class="zf-note">{}</span> {}', name, change)


def _leaves(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves((*path, name), inner)
    elif isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
        for index, inner in enumerate(value):
            yield from _leaves((*path, index), inner)
    elif value not in _NOTHING:
        yield path, ", ".join(map(str, value)) if isinstance(value, list) else value


def _value(path: Path, value: Any) -> SafeString:
    if len(path) == 1 and path[0] in AMOUNTS:
        return shown(money(value))
    if isinstance(value, str) and str(path[-1]).endswith(("_at", "_from")):
        with suppress(ValueError):
            return shown(datetime.fromisoformat(value))
    return shown(DETAIL_VALUES.get((str(path[-1]), value), value))
