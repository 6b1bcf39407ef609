"""multipart/form-data. A form is read into the same fields as JSON, and written anew for the upstream."""

import json
import re
import secrets
from dataclasses import dataclass
from typing import Any

from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from metering.errors import invalid
from metering.fields import Json, parse_json, without_repeats

MAX_PARTS = 200
_NAME = re.compile(r"[\w.\[\]-]{1,100}", re.ASCII)
# A form has only text, so these are turned into what JSON would have held.
_NUMBERS = ("n", "batch_size", "num_images", "duration")
_OBJECTS = ("metadata", "extra_body", "parameters")


@dataclass(frozen=True)
class Upload:
    filename: str
    content_type: str
    content: bytes


def parse_form(body: bytes, content_type: str) -> Json:
    parts: list[tuple[str, Any]] = []

    def add(name: bytes | None, value: str | Upload) -> None:
        text = (name or b"").decode()
        if not _NAME.fullmatch(text) or len(parts) >= MAX_PARTS:
            raise invalid(f"A form can have {MAX_PARTS} parts, each with a plain name.")
        parts.append((text, _typed(text, value) if isinstance(value, str) else value))

    def on_field(field: Field) -> None:
        add(field.field_name, (field.value or b"").decode())

    def on_file(file: File) -> None:
        file.file_object.seek(0)
        filename = (file.file_name or b"").decode(errors="replace")
        add(file.field_name, Upload(filename, file.content_type or "application/octet-stream", file.file_object.read()))

    boundary = parse_options_header(content_type)[1].get(b"boundary")
    try:
        parser = FormParser(
            "multipart/form-data", on_field, on_file, boundary=boundary, config={"MAX_MEMORY_FILE_SIZE": len(body) + 1}
        )
        parser.write(body)
        parser.finalize()
    except (FormParserError, ValueError) as cause:
        raise invalid(f"The body is not a valid form: {cause}") from None
    return _as_fields(parts)


def encode_form(fields: Json) -> tuple[bytes, str]:
    """The body, and its content type."""
    boundary = secrets.token_hex(16)
    pieces = []
    for name, values in fields.items():
        for value in values if type(values) is list else [values]:
            head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"'
            if isinstance(value, Upload):
                head += f'; filename="{_plain(value.filename)}"\r\nContent-Type: {_plain(value.content_type)}'
                content = value.content
            else:
                content = (value if type(value) is str else json.dumps(value)).encode()
            pieces += [f"{head}\r\n\r\n".encode(), content, b"\r\n"]
    return b"".join([*pieces, f"--{boundary}--\r\n".encode()]), f"multipart/form-data; boundary={boundary}"


def _as_fields(parts: list[tuple[str, Any]]) -> Json:
    """Only a name that ends in [] may be repeated, and that of the pictures to edit."""
    lists: dict[str, list[Any]] = {}
    single = []
    for name, value in parts:
        if name.endswith("[]") or name == "image":
            lists.setdefault(name, []).append(value)
        else:
            single.append((name, value))
    return without_repeats(single) | lists


def _typed(name: str, text: str) -> Any:
    if name in _NUMBERS and re.fullmatch(r"[0-9]{1,9}", text):
        return int(text)
    if name == "stream":
        return {"true": True, "false": False}.get(text.lower(), text)
    return parse_json(text.encode()) if name in _OBJECTS else text


def _plain(header: str) -> str:
    return re.sub(r'["\\\x00-\x1f]', "_", header)
