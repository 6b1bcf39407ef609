"""A period's books as journal entries. Each has one debit and one credit of the same amount, so they always balance.

Gifts of credit and overdraw have no entry: neither was ever income. Amounts include any tax.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from finance.books.models import JournalAccount
from finance.books.periods import CASH_MOVEMENTS, METHODS, OWED_MOVEMENTS, REBATE_MOVEMENTS, Period
from ledger import events
from sales.payments.models import Via


class Role(NamedTuple):
    purpose: Any
    default_name: Any


ROLES = {
    "balances": Role(_("Customers' cash balances"), pgettext_lazy("journal", "Contract liabilities")),
    "bank": Role(_("Top-ups recorded by staff, and repayments"), pgettext_lazy("journal", "Bank")),
    **{
        provider: Role(
            format_lazy(_("Top-ups through {provider}"), provider=label),
            format_lazy(pgettext_lazy("journal", "Other monetary funds: {provider}"), provider=label),
        )
        for provider, label in Via.choices
    },
    "payouts": Role(CASH_MOVEMENTS["payouts"], pgettext_lazy("journal", "Bank")),
    "advances": Role(CASH_MOVEMENTS["advances"], pgettext_lazy("journal", "Accounts receivable")),
    "codes": Role(CASH_MOVEMENTS["codes"], pgettext_lazy("journal", "Other receivables: codes")),
    "opening": Role(CASH_MOVEMENTS["opening_balances"], pgettext_lazy("journal", "Contract liabilities: old system")),
    "adjustments": Role(CASH_MOVEMENTS["adjustments"], pgettext_lazy("journal", "Selling expenses: adjustments")),
    "calls": Role(_("Revenue from calls"), pgettext_lazy("journal", "Revenue: calls")),
    "plans": Role(_("Revenue from plans"), pgettext_lazy("journal", "Revenue: plans")),
    "rebates": Role(REBATE_MOVEMENTS["earned"], pgettext_lazy("journal", "Selling expenses: rebates")),
    "rebates_owed": Role(_("Rebates owed to inviters"), pgettext_lazy("journal", "Other payables: rebates")),
    "cost": Role(_("Cost of calls"), pgettext_lazy("journal", "Cost of sales")),
    "suppliers": Role(_("Owed to suppliers"), pgettext_lazy("journal", "Accounts payable")),
}
# The account on the other side of each movement of cash, top-ups apart.
_AGAINST_BALANCES = {
    "advances": "advances",
    "codes": "codes",
    "opening_balances": "opening",
    "rebates": "rebates_owed",
    "adjustments": "adjustments",
    "charges": "calls",
    "refunds": "calls",
    "purchases": "plans",
    "payouts": "payouts",
}


class Entry(NamedTuple):
    description: Any
    debit: str
    credit: str
    micro: int


def journal(period: Period) -> list[Entry]:
    """Under the operator's account names. Every amount is above zero."""
    names = {role: str(each.default_name) for role, each in ROLES.items()} | own_names()
    entries = []
    for description, debit, credit, micro in _entries(period):
        if micro < 0:
            debit, credit = credit, debit
        if micro:
            entries.append(Entry(description, names[debit], names[credit], abs(micro)))
    return entries


def own_names() -> dict[str, str]:
    return dict(JournalAccount.objects.exclude(name="").values_list("role", "name"))


@transaction.atomic
def rename_accounts(names: Mapping[str, str], actor: str) -> None:
    """By role. A blank name brings the default back."""
    for role, name in sorted(names.items()):
        account, _is_new = JournalAccount.objects.select_for_update().get_or_create(role=role)
        events.save_changes(account, {"name": name}, "books.account_renamed", actor, about={"journal_account": role})


def _entries(period: Period) -> Iterator[Entry]:
    """By role, and signed."""
    for method, micro in period.topups_by_method.items():
        description = f"{CASH_MOVEMENTS['topups']} · {METHODS.get(method, method)}"
        yield Entry(description, method if method in Via.values else "bank", "balances", micro)
    movements = period.cash.movements
    for name, role in _AGAINST_BALANCES.items():
        yield Entry(CASH_MOVEMENTS[name], role, "balances", movements.get(name, 0))
    yield Entry(OWED_MOVEMENTS["repayments"], "bank", "advances", period.moved("repayments"))
    yield Entry(REBATE_MOVEMENTS["earned"], "rebates", "rebates_owed", period.moved("rebates_earned"))
    yield Entry(ROLES["cost"].purpose, "cost", "suppliers", period.moved("cost"))
