"""The operations log."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from django.db import models
from django.db.models import Count, F, QuerySet, Sum
from django.db.models.functions import Now, TruncDate

from common import db
from ledger.models import Event
from ledger.money import format_yuan

TOTAL_GROUPS = ("date", "account", "team", "model")


class EventRow(db.Row):
    type: str
    occurred_at: datetime
    actor: str = ""
    account: str = ""
    team: str = ""
    model: str = ""
    request_id: str = ""
    amount_micro: int | None = None
    due_micro: int | None = None
    charged_micro: int | None = None
    detail: dict[str, Any] | None = None


_INSERT = db.insert_sql(Event, EventRow)


class Created(NamedTuple):
    fields: dict[str, Any]
    about: dict[str, Any]
    columns: dict[str, Any]


def log(type: str, actor: str, *, detail: dict[str, Any] | None = None, **columns: Any) -> Event:
    """Record something that was done. Call it in the transaction that does it."""
    detail = msgspec.to_builtins(detail, enc_hook=str)
    return Event.objects.create(type=type, actor=actor, detail=detail, occurred_at=Now(), **columns)


def log_many(events: Sequence[EventRow]) -> db.Write:
    return db.Write(_INSERT, events)


def save_changes(
    row: models.Model,
    changes: dict[str, Any],
    type: str,
    actor: str,
    about: dict[str, Any] | None = None,
    **columns: Any,
) -> None:
    """Store and log the fields that differ. Others are not written, so a stale copy of the row undoes nothing."""
    is_new = row._state.adding
    differing = {name: value for name, value in changes.items() if is_new or getattr(row, name) != value}
    detail = (about or {}) | _from_and_to(None if is_new else row, differing)
    for name, value in differing.items():
        setattr(row, name, value)
    if is_new or differing:
        row.save(force_insert=is_new, update_fields=None if is_new else list(differing))
        log(type, actor, detail=detail, **columns)


def log_created(type: str, actor: str, created: Iterable[Created]) -> None:
    """Log many new rows in one statement, each as `save_changes` would."""
    now, lines = db.now(), []
    for fields, about, columns in created:
        detail = msgspec.to_builtins(about | _from_and_to(None, fields), enc_hook=str)
        lines.append(EventRow(type, now, actor, detail=detail, **columns))
    db.write_together([log_many(lines)])


def review(events: QuerySet[Event], note: str, actor: str) -> int:
    """Mark events as reviewed, and say how many were. An earlier review stands."""
    return events.filter(reviewed_at=None).update(reviewed_at=Now(), reviewed_by=actor, review_note=note)


def totals(events: QuerySet[Event], group_by: Sequence[str]) -> QuerySet[Event, dict[str, Any]]:
    grouped = events.annotate(date=TruncDate("occurred_at"), event_type=F("type")).values(*group_by, "event_type")
    return grouped.annotate(events=Count("*"), total_micro=Sum("amount_micro")).order_by(*group_by, "event_type")


def _from_and_to(row: models.Model | None, changes: dict[str, Any]) -> dict[str, Any]:
    detail = {}
    for name, value in changes.items():
        before = None if row is None else _for_people(name, getattr(row, name))
        detail[name.removesuffix("_micro").removesuffix("_id")] = {"from": before, "to": _for_people(name, value)}
    return detail


def _for_people(name: str, value: Any) -> Any:
    return format_yuan(value) if name.endswith("_micro") and value is not None else value
