"""Reading files within bounds, and the values in them without floats."""

import gzip
import io
import json
import math
import zlib
from decimal import Context, Decimal, InvalidOperation
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import charset_normalizer
import msgspec
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from common.decimals import EXACT
from common.errors import Invalid, TooLarge
from common.json import explain
from common.limits import MAX_ID_LENGTH, MAX_YUAN
from common.models import FACTOR_DECIMALS, MAX_FACTOR, no_control_characters

T = TypeVar("T")

MEGABYTE = 2**20
MAX_FILE_BYTES = 64 * MEGABYTE
ENCODINGS = {"utf-8": "utf-8-sig", "gbk": "gb18030", "utf-16": "utf-16"}  # as people name them, and the codec
ENCODING_SAMPLE_BYTES = 10 * MEGABYTE

# A binary float is good for 15 digits. What follows them, as in 4.0000000000000003e-07, is noise.
FLOAT_DIGITS = Context(prec=15)
_CODECS = ["utf_8", "gb18030", "utf_16", "utf_16_le"]
_TINY = Decimal("1e-30")


class File(NamedTuple):
    name: str
    content: bytes

    def stream(self) -> IO[bytes]:
        return io.BytesIO(self.content)


def opened(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def read(path: Path, most: int = MAX_FILE_BYTES) -> File:
    with opened(path) as stream:
        content = stream.read(most + 1)
    check_size(path.name, len(content), most)
    return File(path.name, content)


def as_text(name: str, stream: IO[bytes], encoding: str = "") -> io.TextIOWrapper:
    codec = ENCODINGS[encoding] if encoding else _codec_of(name, stream)
    return io.TextIOWrapper(stream, codec, newline="")


def not_text(name: str) -> Invalid:
    return Invalid(_("%s cannot be read as text. Save it as CSV in UTF-8, or as .xlsx.") % name)


def _codec_of(name: str, stream: IO[bytes]) -> str:
    sample = stream.read(ENCODING_SAMPLE_BYTES)
    if stream.read(1):
        sample = sample.rpartition(b"\n")[0]  # so as not to end inside a character
    stream.seek(0)
    # Tables are full of symbols, so no reading is dismissed for looking unlike prose.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_CODECS, threshold=math.inf)
    # Nearly all UTF-8 is valid GBK too, and a short text may even look better so. The reverse is very rare.
    match = next((each for each in matches if each.encoding == "utf_8" and b"\0" not in sample), matches.best())
    if match is None:
        raise not_text(name)
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding


def check_size(name: str, size: int, most: int) -> None:
    if size > most:
        raise TooLarge(_("%(name)s is larger than %(most)d MB. Split it.") % {"name": name, "most": most // MEGABYTE})


def unpacked(file: File) -> File:
    """A file that may be in gzip, as it was before."""
    if not file.content.startswith(b"\x1f\x8b"):
        return file
    try:
        with gzip.open(file.stream()) as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Invalid(_("%s is a damaged gzip file.") % file.name) from None
    check_size(_("Unpacked, %s") % file.name, len(content), MAX_FILE_BYTES)
    return File(file.name.removesuffix(".gz"), content)


def json_in(file: File) -> Any:
    try:
        return json.loads(file.content, parse_float=Decimal, parse_constant=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise Invalid(_("%(name)s is not valid JSON: %(cause)s") % {"name": file.name, "cause": error}) from None


def shaped(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(explain(error).problem.message) from None


def number(value: Any, name: str, most: int = MAX_YUAN) -> Decimal:
    """A price or ratio that another program kept as a float."""
    try:
        exact = Decimal(str(value))
        if exact == 0 or _TINY <= exact <= most:
            return FLOAT_DIGITS.normalize(exact)
    except InvalidOperation:
        pass
    raise Invalid(f"{name} must be a number from 0 to {most:,}, not {str(value)[:40]!r}.")


def factor(value: Any, name: str) -> Decimal:
    exact = number(value, name, MAX_FACTOR)
    if exact != EXACT.quantize(exact, Decimal(10) ** -FACTOR_DECIMALS):
        raise Invalid(f"{name} can have at most {FACTOR_DECIMALS} decimals.")
    return exact


def identifier(text: str, name: str) -> str:
    try:
        no_control_characters(text)
        if 0 < len(text.encode().decode()) <= MAX_ID_LENGTH:
            return text
    except (ValidationError, UnicodeError):
        pass
    raise Invalid(
        _("%(name)s must have 1 to %(most)d characters, and no control characters.")
        % {"name": name, "most": MAX_ID_LENGTH}
    )
