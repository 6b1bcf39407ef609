"""Reading a long list in pieces, each found through an index however deep into the list it lies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import call
from typing import Any

from django.core import signing
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from common import replica
from common.errors import Invalid

CHUNK_ROWS = 1000


def page(rows: QuerySet[Any, Any], cursor: str | None, size: int) -> tuple[list[Any], str | None]:
    """One page and the cursor of the next. Order `rows` by fields that are never null and together unique."""
    signer = signing.Signer(salt=f"cursor {rows.query.order_by}")
    try:
        found = list((_after(rows, signer.unsign_object(cursor)) if cursor else rows)[: size + 1])
    except signing.BadSignature:
        raise Invalid("Use the `next` address of this same list.", "cursor") from None
    if len(found) <= size:
        return found, None
    return found[:size], signer.sign_object(_position(rows, found[size - 1]))


def stream(rows: QuerySet[Any, Any], read: Callable[..., Any] = call) -> Iterator[Any]:
    """Every row, in constant memory and with no transaction left open while a slow reader catches up."""
    cursor = None
    while True:
        found, cursor = read(partial(page, rows, cursor, CHUNK_ROWS))
        yield from found
        if not cursor:
            return


def for_export(rows: QuerySet[Any, Any]) -> Iterator[Any]:
    """Like `stream`, but from the replica where it can be."""
    return stream(rows, replica.read)


def stream_columns(rows: QuerySet[Any, Any], columns: Mapping[str, Any], size: int) -> Iterator[dict[str, list[Any]]]:
    """Like `for_export`, for very many rows: `size` at a time, as a list of values for each field or expression."""
    order = [Cast(str(field).lstrip("-"), TextField()) for field in rows.query.order_by]
    rest, selected = rows, [*columns.values(), *order]

    def next_rows() -> list[Any]:
        return list(rest.prefetch_related(None).values_list(*selected)[:size])

    while found := replica.read(next_rows):
        is_last = len(found) < size
        rest = _after(rows, found[-1][len(columns) :])
        yield dict(zip(columns, map(list, zip(*found, strict=True)), strict=False))
        if is_last:
            return


def _position(rows: QuerySet[Any, Any], row: Any) -> list[str]:
    names = [str(field).lstrip("-") for field in rows.query.order_by]
    return [str(row[name] if isinstance(row, dict) else getattr(row, name)) for name in names]


def _after(rows: QuerySet[Any, Any], position: Sequence[str]) -> QuerySet[Any, Any]:
    later = Q()
    for field, value in reversed(list(zip(map(str, rows.query.order_by), position, strict=True))):
        beyond = f"{field[1:]}__lt" if field.startswith("-") else f"{field}__gt"
        # The first term alone is what lets PostgreSQL start its index scan at the cursor.
        later = Q(**{f"{beyond}e": value}) & (Q(**{beyond: value}) | later) if later else Q(**{beyond: value})
    return rows.filter(later)
