"""Finding a table in a CSV file or a workbook, below any title and whatever its separator."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from common.errors import Invalid, TooLarge
from imports.files import ENCODINGS, FLOAT_DIGITS, MAX_FILE_BYTES, File, check_size

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
MAX_SHEET_CELLS = 5_000_000

_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>]{0,200}(?<!/)>""")

Cells = list[str]


class Number(str):
    """A workbook's number, as Python would write it."""


class Text(str):
    """A workbook's text, which no spreadsheet has reformatted."""


class Row(NamedTuple):
    number: int
    fields: dict[str, str]  # the columns that were asked for and found
    cells: Cells


class Table(NamedTuple):
    header: Cells
    columns: dict[str, int]
    rows: list[Row]

    def check_width(self, row: Row) -> None:
        if any(row.cells[len(self.header) :]):
            raise Invalid(_("This row has more cells than the header. Put quotes around a cell that has a separator."))


class Layout(NamedTuple):
    """The table to look for."""

    headings: dict[str, list[str]]  # each column, and what people call it
    is_enough: Callable[[set[str]], bool]
    wanted: str  # the required columns, in words
    most_rows: int
    may_repeat: tuple[str, ...] = ()  # of several such columns, the one with the earliest heading is read


def read_table(file: File, layout: Layout, encoding: str = "utf-8", sheet: str = "") -> Table:
    if file.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(_("%s is an old .xls workbook, or has a password. Save it as a plain .xlsx.") % file.name)
    if file.content.startswith(b"PK\x03\x04"):
        table = _in_workbook(file, layout, sheet)
    else:
        table = _in_text(file, layout, encoding)
    if table is None:
        raise Invalid(
            _("%(name)s has no header in its first %(rows)d rows. It needs these columns: %(wanted)s.")
            % {"name": file.name, "rows": HEADER_WITHIN_ROWS, "wanted": layout.wanted}
        )
    return table


def folded(text: str) -> str:
    """Without what varies between typists: letter case, full-width forms, spaces and punctuation."""
    return re.sub(r"[\s_\-.:*#/()\[\]\"'`\ufeff]", "", unicodedata.normalize("NFKC", text)).casefold()


def _in_text(file: File, layout: Layout, encoding: str) -> Table | None:
    try:
        text = file.content.decode(ENCODINGS[encoding])
    except UnicodeError:
        raise Invalid(
            _("%(name)s is not %(encoding)s text. Choose its encoding: Chinese Excel saves CSV as GBK.")
            % {"name": file.name, "encoding": encoding.upper()},
            "encoding",
        ) from None
    for separator in SEPARATORS:
        # Only under the right separator can quotes be held to the rules. A stray one would swallow whole rows.
        if _find(islice(_csv_rows(file.name, text, separator, strict=False), HEADER_WITHIN_ROWS), layout):
            return _find(_csv_rows(file.name, text, separator, strict=True), layout)
    return None


def _csv_rows(name: str, text: str, separator: str, *, strict: bool) -> Iterator[Cells]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for cells in reader:
            yield [cell.strip() for cell in cells]
            number += 1
    except csv.Error:
        if strict:
            raise Invalid(_("Row %(row)d of %(name)s has a stray quote.") % {"name": name, "row": number}) from None


def _in_workbook(file: File, layout: Layout, only: str) -> Table | None:
    try:
        _check_extent(file)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        tables = {}
        for sheet in workbook.sheets_metadata:
            is_shown = sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            if sheet.name == only if only else is_shown:
                page = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = page.to_python(skip_empty_area=False, preserve_errors=True)
                table = _find(([_cell(value) for value in row] for row in rows), layout)
                if table and table.rows:
                    tables[sheet.name] = table
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError) as error:
        raise Invalid(
            _("%(name)s is not a readable workbook: %(cause)s") % {"name": file.name, "cause": error}
        ) from None
    if only and only not in workbook.sheet_names:
        raise Invalid(_("No sheet has this name. The sheets are: %s.") % ", ".join(workbook.sheet_names), "sheet")
    if len(tables) > 1:
        raise Invalid(_("Several sheets hold such a table. Name one: %s.") % ", ".join(tables), "sheet")
    return next(iter(tables.values()), None)


def _check_extent(file: File) -> None:
    """Calamine allots memory for a sheet's whole rectangle, so one far-off cell would exhaust it."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise Invalid(_("%s is not an .xlsx workbook.") % file.name)
        check_size(_("Unpacked, %s") % file.name, sum(part.file_size for part in archive.infolist()), MAX_FILE_BYTES)
        for part in archive.infolist():
            columns, height = {b"A"}, 0
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                columns.add(cell[1])
                height = max(height, int(cell[2]))
            width = max(reduce(lambda sum_, letter: sum_ * 26 + letter % 32, column, 0) for column in columns)
            if width * height > MAX_SHEET_CELLS:
                raise TooLarge(
                    _("A sheet spans %(rows)d rows and %(columns)d columns. Delete the cells outside the table.")
                    % {"rows": height, "columns": width}
                )


def _cell(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, str):
        return Text(value.strip())
    if isinstance(value, float | int) and not isinstance(value, bool):
        exact = FLOAT_DIGITS.normalize(Decimal(str(value)))
        return Number(f"{exact:f}" if abs(exact.adjusted()) < FLOAT_DIGITS.prec else f"{exact:E}")
    return str(value)


def _find(rows: Iterable[Cells], layout: Layout) -> Table | None:
    column_of = {folded(heading): column for column, headings in layout.headings.items() for heading in headings}
    numbered = enumerate(rows, 1)
    for _number, header in islice(numbered, HEADER_WITHIN_ROWS):
        found = [(column_of[name], index) for index, name in enumerate(map(folded, header)) if name in column_of]
        if layout.is_enough({column for column, _index in found}):
            break
    else:
        return None
    ranks = list(column_of)
    columns = dict(sorted(found, key=lambda each: (ranks.index(folded(header[each[1]])), each[1]), reverse=True))
    for column, index in found:
        if columns[column] != index and column not in layout.may_repeat:
            raise Invalid(
                _("The columns %(one)r and %(other)r mean the same. Rename the one that should be ignored.")
                % {"one": header[index], "other": header[columns[column]]}
            )
    filled = (
        Row(number, {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}, cells)
        for number, cells in numbered
        if any(cells) and cells != header
    )
    table = Table(header, columns, list(islice(filled, layout.most_rows + 1)))
    if len(table.rows) > layout.most_rows:
        raise TooLarge(_("The table has more than %s rows. Split it.") % f"{layout.most_rows:,}")
    return table
