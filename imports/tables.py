"""Finding a table in a CSV file or a workbook, below any title and whatever its separator."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from django.utils.translation import gettext as _

from common.errors import Invalid, TooLarge
from imports import files, workbooks
from imports.cells import Cells, Line, simplified

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50


class NoHeader(Invalid):
    """The file may be sound, and hold another table."""


class Row(NamedTuple):
    number: int
    fields: dict[str, str]  # the columns that were asked for and found
    cells: Cells
    is_hidden: bool


class Table(NamedTuple):
    title: Cells  # the filled cells above the header
    header: Cells
    columns: dict[str, int]
    rows: Iterator[Row]  # read from the stream as they are asked for, and so only once

    def check_width(self, row: Row) -> None:
        if any(row.cells[len(self.header) :]):
            raise Invalid(_("This row has more cells than the header. Put quotes around a cell that has a separator."))

    def all_rows(self, most: int) -> list[Row]:
        rows = list(islice(self.rows, most + 1))
        if len(rows) > most:
            raise TooLarge(_("The table has more than %s rows. Split it.") % f"{most:,}")
        return rows


class Layout(NamedTuple):
    """The table to look for."""

    headings: dict[str, list[str]]  # each column, and what people call it
    is_enough: Callable[[set[str]], bool]
    wanted: str  # the required columns, in words
    may_repeat: tuple[str, ...] = ()  # of several such columns, the one with the earliest heading is read


def read_table(name: str, stream: IO[bytes], layout: Layout, encoding: str = "", sheet: str = "") -> Table:
    """A CSV file of any length takes constant memory. The stream must stay open while the rows are read."""
    signature = stream.read(4)
    stream.seek(0)
    if signature == b"\xd0\xcf\x11\xe0":
        raise Invalid(_("%s is an old .xls workbook, or has a password. Save it as a plain .xlsx.") % name)
    if signature == b"PK\x03\x04":
        table = _in_workbook(name, stream, layout, sheet)
    else:
        table = _in_text(name, files.as_text(name, stream, encoding), layout)
    if table is None:
        raise NoHeader(
            _("%(name)s has no header in its first %(rows)d rows. It needs these columns: %(wanted)s.")
            % {"name": name, "rows": HEADER_WITHIN_ROWS, "wanted": layout.wanted}
        )
    return table


def _in_text(name: str, text: io.TextIOWrapper, layout: Layout) -> Table | None:
    for separator in SEPARATORS:
        # Only under the right separator can quotes be held to the rules. A stray one would swallow whole rows.
        if _find(_csv_lines(name, text, separator, strict=False), layout):
            return _find(_csv_lines(name, text, separator, strict=True), layout)
    return None


def _csv_lines(name: str, text: io.TextIOWrapper, separator: str, *, strict: bool) -> Iterator[Line]:
    text.seek(0)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield Line(number, [cell.strip() for cell in cells])
    except UnicodeError:
        raise files.not_text(name) from None
    except csv.Error:
        if strict:
            raise Invalid(_("Row %(row)d of %(name)s has a stray quote.") % {"name": name, "row": number + 1}) from None


def _in_workbook(name: str, stream: IO[bytes], layout: Layout, only: str) -> Table | None:
    tables = {}
    for sheet, lines in workbooks.read_sheets(stream, name, only):
        table = _find(lines, layout)
        if table and (first := next(table.rows, None)):
            tables[sheet] = table._replace(rows=chain([first], table.rows))
    if len(tables) > 1:
        raise Invalid(_("Several sheets hold such a table. Name one: %s.") % ", ".join(tables), "sheet")
    return next(iter(tables.values()), None)


def _find(lines: Iterator[Line], layout: Layout) -> Table | None:
    column_of = {simplified(heading): column for column, headings in layout.headings.items() for heading in headings}
    title: Cells = []
    for line in islice(lines, HEADER_WITHIN_ROWS):
        if layout.is_enough({column_of[name] for name in map(simplified, line.cells) if name in column_of}):
            columns = _columns(line.cells, column_of, layout.may_repeat)
            return Table(title, line.cells, columns, _rows(lines, line.cells, columns))
        title += filter(None, line.cells)
    return None


def _columns(header: Cells, column_of: dict[str, str], may_repeat: tuple[str, ...]) -> dict[str, int]:
    indexes_of = defaultdict(list)
    for index, cell in enumerate(header):
        indexes_of[simplified(cell)].append(index)
    columns: dict[str, int] = {}
    for heading, column in column_of.items():
        for index in indexes_of[heading]:
            first = columns.setdefault(column, index)
            if first != index and column not in may_repeat:
                raise Invalid(
                    _("The columns %(one)r and %(other)r mean the same. Rename the one that should be ignored.")
                    % {"one": header[index], "other": header[first]}
                )
    return columns


def _rows(lines: Iterator[Line], header: Cells, columns: dict[str, int]) -> Iterator[Row]:
    for number, cells, is_hidden in lines:
        if any(cells) and cells != header:
            width = len(cells)
            fields = {column: cells[index] if index < width else "" for column, index in columns.items()}
            yield Row(number, fields, cells, is_hidden)
