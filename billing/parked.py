"""What an operator does with calls that were served but could not be priced."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec.structs import replace

from billing.answers import Bill
from billing.models import ParkedCall
from billing.quoting import quote_many
from billing.requests import read_call
from billing.settlement import settle_many
from common import keyset
from ledger import events
from ledger.money import MICRO

CALLS_A_BATCH = 200


class Outcome(NamedTuple):
    settled: int
    still_parked: int


class Forecast(NamedTuple):
    priced: int
    unpriced: int
    due_micro: int


def forecast(parked: QuerySet[ParkedCall]) -> Forecast:
    """What `settle_parked` would find to be due. It changes nothing."""
    priced = unpriced = due_micro = 0
    for batch in _batches(parked):
        calls = [replace(read_call(row.body.encode()), occurred_at=row.occurred_at) for row in batch]
        bills = [answer.body for answer in quote_many(calls) if isinstance(answer.body, Bill)]
        priced += len(bills)
        unpriced += len(batch) - len(bills)
        due_micro += sum(int(Decimal(bill.due) * MICRO) for bill in bills)
    return Forecast(priced, unpriced, due_micro)


def settle_parked(parked: QuerySet[ParkedCall], actor: str) -> Outcome:
    """Settle, oldest first, each of these calls that now has a price. A gateway's resend is then a replay."""
    settled = 0
    for batch in _batches(parked):
        for row, answer in zip(batch, settle_many([read_call(row.body.encode()) for row in batch]), strict=True):
            settled += answer.status in (200, 402)
            if answer.status == 400:  # the model exists now, but this call does not suit it
                ParkedCall.objects.filter(pk=row.pk).update(cause=answer.body.error.message)
    if settled:
        events.log("billing.parked_settled", actor, detail={"calls": settled})
    return Outcome(settled, parked.count())


def _batches(parked: QuerySet[ParkedCall]) -> Iterator[list[ParkedCall]]:
    rows = keyset.stream(parked.order_by("occurred_at", "request_id"))
    while batch := list(islice(rows, CALLS_A_BATCH)):
        yield batch
