"""What a billing expression charges for each unit, in one situation."""

import operator
from fractions import Fraction
from typing import Any, NamedTuple

from imports.new_api.syntax import Node, Unreadable
from imports.week import DAY
from pricing.units import MILLION

VARIABLES = {
    "p": "input_text",
    "c": "output_text",
    "cr": "cache_read",
    "cc": "cache_write_5m",
    "cc1h": "cache_write_1h",
    "img": "input_image",
    "img_cr": "cache_read_image",
    "img_o": "output_image",
    "vid": "input_video",
    "ai": "input_audio",
    "ai_cr": "cache_read_audio",
    "ao": "output_audio",
    "image_count": "images",
}
# These are counted inside another unit here, and take its price.
FOLDED_VARIABLES = {"cc12h": "cache_write_1h"}
TASK_QUANTITIES = {"seconds": "seconds", "duration": "seconds", "tokens": "output_text"}
OPTIONS = ("service_tier", "speed", "inference_geo", "size", "resolution", "quality")
THINKING = "enable_thinking"
CLOCK = ("hour", "minute", "weekday")

Charge = dict[str, Fraction]  # for one of each unit

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Situation(NamedTuple):
    length: int
    minute_of_week: int  # on the expression's clock, from the start of Monday
    options: dict[str, str]


def charge_of(tree: Node, situation: Situation) -> Charge:
    return _as_charge(_value(tree, situation))


def _value(node: Node, situation: Situation) -> Any:
    """A constant or a Charge. Anything whose charge is not a sum of units times prices is unreadable."""
    if node.kind == "value":
        return node.value
    if node.kind == "variable":
        return _variable(node.value, situation)
    if node.kind == "?":
        test, if_so, if_not = node.parts
        return _value(if_so if _of_type(bool, _value(test, situation)) else if_not, situation)
    values = [_value(part, situation) for part in node.parts]
    return _call(node.value, values, situation) if node.kind == "call" else _operation(node.kind, values)


def _variable(name: str, situation: Situation) -> Any:
    if name == "len":
        return Fraction(situation.length)
    if name in FOLDED_VARIABLES:
        return {}
    if name not in VARIABLES:
        raise Unreadable
    return {VARIABLES[name]: Fraction(1)}


def _call(name: str, arguments: list[Any], situation: Situation) -> Any:
    day, minute = divmod(situation.minute_of_week, DAY)
    match name, arguments:
        case "tier", [str(), charge]:
            return charge
        case "fixed", [Fraction() as dollars]:
            return {"per_call": dollars * MILLION}
        case "hour", [str()]:
            return Fraction(minute // 60)
        case "minute", [str()]:
            return Fraction(minute % 60)
        case "weekday", [str()]:
            return Fraction((day + 1) % 7)  # Sunday is 0
        case "u", [str() as field] if field in TASK_QUANTITIES:
            return {TASK_QUANTITIES[field]: Fraction(1)}
        case "param", [str() as field] if field == THINKING:
            return "thinking" in situation.options
        case "param" | "u", [str() as field] if field in OPTIONS:
            return situation.options.get(field, "")
        case "has", [str() as whole, str() as part]:
            return part.lower() in whole.lower()
    raise Unreadable


def _operation(mark: str, values: list[Any]) -> Any:
    match mark, values:
        case "!", [bool() as one]:
            return not one
        case "&&" | "||", [bool(), bool()]:
            return all(values) if mark == "&&" else any(values)
        case "==" | "!=", [str() as left, str() as right]:
            return (left.lower() == right.lower()) == (mark == "==")
        case "==" | "!=", [bool(), bool()] | [Fraction(), Fraction()]:
            return (values[0] == values[1]) == (mark == "==")
        case _, [Fraction(), Fraction()] if mark in _COMPARISONS:
            return _COMPARISONS[mark](*values)
        case "+", [left, right]:
            return _sum(left, right)
        case "*", [left, right]:
            return _product(left, right)
        case "/", [left, Fraction() as right] if right:
            return _product(left, 1 / right)
    raise Unreadable


def _sum(left: Any, right: Any) -> Charge:
    left, right = _as_charge(left), _as_charge(right)
    return {unit: left.get(unit, 0) + right.get(unit, 0) for unit in left | right}


def _product(left: Any, right: Any) -> Any:
    for one, other in (left, right), (right, left):
        if isinstance(other, Fraction):
            if isinstance(one, Fraction):
                return one * other
            return {unit: price * other for unit, price in _as_charge(one).items()}
        if other == {"images": 1} and isinstance(one, dict) and one.keys() == {"per_call"}:
            return {"images": one["per_call"]}
    raise Unreadable


def _as_charge(value: Any) -> Charge:
    """A bare number is charged once for each call."""
    return {"per_call": value} if isinstance(value, Fraction) else _of_type(dict, value)


def _of_type(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise Unreadable
    return value
