"""Providers count in whole fen."""

import os
import re
from decimal import Decimal

from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext as _

from common.errors import Invalid
from ledger.money import MICRO, plain, to_micro, to_yuan

FEN = MICRO // 100


def to_text(micro: int) -> str:
    return f"{to_yuan(micro):.2f}"


def from_text(yuan: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,6})?", yuan):
        raise ValueError("not an amount of yuan")
    return to_micro(Decimal(yuan))


def limits() -> tuple[int, int]:
    """The least and the most that one order may be for."""
    least, most = _limit("ZHANGFANG_TOPUP_MIN", "1"), _limit("ZHANGFANG_TOPUP_MAX", "50000")
    if least > most:
        raise ImproperlyConfigured(f"ZHANGFANG_TOPUP_MIN is above ZHANGFANG_TOPUP_MAX, which is {to_text(most)}.")
    return least, most


def _limit(variable: str, default: str) -> int:
    try:
        micro = from_text(os.environ.get(variable, "").strip() or default)
    except ValueError:
        micro = 0
    if not micro or micro % FEN:
        raise ImproperlyConfigured(f"{variable} must be an amount of yuan above zero, with at most two decimals.")
    return micro


def require_payable(micro: int) -> None:
    least, most = limits()
    if not least <= micro <= most:
        bounds = {"least": plain(to_yuan(least)), "most": plain(to_yuan(most))}
        raise Invalid(_("Enter an amount from %(least)s to %(most)s yuan.") % bounds, "amount")
    if micro % FEN:
        raise Invalid(_("A payment can have at most two decimals."), "amount")
