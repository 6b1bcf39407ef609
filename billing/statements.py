"""A wallet's statement with the call behind each charge and refund."""

from datetime import datetime

from django.db.models import OuterRef, Subquery

from billing.models import Call
from ledger.statements import Statement, statement


def wallet_statement(wallet_id: int, start: datetime | None = None, end: datetime | None = None) -> Statement:
    """Each transfer also has `request_id`, `account` and `model`, which are None unless it is for a call."""
    found = statement(wallet_id, start, end)
    call = Call.objects.filter(pk=OuterRef("call_id"))
    columns = {"request_id": "request_id", "account": "account_id", "model": "model__name"}
    named = {name: Subquery(call.values(column)) for name, column in columns.items()}
    return found._replace(transfers=found.transfers.annotate(**named))
