"""Money is a whole number of micro-yuan inside, and yuan with six decimals outside."""

from decimal import Decimal

from django.utils.translation import gettext as _

from common.decimals import EXACT
from common.errors import Invalid
from common.limits import MAX_YUAN

MICRO = 10**6


def to_micro(amount: Decimal, param: str = "amount") -> int:
    if not amount.is_finite() or amount.copy_abs() > MAX_YUAN:
        raise Invalid(_("An amount must be a number of at most 1,000,000,000 yuan."), param)
    micro = EXACT.scaleb(amount, 6)
    if micro != EXACT.to_integral_value(micro):
        raise Invalid(_("An amount can have at most 6 decimals."), param)
    return int(micro)


def to_yuan(micro: int | Decimal) -> Decimal:
    return EXACT.scaleb(micro, -6)


def format_yuan(micro: int | Decimal) -> str:
    return str(EXACT.scaleb(micro, -6)) if micro else "0.000000"


def round_half_up(micro: Decimal) -> int:
    return int(EXACT.to_integral_value(micro))


def plain(number: Decimal) -> str:
    """Every digit of a price or multiplier, with no exponent and no trailing zeros."""
    text = str(EXACT.normalize(number))
    return f"{Decimal(text):f}" if "E" in text else text
