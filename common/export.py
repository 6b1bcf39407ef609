"""CSV that Excel opens correctly."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import PurePath
from typing import Any, TypeVar

from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import get_language

from common.headings import HEADINGS

ResponseT = TypeVar("ResponseT", bound=HttpResponseBase)

CHUNK_CHARACTERS = 64 * 1024
BYTE_ORDER_MARK = "\ufeff"  # without it Excel reads Chinese in the machine's legacy code page

# Text that a spreadsheet would run as a formula, or take for a number and lose digits of.
_NOT_KEPT_AS_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]|(0\d+|\d{12,}|\d+[eE]\d+)$")
_ROW_END = csv.excel.lineterminator
_QUOTED_FOR = frozenset(',"\r\n')


class CsvResponse(StreamingHttpResponse):
    def __init__(self, filename: str, header: Sequence[str], pieces: Iterable[str]) -> None:
        self.filename, self.header = PurePath(filename), list(header)
        super().__init__(_file(self.header, pieces), content_type="text/csv; charset=utf-8")
        self.name_file(filename)

    def name_file(self, filename: str) -> None:
        self["Content-Disposition"] = content_disposition_header(True, filename) or "attachment"


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> CsvResponse:
    """Stream `rows`. Give amounts as Decimal: a str is always kept as text."""
    return CsvResponse(filename, header, _pieces(rows))


def for_people(
    response: ResponseT, first: date | None = None, last: date | None = None, *, labels: Mapping[str, Any] = {}
) -> ResponseT:
    """A CSV file as a page gives it: its name has the period, and its header is in the page's language.

    The columns' own names are English already. `labels` adds to common.headings.
    """
    if isinstance(response, CsvResponse):
        if get_language() != "en":
            known = {**HEADINGS, **labels}
            response.header[:] = [str(known.get(name, name)) for name in response.header]
        period = f"{first}-to-" if first else "to-"
        name = response.filename
        response.name_file(f"{name.stem}-{period}{last or timezone.localdate()}{name.suffix}")
    return response


def text_cells(texts: Sequence[str | None]) -> Sequence[str]:
    """A column of text as it stands in the file. Nearly all text stands as it is, so this looks for the rest."""
    distinct: set[Any] = set(texts)
    distinct.discard(None)
    special = set(filter(_NOT_KEPT_AS_TEXT.match, distinct))
    all_text = "".join(distinct)
    for character in _QUOTED_FOR:
        if character in all_text:
            special.update(text for text in distinct if character in text)
    written: dict[Any, Any] = {None: ""} | {text: written_cell(text) for text in special}
    return list(map(written.get, texts, texts))


def written_cell(value: Any) -> str:
    """One value as it stands in the file."""
    text = str(_cell(value))
    return next(_pieces([[value]])).removesuffix(_ROW_END) if _QUOTED_FOR.intersection(text) else text


def rows_of(columns: Iterable[Iterable[str]]) -> str:
    """A piece of a CsvResponse, from columns of cells as they stand in the file."""
    return _ROW_END.join(map(",".join, zip(*columns, strict=True))) + _ROW_END


def _file(header: Sequence[str], pieces: Iterable[str]) -> Iterator[str]:
    yield BYTE_ORDER_MARK + "".join(_pieces([header]))
    yield from pieces


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _NOT_KEPT_AS_TEXT.match(value) else value
    if isinstance(value, datetime):
        return value.astimezone(timezone.get_default_timezone()).replace(tzinfo=None).isoformat(" ", "seconds")
    return value


def _pieces(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(_cell, row))
        if buffer.tell() >= CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
