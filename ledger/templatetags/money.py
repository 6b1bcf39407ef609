"""Amounts as people read them: ¥1,234.50 or ¥0.0124, with every decimal that counts unless told to round."""

from decimal import Decimal

from django import template

from common.decimals import EXACT
from ledger.money import plain, to_yuan

register = template.Library()


@register.filter
def yuan(micro: int | Decimal | None, decimals: int | None = None) -> str:
    """For a `_micro` value."""
    return "—" if micro is None or micro == "" else money(to_yuan(micro), decimals)


@register.filter
def money(amount: Decimal | str | None, decimals: int | None = None, symbol: str = "¥") -> str:
    """For a value that is in yuan already, as reports, receipts and unit prices are."""
    if amount is None or amount == "":
        return "—"
    number = Decimal(amount)
    if decimals is None:
        decimals = max(2, len(plain(number).partition(".")[2]))
    number = EXACT.quantize(number, Decimal(1).scaleb(-decimals))
    return f"{'-' if number < 0 else ''}{symbol}{number.copy_abs():,f}"
