"""The totals above the call log."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from backoffice.base import Figure, Figures
from backoffice.base.columns import TOO_MANY_TO_TOTAL
from billing import reports
from billing.models import Call
from billing.spending import CallSums, sum_calls
from ledger.money import MICRO
from ledger.templatetags.money import yuan

MOST_CALLS_READ = 500
# The log's filters that the daily totals have too, and their names there.
_IN_DAILY_TOTALS = {
    "account": "account",
    "team": "team",
    "model": "model",
    "channel": "channel",
    "key": "key_id",
    "since": "date__gte",
    "until": "date__lte",
}


def call_totals(calls: QuerySet[Call], filters: dict[str, Any]) -> Figures:
    """`calls` are those that match `filters`."""
    if calls.values("pk")[: MOST_CALLS_READ + 1].count() <= MOST_CALLS_READ:
        return _figures(sum_calls(calls[:MOST_CALLS_READ]))
    if not filters.keys() <= _IN_DAILY_TOTALS.keys():
        return Figures([Figure(_("total"), "—", TOO_MANY_TO_TOTAL)])
    [sums] = reports.report([], {_IN_DAILY_TOTALS[name]: value for name, value in filters.items()})
    total = reports.report_row(sums, for_customer=False)
    daily = CallSums(total["calls"], int(total["charged"] * MICRO), int(total["refunded"] * MICRO))
    return _figures(daily, _("From the daily totals, which can be a few seconds behind."))


def _figures(sums: CallSums, note: str = "") -> Figures:
    return Figures(
        [
            Figure(_("calls"), f"{sums.calls:,}", note),
            Figure(_("charged"), yuan(sums.charged_micro)),
            Figure(_("refunded"), yuan(sums.refunded_micro)),
        ]
    )
