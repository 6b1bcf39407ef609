"""Table columns that hold money or name a customer."""

from collections.abc import Callable
from decimal import Decimal
from operator import attrgetter
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, link_to
from ledger.money import to_yuan
from ledger.templatetags.money import money

# A sum over more rows than this would hold a page up.
MAX_ROWS_TOTALLED = 50_000
TOO_MANY_TO_TOTAL = _("Too many rows to total here. Narrow the filters, or export them.")


def amount(value: Decimal | str | None, symbol: str = "¥") -> SafeString | None:
    """An amount in whole units. In a table, faint zeros fill it out to six decimals so that the points line up."""
    if value is None:
        return None
    text = money(value, symbol=symbol)
    zeros = "0" * (6 - len(text.partition(".")[2]))
    return format_html('<span class="{}" data-zeros="{}">{}</span>', "negative" * text.startswith("-"), zeros, text)


def yuan_column(label: Any, micro: str | Callable[[Any], Any]) -> Column:
    """`micro` is an attribute's dotted name, or a function of the row."""
    read = attrgetter(micro) if isinstance(micro, str) else micro
    return Column(label, lambda row: None if (value := read(row)) is None else amount(to_yuan(value)), "number")


def account_column(attribute: str = "account_id", label: Any = None) -> Column:
    return Column(label or _("account"), lambda row: link_to("accounts.account", attrgetter(attribute)(row)))


def team_column(attribute: str = "team_id") -> Column:
    return Column(_("team"), lambda row: link_to("accounts.team", attrgetter(attribute)(row)))


def call_column(attribute: str = "request_id") -> Column:
    return Column(_("request id"), lambda row: link_to("billing.call", attrgetter(attribute)(row)), "id")
