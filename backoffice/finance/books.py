from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, EditPage, Figure, Figures, Page, PeriodFilter, ReadOnlyAdmin, Table, link_to, url_of
from backoffice.base.blocks import ROWS_A_PAGE
from backoffice.base.columns import amount
from backoffice.base.model_admin import ListPage
from backoffice.finance import book_tables
from billing.checkpoints.reading import Balance, balances_at, one_snapshot
from common import db
from common.forms import CountField, DayField, IdField
from common.limits import MAX_ROW_ID
from common.workbooks import Grid, workbook_response
from finance.books.journal import ROLES, own_names, rename_accounts
from finance.books.models import JournalAccount
from finance.books.periods import Period, books_for
from ledger.templatetags.money import yuan

NOT_OVER = _("This period has not ended, so its figures can still change.")


def first_of_this_month() -> date:
    return timezone.localdate().replace(day=1)


class BooksFilter(PeriodFilter):
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    since = DayField(label=_("From"), initial=first_of_this_month)

    def period(self) -> Period:
        return books_for(*self.bounds(), self.cleaned_data["account"], self.cleaned_data["team"])


class Place(forms.Form):
    """A later page of the list of balances."""

    cursor = CountField(min_value=0, max_value=MAX_ROW_ID)


class BooksPage(ListPage):
    filter_buttons_template = "admin/finance/book_buttons.html"

    def get(self, request: Any) -> HttpResponseBase:
        with one_snapshot():
            return super().get(request)

    def months(self) -> list[tuple[Any, str]]:
        """Links to the last whole month and to this one, for the same customer."""
        owner = {name: self.request.GET[name] for name in ("account", "team") if self.request.GET.get(name)}
        first = first_of_this_month()
        last = first - timedelta(days=1)
        return [
            (_("Last month"), url_of(JournalAccount, since=last.replace(day=1), until=last, **owner)),
            (_("This month"), url_of(JournalAccount, since=first, **owner)),
        ]

    def blocks(self) -> Iterator[Any]:
        period, place = self.filters.period(), Place(self.request.GET)
        if place.is_valid():
            yield self.balances(period, place.cleaned_data["cursor"])
            return
        closing_note = NOT_OVER if period.end > db.now() else ""
        yield Figures(
            [
                Figure(_("Money in"), yuan(period.money_in_micro, 2)),
                Figure(_("Revenue"), yuan(period.call_revenue_micro + period.plan_sales_micro, 2)),
                Figure(_("cost"), yuan(period.moved("cost"), 2)),
                Figure(_("Customers' cash balances"), yuan(period.cash.closing, 2), closing_note),
            ]
        )
        yield SideBySide([_table(grid) for grid in book_tables.summary(period)])
        tax_note = _("Amounts include any tax. How to treat it is for your accountant to decide.")
        yield _table(book_tables.journal_lines(period), note=tax_note)
        if not period.owner:
            yield self.balances(period, 0)

    def balances(self, period: Period, after: int) -> Table:
        found = balances_at(period.end, after=after, limit=ROWS_A_PAGE + 1)
        shown, chosen = found[:ROWS_A_PAGE], self.filters.chosen()
        note = _("Wallets that held nothing and owed nothing are left out. The Excel file has all the others.")
        table = _table(book_tables.closing_balances(map(_linked, shown)), note=note)
        if after:
            table.first_url = url_of(JournalAccount, **chosen or {"since": ""})
        if len(found) > ROWS_A_PAGE:
            table.next_url = url_of(JournalAccount, cursor=shown[-1].wallet_id, **chosen)
        return table


class SideBySide(list[Table]):
    template_name = "admin/finance/side_by_side.html"


def _linked(balance: Balance) -> Balance:
    return balance._replace(
        account_id=link_to("accounts.account", balance.account_id), team_id=link_to("accounts.team", balance.team_id)
    )


def _table(grid: Grid, note: Any = "") -> Table:
    def cell(place: int, row: Any) -> Any:
        return amount(row[place]) if isinstance(row[place], Decimal) else row[place]

    rows = list(grid.rows)
    amounts = {place for row in rows for place, value in enumerate(row) if isinstance(value, Decimal)}
    columns = [
        Column(label, partial(cell, place), "number" if place in amounts else "")
        for place, label in enumerate(grid.header)
    ]
    return Table(columns, rows, grid.title, note)


class WorkbookPage(Page):
    slug, title, is_button = "xlsx", _("The books"), False
    filter_form = BooksFilter

    @property
    def own_url(self) -> str:
        return self.parent_url

    def get(self, request: Any) -> HttpResponseBase:
        if not self.filters.is_valid():
            return super().get(request)
        with one_snapshot():
            period = self.filters.period()
            balances = [] if period.owner else [book_tables.closing_balances(balances_at(period.end))]
        whole_sheets = [book_tables.journal_lines(period), *balances]
        sheets = [(_("Summary"), [self.cover(period), *book_tables.summary(period)])]
        first, last = self.filters.days()
        name = "-".join(str(part) for part in ("books", first, "to", last or timezone.localdate()) if part)
        return workbook_response(f"{name}.xlsx", sheets + [(grid.title, [grid]) for grid in whole_sheets])

    def cover(self, period: Period) -> Grid:
        rows = [[capfirst(label), value] for label, value in self.filters.described().items()]
        rows += [[_("Time zone"), timezone.get_default_timezone_name()], [capfirst(_("currency")), _("CNY")]]
        return Grid(self.title, [], [*rows, [NOT_OVER]] if period.end > db.now() else rows)


class AccountNamesForm(forms.Form):
    def __init__(self, *posted: Any, **options: Any) -> None:
        super().__init__(*posted, **options)
        for role, (purpose, default_name) in ROLES.items():
            box = forms.TextInput({"placeholder": default_name})
            self.fields[role] = IdField(label=purpose, required=False, widget=box)


class AccountNamesPage(EditPage):
    slug, title, of_row = "names", _("Journal account names"), False
    intro = _("Type each name, or its number, as your accounting software has it. An empty box keeps the name shown.")
    permission, form_class = "books.change_journalaccount", AccountNamesForm

    def initial(self) -> dict[str, Any]:
        return own_names()

    def save(self, **names: str) -> None:
        rename_accounts(names, self.actor)


@admin.register(JournalAccount)
class BooksAdmin(ReadOnlyAdmin):
    title = _("The books")
    intro = _(
        "Everything counts when it was posted, so a month that has ended never changes. "
        "A refund or a correction counts in the month in which it was made."
    )
    filter_form = BooksFilter
    pages = [BooksPage, WorkbookPage, AccountNamesPage]
