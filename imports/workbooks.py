"""The rows of an .xlsx workbook. Calamine reads the values, and the sheet's XML says how a person sees them."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import IO, Any
from xml.parsers import expat

from django.utils.translation import gettext as _
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from common.errors import Invalid, TooLarge
from imports.cells import Line, Number, Text
from imports.files import FLOAT_DIGITS, MAX_FILE_BYTES, check_size

MAX_SHEET_CELLS = 5_000_000

_UNREADABLE = (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError)
_MALFORMED = (RuntimeError, EOFError, LookupError, ValueError)
# What the standard's numbered formats show, where the workbook does not spell them out.
_BUILT_IN_FORMATS = dict.fromkeys(["5", "6", "7", "8", "42", "44"], "$") | {"9": "%", "10": "%"}
_ADDRESS = re.compile(r"([A-Za-z]{1,9})([0-9]{1,12})")
_CURRENCY_TAG = re.compile(r"\[\$([^\]-]*)[^\]]*\]")
_ONLY_LAYOUT = re.compile(r"""[_*].|\[[^\]]*\]|general|g/通用格式|[0#?,.'@+\-()"\\\s]""", re.IGNORECASE)


def read_sheets(stream: IO[bytes], name: str, only: str = "") -> Iterator[tuple[str, Iterator[Line]]]:
    """The name and the lines of each visible sheet, or of the one that is asked for."""
    try:
        archive = zipfile.ZipFile(stream)
        if "xl/workbook.xml" not in archive.namelist():
            raise Invalid(_("%s is not an .xlsx workbook.") % name)
        check_size(_("Unpacked, %s") % name, sum(part.file_size for part in archive.infolist()), MAX_FILE_BYTES)
        parts, units = _sheet_parts(archive), _units_by_style(archive)
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        if only and only not in workbook.sheet_names:
            raise Invalid(_("No sheet has this name. The sheets are: %s.") % ", ".join(workbook.sheet_names), "sheet")
        for sheet in workbook.sheets_metadata:
            is_shown = sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            is_wanted = sheet.name == only if only else is_shown
            if is_wanted:
                looks = _Looks(archive, parts[sheet.name], units)
                page = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                yield sheet.name, looks.lines(page.to_python(skip_empty_area=False, preserve_errors=True))
    except (*_UNREADABLE, *_MALFORMED) as error:
        raise Invalid(_("%(name)s is not a readable workbook: %(cause)s") % {"name": name, "cause": error}) from None


class _Looks:
    """A sheet's hidden rows, and the unit that each cell's format shows beside its number."""

    def __init__(self, archive: zipfile.ZipFile, part: str, units_by_style: dict[str, str]) -> None:
        self.units_by_style = units_by_style
        self.hidden_rows: set[int] = set()
        self.units: dict[tuple[int, int], str] = {}
        self.row = self.column = self.height = self.width = 0
        _parse(archive, part, self._on_element)

    def lines(self, rows: list[list[Any]]) -> Iterator[Line]:
        for number, values in enumerate(rows, 1):
            cells = [_cell(value, self.units.get((number, column), "")) for column, value in enumerate(values, 1)]
            yield Line(number, cells, number in self.hidden_rows)

    def _on_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
            if attributes.get("hidden") in ("1", "true") or float(attributes.get("ht", 1)) == 0:
                self.hidden_rows.add(self.row)
        elif tag == "c":
            self.column += 1
            if address := _ADDRESS.fullmatch(attributes.get("r", "")):
                self.row, self.column = int(address[2]), _column_number(address[1])
            if unit := self.units_by_style.get(attributes.get("s", "0")):
                self.units[self.row, self.column] = unit
        elif tag in ("v", "is"):
            self._check_extent()

    def _check_extent(self) -> None:
        """Calamine allots memory for a sheet's whole rectangle, so one far-off cell would exhaust it."""
        self.height, self.width = max(self.height, self.row), max(self.width, self.column)
        if self.height * self.width > MAX_SHEET_CELLS:
            raise TooLarge(
                _("A sheet spans %(rows)d rows and %(columns)d columns. Delete the cells outside the table.")
                % {"rows": self.height, "columns": self.width}
            )


def _parse(archive: zipfile.ZipFile, part: str, on_element: Callable[[str, dict[str, str]], None]) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: on_element(tag.rpartition(":")[2], attributes)
    with archive.open(part) as xml:
        parser.ParseFile(xml)


def _elements(archive: zipfile.ZipFile, part: str, *tags: str) -> list[tuple[str, dict[str, str]]]:
    found = []
    _parse(archive, part, lambda tag, attributes: found.append((tag, attributes)) if tag in tags else None)
    return found


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's file inside the archive."""
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    paths = {link["Id"]: posixpath.join("/xl", link["Target"]).removeprefix("/") for _tag, link in links}
    return {
        sheet["name"]: paths[link_id]
        for _tag, sheet in _elements(archive, "xl/workbook.xml", "sheet")
        for attribute, link_id in sheet.items()
        if attribute.endswith(":id")
    }


def _units_by_style(archive: zipfile.ZipFile) -> dict[str, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    formats = dict(_BUILT_IN_FORMATS)
    units: list[str] = []
    for tag, element in _elements(archive, "xl/styles.xml", "numFmt", "cellXfs", "xf"):
        if tag == "numFmt":
            formats[element["numFmtId"]] = element["formatCode"]
        elif tag == "cellXfs":
            units = []  # the `xf` elements before this one are named styles, which cells do not point at
        else:
            units.append(_unit_in(formats.get(element.get("numFmtId", ""), "")))
    return {str(style): unit for style, unit in enumerate(units) if unit}


def _unit_in(number_format: str) -> str:
    """What a format writes beside a number above zero, such as the `$` of `[$$-409]#,##0.00`."""
    if "[$¥-411]" in number_format:
        return "JPY"
    return _ONLY_LAYOUT.sub("", _CURRENCY_TAG.sub(r"\1", number_format.partition(";")[0]))


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _cell(value: Any, unit: str) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, str):
        return Text(value.strip())
    if isinstance(value, float | int) and not isinstance(value, bool):
        exact = FLOAT_DIGITS.normalize(Decimal(str(value)))
        number = Number(f"{exact:f}" if abs(exact.adjusted()) < FLOAT_DIGITS.prec else f"{exact:E}")
        number.unit = unit
        return number
    return str(value)
