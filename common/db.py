"""Prepared SQL on Django's connection, several statements to a round trip.

Rows travel as JSON, which msgspec and PostgreSQL convert far faster than the driver adapts Python values.
"""

import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import psycopg
from django.db import connection, models

_encode = msgspec.json.Encoder().encode


class Select(NamedTuple):
    sql: str
    params: Sequence[Any]
    decode: Callable[[str], list[Any]]


class Write(NamedTuple):
    """A statement whose one parameter is its rows, as a JSON array."""

    sql: str
    rows: Sequence[Any]


class Lookup:
    """A query whose one parameter is an array of keys. Calling it with the keys gives a Select."""

    def __init__(self, row: type, sql: str) -> None:
        self.sql = sql
        self.decode = msgspec.json.Decoder(list[row]).decode  # type: ignore[valid-type]

    def __call__(self, keys: Collection[Any]) -> Select | None:
        return Select(self.sql, [array(keys)], self.decode) if keys else None


def array(values: Collection[int] | Collection[str]) -> str:
    """An array literal. JSON quotes text as PostgreSQL does, apart from control characters, which no id has."""
    return f"{{{_encode(list(values))[1:-1].decode()}}}"


def run(sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    connection.ensure_connection()
    with connection.wrap_database_errors:
        cursor = psycopg.Cursor(connection.connection).execute(sql, params, prepare=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


def read_together(*selects: Select | None) -> tuple[datetime, list[list[Any]]]:
    """The database's clock and each query's rows, all from one snapshot."""
    wanted = [select for select in selects if select]
    columns = "".join(f", (SELECT json_agg(found)::text FROM ({select.sql}) found)" for select in wanted)
    now, *texts = run(f"SELECT statement_timestamp(){columns}", [p for select in wanted for p in select.params])[0]
    answers = iter(texts)
    return now, [select.decode(next(answers) or "[]") if select else [] for select in selects]


def write_together(writes: Iterable[Write]) -> None:
    """Run writes that touch different rows as one statement."""
    if wanted := [write for write in writes if write.rows]:
        steps = ", ".join(f"step_{number} AS ({write.sql})" for number, write in enumerate(wanted))
        run(f"WITH {steps} SELECT", [_encode(write.rows).decode() for write in wanted])


def insert_sql(model: type[models.Model], *, omit: Collection[str] = ("id",)) -> str:
    """The INSERT for a Write of rows keyed by column name. Omitted columns take the database's defaults."""
    table = model._meta.db_table
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields if field.name not in omit)
    return f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s::json)"


def now() -> datetime:
    """The database's clock: the one that every machine of a site shares."""
    return read_together()[0]


def take_turn(job: str) -> None:
    """Wait until no other transaction is doing this job, and keep others out until this one ends."""
    run("SELECT pg_advisory_xact_lock(%s::bigint)", [zlib.crc32(job.encode())])


def only_use_indexes() -> None:
    """For a connection that only looks rows up by key.

    A plan prepared while a table was small would otherwise go on scanning it as it grows.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;"
            "SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan"
        )
