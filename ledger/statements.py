from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from ledger.models import Kind, Transfer


class Statement(NamedTuple):
    opening_micro: int
    closing_micro: int
    transfers: QuerySet[Transfer]
    opening_credit_micro: int = 0
    closing_credit_micro: int = 0


def statement(wallet_id: int, start: datetime | None = None, end: datetime | None = None) -> Statement:
    """A wallet's transfers from `start` up to but not including `end`, oldest first."""
    history = Transfer.objects.filter(wallet_id=wallet_id).order_by("created_at", "id")
    if end:
        history = history.filter(created_at__lt=end)
    last = history.last()
    if last is None:
        return Statement(0, 0, history.none())
    # Transfers that commit from here on are left out, so the rows always add up to the closing balance.
    history = history.filter(created_at__lte=last.created_at, id__lte=last.pk)
    before = history.filter(created_at__lt=start).last() if start else None
    transfers = history.filter(created_at__gte=start) if start else history
    return Statement(
        opening_micro=before.balance_micro if before else 0,
        closing_micro=last.balance_micro,
        transfers=transfers,
        opening_credit_micro=(before.credit_balance_micro or 0) if before else 0,
        closing_credit_micro=last.credit_balance_micro or 0,
    )


def owed_before(wallet_id: int, moment: datetime | None) -> int:
    """What was owed for advances just before a moment, or with none what is owed now."""
    history = Transfer.objects.filter(wallet_id=wallet_id, kind__in=[Kind.TOPUP, Kind.REPAYMENT])
    history = history.filter(created_at__lt=moment) if moment else history
    return int(history.aggregate(micro=Sum("owed_micro", default=0))["micro"])
