"""Amounts, days and ids as people type them and spreadsheets rewrite them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.utils.dates import MONTHS_3
from django.utils.translation import gettext as _
from django.utils.translation import override

from common.errors import Invalid
from ledger.money import to_micro

EXCEL_DIGITS = 15

_YUAN = re.compile(r"人民币|cn¥|cny|rmb|yuan|[¥元]", re.IGNORECASE)
_POINT = re.compile(r"(\d+|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d+)?|\.\d+", re.ASCII)
_COMMA = re.compile(r"(\d+|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?", re.ASCII)
_KEPT_AS_TEXT = re.compile(r"""['`]\s*(.+)|="(.*)\"""", re.DOTALL)
_SHORTENED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})(?:\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)(?!\d)|(\d\d)(\d\d)(?:\d{6})?\b)")
_YEAR_LAST = re.compile(
    r"(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d)\b"
)
_SERIAL_DAY = re.compile(r"([4-6]\d{4})(\.\d+)?")


# A unit or currency that a title or a footnote can give to every amount.
_OTHER_UNIT = re.compile(
    r"[万萬千亿][元块]|(?:单位|單位|金额)\W{0,5}(?:人民币)?\W{0,5}[分角千万萬亿](?!\w)"
    r"|[美港欧日韩澳加][元金币]|英镑|台币|[$€£]|(?<![a-z])(?:usdt?|hkd|eur|gbp|jpy|twd|sgd|dollars?|euros?)(?![a-z])"
    r"|\b(?:thousands|millions|cents)\b",
    re.IGNORECASE,
)
_SUM_IN_WORDS = re.compile(r"[\d一二两三四五六七八九壹贰叁肆伍陆柒捌玖] ?[十百千]?[万萬千亿][元块]")  # such as 12万元

Cells = list[str]


class Number(str):
    """A workbook's number, as Python would write it."""

    unit = ""  # what its format shows beside it, such as a currency's sign


class Text(str):
    """A workbook's text, which no spreadsheet has reformatted."""


class Line(NamedTuple):
    number: int
    cells: Cells
    is_hidden: bool = False


def simplified(text: str) -> str:
    """Without what varies between typists: letter case, full-width forms, spaces and punctuation."""
    return re.sub(r"[\s_\-.:*#/()\[\]\"'`\ufeff]", "", unicodedata.normalize("NFKC", text)).casefold()


def is_yuan(unit: str) -> bool:
    """Whether a currency or a unit is plain yuan, as it is where none is given."""
    return not _YUAN.sub("", simplified(unit))


def names_another_unit(remark: str) -> bool:
    text = unicodedata.normalize("NFKC", remark)
    return bool(_OTHER_UNIT.search(_SUM_IN_WORDS.sub("", text)))


def decimal_mark(amounts: list[str]) -> str:
    """The mark that the file's unambiguous amounts agree on: "." or ",", or both if they disagree."""
    readings = (readings_of(amount) for amount in amounts if not isinstance(amount, Number))
    return "".join(sorted({mark for reading in readings if len(reading) == 1 for mark in reading}))


def amount_micro(cell: str, mark: str) -> int:
    """Yuan, which may be below zero. `mark` is the file's `decimal_mark`."""
    if isinstance(cell, Number):
        if not is_yuan(cell.unit):
            raise Invalid(
                _("The amount %(amount)s is formatted as %(unit)r, not as yuan.")
                % {"amount": cell, "unit": cell.unit[:40]}
            )
        return to_micro(Decimal(cell), "")
    readings = readings_of(cell)
    if not readings:
        check_has_its_digits(cell)
        raise Invalid(_("%r is not an amount of yuan above zero.") % cell[:40])
    if len(set(readings.values())) == 1:
        return to_micro(next(iter(readings.values())), "")
    # Yuan are paid to two decimals, so three digits after a mark are thousands, unless the file uses it otherwise.
    if "," in cell and mark in ("", "."):
        return to_micro(readings["."], "")
    if "." in cell and mark == ",":
        return to_micro(readings[","], "")
    raise Invalid(_("%r could be thousands or decimals. Write it with two decimals.") % cell)


def day(cell: str) -> date | None:
    text = unicodedata.normalize("NFKC", as_typed(cell)).lower()
    if not text:
        return None
    days = set()
    if found := _YEAR_FIRST.match(text):
        days = _days_among(tuple(int(part) for part in found.groups() if part))
    elif found := _SERIAL_DAY.fullmatch(text):
        days = {date(1899, 12, 30) + timedelta(int(found[1]))}
    elif found := _YEAR_LAST.match(text):
        first, second, year = found.groups()
        if len(year) == 4 or not (first + second).isdigit():
            full = int(year) if len(year) == 4 else 2000 + int(year)
            orders = [(month, number) for month, number in ((first, second), (second, first)) if number.isdigit()]
            days = _days_among(*((full, _month(month), int(number)) for month, number in orders))
    if len(days) > 1:
        raise Invalid(_("The date %r could be day first or month first. Write the year first.") % cell)
    if not days:
        raise Invalid(_("%r is not a date. Write it as 2027-01-31.") % cell[:40])
    return days.pop()


def as_typed(cell: str) -> str:
    """An id without the marks that keep a spreadsheet's hands off it. As `Text` if it had them."""
    if kept := _KEPT_AS_TEXT.fullmatch(cell):
        return Text(kept[1] or kept[2])
    return cell


def check_has_its_digits(cell: str) -> None:
    if _SHORTENED.fullmatch(cell):
        raise Invalid(_("Excel has shortened %r and lost digits. Format the column as text and enter it again.") % cell)


def as_excel_leaves(text: str) -> str:
    """What is left of an id that was taken for a number: no leading zeros, and only its first digits."""
    if not (digits := re.fullmatch(r"(\d+|\d{1,3}(?:,\d{3})+)(?:\.0+)?", text, re.ASCII)):
        return text
    whole = digits[1].replace(",", "").lstrip("0") or "0"
    return whole[:EXCEL_DIGITS].ljust(len(whole), "0")


def readings_of(cell: str) -> dict[str, Decimal]:
    """The amount under each decimal mark that could be meant."""
    text = _YUAN.sub("", unicodedata.normalize("NFKC", as_typed(cell))).strip()
    sign = "-" if text.startswith("-") else ""
    text = text.removeprefix(sign or "+").strip()
    return {
        mark: Decimal(sign + re.sub(rf"[^\d{mark}]", "", text).replace(",", "."))
        for mark, form in ((".", _POINT), (",", _COMMA))
        if len(text) < 40 and form.fullmatch(text)
    }


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    with override("en"):
        return next((number for number, name in MONTHS_3.items() if text.startswith(str(name))), 0)


def _days_among(*candidates: tuple[int, ...]) -> set[date]:
    days = set()
    for parts in candidates:
        with suppress(ValueError):
            days.add(date(*parts))
    return days
