"""What both kinds of bill need of their rows."""

from datetime import date

from django.utils.translation import gettext as _

from common.errors import Invalid
from common.limits import EARLIEST_TIME, LATEST_TIME
from imports import cells, files
from imports.new_api import exports
from imports.tables import Row

_TOTALS = ("合计", "总计", "总和", "小计", "汇总", "total", "totals", "grandtotal", "subtotal", "sum")


def text(row: Row, column: str) -> str:
    """Without the backtick or apostrophe that keeps a cell as text. Blank if the file has no such column."""
    return cells.as_typed(exports.text(row, column)).removeprefix("`")


def identifier(row: Row, column: str, name: str) -> str:
    """It may be blank."""
    if found := text(row, column):
        cells.check_has_its_digits(found)
        files.identifier(found, name)
    return found


def day(cell: str) -> date:
    found = cells.day(cell)
    if found is None:
        raise Invalid(_("This row has no date."))
    if not EARLIEST_TIME.date() < found < LATEST_TIME.date():
        raise Invalid(_("%r is not a date. Write it as 2027-01-31.") % cell[:40])
    return found


def is_total(row: Row) -> bool:
    """Whether it is a sum that someone has added below the rows."""
    return cells.simplified(next(filter(None, row.cells))) in _TOTALS


def check_period(first: date | None, last: date | None) -> None:
    if first and last and last < first:
        raise Invalid(_("The period ends before it starts."), "last")


def place(part: str, row: int) -> str:
    """`part` is blank where the bill is a single file."""
    return " ".join(filter(None, [part, _("Row %d") % row]))


def nothing_read(first_place: str, its_cause: str) -> Invalid:
    return Invalid(_("No row could be read. %(place)s: %(cause)s") % {"place": first_place, "cause": its_cause})
