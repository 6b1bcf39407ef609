"""Excel files in which amounts are numbers and text stays text."""

import io
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django.http import FileResponse
from xlsxwriter import Workbook

_AMOUNT = "#,##0.00####"
_COLUMN_WIDTH = 30
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Grid(NamedTuple):
    """A table. An int or a Decimal is a number, None is an empty cell, and all else is text."""

    title: Any
    header: Sequence[Any]
    rows: Iterable[Sequence[Any]]


def workbook_response(filename: str, sheets: Iterable[tuple[Any, Sequence[Grid]]]) -> FileResponse:
    """Each sheet is a name and its tables, one below the other. A lone table has its header in the first row."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        bold, amount = workbook.add_format({"bold": True}), workbook.add_format({"num_format": _AMOUNT})
        for name, grids in sheets:
            sheet = workbook.add_worksheet(str(name))
            sheet.set_column(0, max(len(grid.header) for grid in grids), _COLUMN_WIDTH)
            for row, (cells, is_heading) in enumerate(_lines(grids)):
                for column, value in enumerate(cells):
                    if isinstance(value, int | Decimal):
                        sheet.write_number(row, column, value, amount if isinstance(value, Decimal) else None)
                    elif value is not None:
                        sheet.write_string(row, column, str(value), bold if is_heading else None)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=filename, content_type=_XLSX)


def _lines(grids: Sequence[Grid]) -> Iterable[tuple[Sequence[Any], bool]]:
    for grid in grids:
        if len(grids) > 1:
            yield [grid.title], True
        if grid.header:
            yield grid.header, True
        yield from ((cells, False) for cells in grid.rows)
        yield [], False
