"""The tables of the books, which the page and the Excel file both show. A Decimal is an amount of yuan."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from billing.checkpoints.reading import Balance
from common.workbooks import Grid
from finance.books import periods
from finance.books.journal import journal
from finance.books.periods import Period, RollForward
from ledger.money import to_yuan


def summary(period: Period) -> list[Grid]:
    return [
        _rolled(_("Customers' cash balances"), period.cash, periods.CASH_MOVEMENTS),
        _rolled(_("Customers' credit"), period.credit, periods.CREDIT_MOVEMENTS),
        _money_in(period),
        _rolled(_("Advances owed by customers"), period.owed, periods.OWED_MOVEMENTS),
        _rolled(_("Rebates owed to inviters"), period.rebates_owed, periods.REBATE_MOVEMENTS),
        _revenue_and_cost(period),
        _amounts(
            _("Served, but not revenue"),
            [
                (_("Calls paid from credit"), period.credit_spent_micro),
                (_("Overdraw written off"), period.moved("overdraw")),
            ],
        ),
    ]


def journal_lines(period: Period) -> Grid:
    rows: list[list[Any]] = []
    for number, entry in enumerate(journal(period), start=1):
        rows.append([number, entry.description, entry.debit, to_yuan(entry.micro), None])
        rows.append([number, entry.description, entry.credit, None, to_yuan(entry.micro)])
    header = [
        pgettext("journal", "Entry"),
        pgettext("journal", "Description"),
        pgettext("journal", "Account"),
        pgettext("journal", "Debit"),
        pgettext("journal", "Credit"),
    ]
    return Grid(_("Journal"), header, rows)


def closing_balances(balances: Iterable[Balance]) -> Grid:
    header = [capfirst(label) for label in (_("account"), _("team"), _("name"), _("balance"), _("credit"), _("owed"))]
    rows = [
        [each.account_id, each.team_id, each.name or None]
        + [to_yuan(micro) for micro in (each.cash_micro, each.credit_micro, each.owed_micro)]
        for each in balances
    ]
    return Grid(_("Balances at the period's end"), header, rows)


def _rolled(title: str, roll: RollForward, labels: Mapping[str, Any]) -> Grid:
    movements = [(labels[name], micro) for name, micro in roll.movements.items()]
    return _amounts(title, [(_("Opening balance"), roll.opening), *movements, (_("Closing balance"), roll.closing)])


def _money_in(period: Period) -> Grid:
    rows = [(periods.METHODS.get(method, method), micro) for method, micro in period.topups_by_method.items()]
    if repaid := period.moved("repayments"):
        rows.append((periods.OWED_MOVEMENTS["repayments"], repaid))
    return _amounts(_("Money in, by method"), [*rows, (_("Total"), period.money_in_micro)])


def _revenue_and_cost(period: Period) -> Grid:
    rows = [
        (_("Revenue from calls"), period.call_revenue_micro),
        (_("Revenue from plans"), period.plan_sales_micro),
        (_("Rebates earned"), -period.moved("rebates_earned")),
        (_("Cost of calls"), -period.moved("cost")),
        (capfirst(_("margin")), period.margin_micro),
    ]
    return _amounts(_("Revenue and cost"), rows)


def _amounts(title: str, rows: Iterable[tuple[Any, int]]) -> Grid:
    return Grid(title, [_("Item"), capfirst(_("amount"))], [[label, to_yuan(micro)] for label, micro in rows])
