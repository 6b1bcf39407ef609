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
from backoffice.log.vocabulary import AMOUNTS, DETAIL_NAMES, DETAIL_VALUES
from ledger.templatetags.money import money

Path = tuple[str | int, ...]


def detail_lines(detail: dict[str, Any] | None) -> list[SafeString]:
    lines = []
    for name, value in (detail or {}).items():
        is_change = isinstance(value, dict) and value.keys() == {"from", "to"}
        before, after = (value["from"], value["to"]) if is_change else (None, value)
        lines += differences({name: before}, {name: after})
    return lines


def differences(before: dict[str, Any], after: dict[str, Any]) -> list[SafeString]:
    """A line for each value, however deeply nested, that is not the same in both."""
    old, new = dict(_leaves((), before)), dict(_leaves((), after))
    lines = []
    for path in new | old:
        if old.get(path) != new.get(path):
            name = joined(
                step + 1 if isinstance(step, int) else capfirst(DETAIL_NAMES.get(step, step)) for step in path
            )
            values = [old[path], new.get(path)] if path in old else [new[path]]
            change = joined((_value(path, value) for value in values), " → ")
            lines.append(format_html('<span class="zf-note">{}</span> {}', name, change))
    return lines


def _leaves(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves((*path, name), inner)
    elif isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
        for index, inner in enumerate(value):
            yield from _leaves((*path, index), inner)
    elif value not in (None, "", []):
        yield path, ", ".join(map(str, value)) if isinstance(value, list) else value


def _value(path: Path, value: Any) -> SafeString:
    if len(path) == 1 and path[0] in AMOUNTS:
        return shown(money(value))
    if isinstance(value, str) and str(path[-1]).endswith(("_at", "_from")):
        with suppress(ValueError):
            return shown(datetime.fromisoformat(value))
    return shown(DETAIL_VALUES.get((str(path[-1]), value), value))
