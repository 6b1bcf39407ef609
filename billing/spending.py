"""Sums of what a customer has spent, found without reading every call."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import F, Min, QuerySet, Sum
from django.utils import timezone

from accounts.models import Owner, Team
from billing.models import Call, DailyTotal
from common.days import start_of
from ledger.models import ADVANCE_LABEL, ADVANCES, Kind
from ledger.statements import Statement

SPENT = F("charged_micro") - F("refunded_micro")
RATE_DAYS = 7


class CallSums(NamedTuple):
    calls: int
    charged_micro: int
    refunded_micro: int


def sum_calls(calls: Iterable[Call]) -> CallSums:
    """For a few calls. For many, sum their daily totals."""
    count = charged = refunded = 0
    for call in calls:
        count += 1
        charged += call.charged_micro
        refunded += call.refunded_micro
    return CallSums(count, charged, refunded)


def sum_daily_totals(totals: QuerySet[DailyTotal]) -> CallSums:
    sums = totals.aggregate(*(Sum(column) for column in CallSums._fields))
    return CallSums(*(int(each or 0) for each in sums.values()))


def sum_by_kind(statement: Statement) -> dict[str, int]:
    """What each kind of transfer added to the wallet's cash, by its label."""
    return _sum_by_kind(statement, "amount_micro", statement.closing_micro - statement.opening_micro)


def sum_credit_by_kind(statement: Statement) -> dict[str, int]:
    return _sum_by_kind(statement, "credit_micro", statement.closing_credit_micro - statement.opening_credit_micro)


def sum_owed_by_kind(statement: Statement) -> dict[str, int]:
    return _sum_by_kind(statement, "owed_micro")


def _sum_by_kind(statement: Statement, column: str, change_micro: int | None = None) -> dict[str, int]:
    """Charges are too many to read, and are what the other kinds leave of the whole change."""
    others = statement.transfers.exclude(kind=Kind.CHARGE).order_by().values_list("kind", "system_account")
    sums = dict.fromkeys([*Kind.labels, ADVANCE_LABEL], 0)
    for kind, system_account, micro in others.annotate(micro=Sum(column, default=0)):
        sums[ADVANCE_LABEL if system_account == ADVANCES else Kind(kind).label] += int(micro)
    if change_micro is not None:
        sums[Kind.CHARGE.label] = change_micro - sum(sums.values())
    return {str(label): micro for label, micro in sums.items() if micro}


class Runway(NamedTuple):
    daily_micro: int
    days: int  # whole days left


def runway(owner: Owner, funds_micro: int, now: datetime) -> Runway | None:
    """How long these funds last if the owner's wallet goes on paying as in the last RATE_DAYS days and today."""
    paid: Any
    if isinstance(owner, Team):
        totals, paid = DailyTotal.objects.filter(team=owner.pk), F("team_spent_micro")
    else:
        totals, paid = DailyTotal.objects.filter(account=owner.pk), SPENT - F("team_spent_micro")
    first_day = timezone.localdate(now) - timedelta(days=RATE_DAYS)
    paid_micro = int(totals.filter(date__gte=first_day).aggregate(micro=Sum(paid, default=0))["micro"])
    if paid_micro <= 0 or funds_micro <= 0:
        return None
    # A newcomer's rate is not thinned by the days before their first call, nor blown up from their first minutes.
    first_day = max(first_day, totals.aggregate(first=Min("date"))["first"])
    day = timedelta(days=1)
    days_spent = max(now - start_of(first_day), day) / day
    return Runway(round(paid_micro / days_spent), int(funds_micro * days_spent / paid_micro))
