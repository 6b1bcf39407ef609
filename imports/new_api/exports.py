"""CSV exports of the `users` and `tokens` tables, as SQLite, MySQL and PostgreSQL write them."""

import re
from collections.abc import Callable

from common.errors import Invalid
from imports.tables import Layout, Row, Table

MAX_ROWS = 200_000
ENABLED = 1


def export_layout(columns: str, is_enough: Callable[[set[str]], bool], wanted: str) -> Layout:
    return Layout({name: [name] for name in columns.split()}, is_enough, wanted)


def check_is_whole(table: Table, row: Row) -> None:
    table.check_width(row)
    if len(row.cells) <= max(table.columns.values()):
        raise Invalid("This row has fewer cells than the header.")


def text(row: Row, column: str) -> str:
    cell = row.fields.get(column, "")
    return "" if cell in ("NULL", "null", "\\N", "(null)", "<null>", "[NULL]") else str(cell)


def integer(row: Row, column: str, default: int | None = None) -> int:
    cell = text(row, column)
    if cell.isdecimal() and len(cell) < 19:
        return int(cell)
    if not cell and default is not None:
        return default
    if not (whole := re.fullmatch(r"(-?(?:\d{1,18}|\d{1,3}(?:,\d{3}){1,5}))(?:\.0{1,2})?", cell, re.ASCII)):
        raise Invalid(f"Its {column} is {cell[:20]!r}, not a whole number.")
    return int(whole[1].replace(",", ""))


def flag(row: Row, column: str) -> bool:
    cell = text(row, column).lower()
    if cell not in ("1", "t", "true", "0", "f", "false", ""):
        raise Invalid(f"Its {column} is {cell[:20]!r}, neither true nor false.")
    return cell in ("1", "t", "true")
