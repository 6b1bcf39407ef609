"""CSV that Excel opens correctly."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

CHUNK_CHARACTERS = 64 * 1024
BYTE_ORDER_MARK = "\ufeff"  # without it Excel reads Chinese in the machine's legacy code page

# Text that a spreadsheet would run as a formula, or take for a number and lose digits of.
_NOT_KEPT_AS_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]|(0\d+|\d{12,}|\d+[eE]\d+)$")


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> StreamingHttpResponse:
    """Stream `rows`. Give amounts as Decimal: a str is always kept as text."""
    return StreamingHttpResponse(
        _chunks(chain([header], rows)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def _chunks(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    zone = timezone.get_default_timezone()

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if _NOT_KEPT_AS_TEXT.match(value) else value
        if isinstance(value, datetime):
            return value.astimezone(zone).replace(tzinfo=None).isoformat(" ", "seconds")
        return value

    buffer = io.StringIO()
    buffer.write(BYTE_ORDER_MARK)
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(cell, row))
        if buffer.tell() >= CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
