from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Figure, Figures, PeriodFilter, ReadOnlyAdmin, Table, link_to
from backoffice.base.columns import amount
from backoffice.base.model_admin import ListPage
from backoffice.prices.explanations import SYMBOLS
from billing import reports
from billing.exports import report_csv
from billing.models import DailyTotal
from common import replica
from common.forms import CountField, DayField, IdField
from common.limits import MAX_ROW_ID
from ledger.templatetags.money import money
from pricing.units import INPUT, OUTPUT
from pricing.wording import measures_text

DAYS_SHOWN = 30
GROUP_COLUMNS = {
    "date": Column(_("day"), lambda row: row["date"]),
    "account": Column(_("account"), lambda row: link_to("accounts.account", row["account"])),
    "team": Column(_("team"), lambda row: link_to("accounts.team", row["team"])),
    "key_id": Column(_("API key"), lambda row: link_to("accounts.apikey", row["key_id"])),
    "model": Column(_("model"), lambda row: link_to("pricing.pricedmodel", row["model"])),
    "channel": Column(_("channel"), lambda row: row["channel"]),
}
_NONE = {"team": "", "key_id": 0}
AMOUNTS = {
    "charged": _("charged"),
    "refunded": _("refunded"),
    "credit_spent": _("credit spent"),
    "cash_revenue": _("cash revenue"),
    "plan_sales": _("plan sales"),
    "rebate": _("rebate"),
    "cost": _("cost"),
    "margin": _("margin"),
    "overdraw": _("overdraw"),
}


def first_day(days: int = DAYS_SHOWN) -> date:
    """Of a period that ends today."""
    return timezone.localdate() - timedelta(days=days - 1)


class ReportFilter(PeriodFilter):
    LOOKUPS = {"since": "date__gte", "until": "date__lte"}

    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    key_id = CountField(label=_("API key id"), min_value=1, max_value=MAX_ROW_ID)
    model = IdField(label=_("model"))
    channel = IdField(label=_("channel"))
    currency = forms.ChoiceField(label=_("currency"), choices=[("CNY", _("CNY")), ("USD", _("USD"))])
    group_by = forms.MultipleChoiceField(
        label=_("group by"),
        choices=[(name, capfirst(column.label)) for name, column in GROUP_COLUMNS.items()],
        initial=["date"],
        widget=forms.CheckboxSelectMultiple,
    )
    since = DayField(label=_("From"), initial=first_day)


class ReportPage(ListPage):
    has_export = True

    def asked(self) -> tuple[list[str], dict[str, Any], str]:
        chosen = self.filters.chosen()
        grouped, currency = chosen.pop("group_by", ["date"]), chosen.pop("currency", "CNY")
        filters = {ReportFilter.LOOKUPS.get(name, name): value for name, value in chosen.items()}
        return [name for name in GROUP_COLUMNS if name in grouped], filters, currency

    def export(self) -> HttpResponseBase:
        group_by, filters, currency = self.asked()
        return report_csv(reports.report(group_by, filters, currency), group_by, currency, for_customer=False)

    def blocks(self) -> Iterator[Any]:
        group_by, filters, currency = self.asked()
        symbol = SYMBOLS[currency]
        everything = reports.report([], filters, currency)
        for sums in replica.read(lambda: list(everything)):
            total = reports.report_row(sums, for_customer=False)
            figures = [Figure(label, money(total[name], 2, symbol)) for name, label in AMOUNTS.items()]
            yield Figures([Figure(_("calls"), f"{total['calls']:,}"), *figures])

        def amount_column(name: str) -> Column:
            return Column(AMOUNTS[name], lambda row: amount(row[name], symbol), "number")

        def tokens_column(label: Any, counters: tuple[str, ...]) -> Column:
            return Column(label, lambda row: sum(row["counters"].get(name, 0) for name in counters), "number")

        columns = [
            *(GROUP_COLUMNS[name] for name in group_by),
            Column(_("calls"), lambda row: row["calls"], "number"),
            *map(amount_column, AMOUNTS),
            tokens_column(_("Input"), INPUT),
            tokens_column(_("Output"), OUTPUT),
            Column(_("Other usage"), lambda row: measures_text(row["counters"])),
        ]
        grouped, note = _newest_first(reports.report(group_by, filters, currency)), ""
        # One row for all that has no team or key would sum most of the table.
        if group_by[0] in _NONE:
            grouped = grouped.exclude(**{group_by[0]: _NONE[group_by[0]]})
            note = str(_("Use with no team or key is in the totals above and in the export, but has no row here."))
        table = replica.read(lambda: Table.paged(self.request, columns, grouped, note=note))
        table.rows = [reports.report_row(sums, for_customer=False) for sums in table.rows]
        yield table


def _newest_first(sums: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
    return sums.order_by(*("-date" if column == "date" else column for column in sums.query.order_by))


@admin.register(DailyTotal)
class DailyTotalAdmin(ReadOnlyAdmin):
    title = _("Reports")
    intro = _(
        "Cash revenue is what was charged, less refunds and credit spent. Margin adds plan sales, and takes off "
        "rebates and cost. Plan sales count only by day and by account. Dollars are at each day's rate."
    )
    filter_form = ReportFilter
    pages = [ReportPage]
