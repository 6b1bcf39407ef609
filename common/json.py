"""JSON in which no number passes through a float."""

import re
from collections.abc import Callable
from decimal import Decimal
from json import JSONDecoder
from typing import Annotated, Any, TypeVar

import msgspec

from common.decimals import EXACT
from common.errors import Invalid
from common.limits import ID_OR_BLANK_PATTERN, ID_PATTERN, MAX_ID_LENGTH, MAX_NESTING

T = TypeVar("T")
Id = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_LENGTH, pattern=ID_PATTERN)]
IdOrBlank = Annotated[str, msgspec.Meta(max_length=MAX_ID_LENGTH, pattern=ID_OR_BLANK_PATTERN)]

encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode
encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode

_TOO_DEEP = f"The body is nested more than {MAX_NESTING} levels deep."
_HALF_A_PAIR = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class ExactDecoder(JSONDecoder):
    """For a model's JSON field."""

    def __init__(self) -> None:
        super().__init__(parse_float=Decimal)


def decoder(shape: type[T], *, check_nesting: bool = True) -> Callable[[bytes], T]:
    """A function that reads a body as `shape`, or raises Invalid with the field and the cause."""
    decode = msgspec.json.Decoder(shape, float_hook=_exact_number).decode

    def read(body: bytes) -> T:
        try:
            value = decode(body)
        except msgspec.ValidationError as error:
            raise explain(error) from None
        except (msgspec.DecodeError, UnicodeDecodeError, ArithmeticError) as error:
            cause = "a string has half of a surrogate pair" if _HALF_A_PAIR.search(body) else error
            raise Invalid(f"The body is not valid JSON: {cause}") from None
        except RecursionError:
            raise Invalid(_TOO_DEEP) from None
        if check_nesting and body.count(b"{") + body.count(b"[") > MAX_NESTING and _is_too_deep(body):
            raise Invalid(_TOO_DEEP)
        return value

    return read


def explain(error: msgspec.ValidationError) -> Invalid:
    cause, _, path = str(error).partition(" - at `$")
    parts = [path.strip(".`")]
    if named := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", cause, re.DOTALL):
        parts.append(named[2][:MAX_ID_LENGTH])
        cause = "Unknown field." if named[1] == "contains unknown" else "This field is required."
    elif "matching regex" in cause:
        cause = "Control characters are not allowed."
    return Invalid(cause, ".".join(filter(None, parts)) or None)


def _exact_number(text: str) -> Any:
    number = Decimal(text)
    if number.adjusted() < 20 and number == number.to_integral_value():
        return int(number)
    return EXACT.normalize(number)


def _is_too_deep(valid_json: bytes) -> bool:
    structure = valid_json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_AS_SQUARE, _NOT_STRUCTURE)
    brackets = b"".join(structure.split(b'"')[::2])
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)
