"""Reading files within bounds, and the values in them without floats."""

import json
from decimal import Context, Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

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

# A binary float is good for 15 digits. What follows them, as in 4.0000000000000003e-07, is noise.
FLOAT_DIGITS = Context(prec=15)
_TINY = Decimal("1e-30")


class File(NamedTuple):
    name: str
    content: bytes


def read(path: Path, most: int = MAX_FILE_BYTES) -> File:
    try:
        with path.open("rb") as stream:
            content = stream.read(most + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    check_size(path.name, len(content), most)
    return File(path.name, content)


def check_size(name: str, size: int, most: int) -> None:
    if size > most:
        raise TooLarge(_("%(name)s is larger than %(most)d MB. Split it.") % {"name": name, "most": most // MEGABYTE})


def json_in(file: File) -> Any:
    try:
        return json.loads(file.content, parse_float=Decimal, parse_constant=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise Invalid(f"{file.name} is not valid JSON: {error}") from None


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
