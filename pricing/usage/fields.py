"""Taking counts out of a usage object. Absent and null mean zero."""

from decimal import ROUND_CEILING, Decimal
from typing import Any

from common.errors import Invalid
from common.limits import MAX_COUNT
from pricing.units import Quantity

Fields = dict[str, Any]
NOTHING: Fields = {}


def count(fields: Fields, name: str) -> int:
    value = fields.get(name)
    if value is None:
        return 0
    if type(value) is int and 0 <= value <= MAX_COUNT:
        return value
    return int(quantity(value, 0, name, "usage"))


def first_count(fields: Fields, *aliases: str) -> int:
    """The first alias that is not zero. Aliases repeat one count, so they are never added."""
    for name in aliases:
        if value := count(fields, name):
            return value
    return 0


def quantity(value: Any, decimals: int, name: str, param: str) -> Quantity:
    """A stated amount of some unit, rounded up to the decimals that the unit has."""
    if type(value) not in (int, float, Decimal) or not Decimal(value).is_finite() or not 0 <= value <= MAX_COUNT:
        raise Invalid(f"`{name}` must be a number from 0 to {MAX_COUNT:,}.", param)
    rounded = Decimal(str(value)).quantize(Decimal(1).scaleb(-decimals), ROUND_CEILING)
    return int(rounded) if rounded == int(rounded) else rounded.normalize()


def part(fields: Fields, *aliases: str) -> Fields:
    for name in aliases:
        if value := fields.get(name):
            if type(value) is not dict:
                raise Invalid(f"`{name}` must be an object.", "usage")
            return value
    return NOTHING


def entries(fields: Fields, *aliases: str) -> list[Fields]:
    for name in aliases:
        if value := fields.get(name):
            if type(value) is not list or any(entry is not None and type(entry) is not dict for entry in value):
                raise Invalid(f"`{name}` must be a list of objects.", "usage")
            return [entry for entry in value if entry]
    return []


def spellings(snake_case: str) -> tuple[str, str]:
    """Gemini's API writes a field in camel case, and its Python SDK in snake case."""
    first, *rest = snake_case.split("_")
    return first + "".join(map(str.title, rest)), snake_case
