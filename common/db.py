"""Prepared SQL on Django's connection, several statements to a round trip.

Rows travel as JSON, which msgspec and PostgreSQL convert far faster than the driver adapts Python values.
"""

import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

import msgspec
import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections, models


class Row(msgspec.Struct, omit_defaults=True, gc=False):
    """A row for a Write. A field at its default is left out, and so stored as null or, for text, as blank."""


class Value(msgspec.Struct, gc=False):
    """A row of one column."""

    value: Any


_encode = msgspec.json.Encoder().encode
_decode_values = msgspec.json.Decoder(list[Value]).decode


class Select(msgspec.Struct):
    sql: str
    params: Sequence[Any]
    decode: Callable[[str], list[Any]]


class Write(msgspec.Struct):
    """A statement whose one parameter is its rows, as a JSON array."""

    sql: str
    rows: Sequence[Any]


class Lookup:
    """A query whose every parameter is the same array of keys. Calling it with the keys gives a Select."""

    def __init__(self, row: type, sql: str) -> None:
        self.sql, self._uses = sql, sql.count("%s")
        self.decode = msgspec.json.Decoder(list[row]).decode  # type: ignore[valid-type]

    def __call__(self, keys: Collection[Any]) -> Select | None:
        return Select(self.sql, [array(keys)] * self._uses, self.decode) if keys else None


def array(values: Collection[int] | Collection[str]) -> str:
    """An array literal. JSON quotes text as PostgreSQL does, apart from control characters, which no id has."""
    return f"{{{_encode(list(values))[1:-1].decode()}}}"


def run(sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    database = connections[DEFAULT_DB_ALIAS]
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        cursor = _cursor(database.connection, sql).execute(sql, params, prepare=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


def read_together(*selects: Select | None) -> tuple[datetime, list[list[Any]]]:
    """The database's clock and each query's rows, all from one snapshot."""
    wanted = [select for select in selects if select]
    sql = _one_select(*[select.sql for select in wanted])
    now, *texts = run(sql, [param for select in wanted for param in select.params])[0]
    answers = iter(texts)
    return now, [select.decode(next(answers) or "[]") if select else [] for select in selects]


def write_together(writes: Iterable[Write]) -> None:
    """Run writes that touch different rows as one statement."""
    if wanted := [write for write in writes if write.rows]:
        run(_one_write(*[write.sql for write in wanted]), [_encode(write.rows).decode() for write in wanted])


def insert_sql(model: type[models.Model], row: type[msgspec.Struct]) -> str:
    """The INSERT for a Write of such rows. Each of their fields must be a column; the others take their defaults."""
    table = model._meta.db_table
    by_column = {field.column: field for field in model._meta.concrete_fields}
    columns, values = [], []
    for name in row.__struct_fields__:
        is_text = by_column[name].empty_strings_allowed and not by_column[name].null
        columns.append(f'"{name}"')
        values.append(f"coalesce(\"{name}\", '')" if is_text and by_column[name].blank else f'"{name}"')
    source = f"json_populate_recordset(NULL::{table}, %s::json)"
    return f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(values)} FROM {source}"


def new_ids(table: str, count: int) -> Select:
    """Ids for rows that are yet to be written, each as a Value."""
    return Select(
        f"SELECT nextval('{table}_id_seq') AS value FROM generate_series(1, %s::int)", [count], _decode_values
    )


def now() -> datetime:
    """The database's clock: the one that every machine of a site shares."""
    return read_together()[0]


def advisory_lock(job: str) -> None:
    """Wait until no other transaction is doing this job, and keep others out until this one ends."""
    run("SELECT pg_advisory_xact_lock(%s::bigint)", [zlib.crc32(job.encode())])


def commit_as_a_write() -> None:
    """Make this transaction's commit wait until a synchronous standby has all that it has read.

    A primary that has restarted shows commits that it never replicated, and a failover would lose them.
    """
    run("SELECT pg_logical_emit_message(true, 'zhangfang', '')")


def only_use_indexes() -> None:
    """For a connection that only looks rows up by key.

    A plan prepared while a table was small would otherwise go on scanning it as it grows.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;"
            "SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan"
        )


@lru_cache(maxsize=128)
def _cursor(link: psycopg.Connection[Any], sql: str) -> psycopg.Cursor[Any]:
    """A cursor that runs the same string again keeps its converters, which halves the driver's work."""
    return psycopg.Cursor(link)


@cache
def _one_select(*queries: str) -> str:
    columns = "".join(f", (SELECT json_agg(found)::text FROM ({sql}) found)" for sql in queries)
    return f"SELECT statement_timestamp(){columns}"


@cache
def _one_write(*statements: str) -> str:
    return f"WITH {', '.join(f'step_{number} AS ({sql})' for number, sql in enumerate(statements))} SELECT"
