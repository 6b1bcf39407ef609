"""A model's price definition: its shape, and what makes one wrong."""

from pricing.definition.checks import parse_definition
from pricing.definition.shape import (
    EVERY_DAY,
    MAX_RULES,
    PRICE_DECIMALS,
    Definition,
    LengthRule,
    Segment,
    Tier,
    TimeMultipliers,
    TimePrices,
    Variant,
    Weekdays,
    Window,
    as_json,
    second_of_week,
)

__all__ = [
    "EVERY_DAY",
    "MAX_RULES",
    "PRICE_DECIMALS",
    "Definition",
    "LengthRule",
    "Segment",
    "Tier",
    "TimeMultipliers",
    "TimePrices",
    "Variant",
    "Weekdays",
    "Window",
    "as_json",
    "parse_definition",
    "second_of_week",
]
