"""A customer of someone else's new-api gets its log only as JSON, a page at a time."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Invalid
from finance.reconciliation.archives import Source
from imports import files

_COLUMNS = [
    "created_at",
    "type",
    "model_name",
    "quota",
    "prompt_tokens",
    "completion_tokens",
    "content",
    "other",
    "request_id",
    "channel_id",
]


def is_json(source: Source) -> bool:
    return source.start(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[{", b"[\n", b"[\r", b"[ "))


def as_table(source: Source, path: Path) -> Source:
    """Written to `path` as the CSV export that the log's reader takes."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for item in _items(source):
            if not isinstance(item, dict) or "quota" not in item:
                raise Invalid(_("%s is JSON, but not pages of new-api's log.") % source.name)
            item["channel_id"] = item.get("channel_id", item.get("channel"))
            writer.writerow(_cell(item.get(column)) for column in _COLUMNS)
    return Source.at(path, source.name)


def _items(source: Source) -> Iterator[Any]:
    for page in _documents(source):
        for wrapper in "data", "items":
            if isinstance(page, dict) and wrapper in page:
                page = page[wrapper] or []
        yield from page if isinstance(page, list) else [page]


def _documents(source: Source) -> Iterator[Any]:
    """One to a line, which takes constant memory, or a single one over many lines."""
    with source.open() as stream:
        pending = b""
        while line := stream.readline(files.MAX_FILE_BYTES + 1):
            if line.strip() in (b"{", b"[", b"\xef\xbb\xbf{", b"\xef\xbb\xbf["):
                pending = stream.read(files.MAX_FILE_BYTES)
            files.check_size(source.name, len(line) + len(pending), files.MAX_FILE_BYTES)
            if line.strip():
                yield files.json_in(files.File(source.name, line + pending))


def _cell(value: Any) -> Any:
    return json.dumps(value, default=float) if isinstance(value, dict | list) else value
