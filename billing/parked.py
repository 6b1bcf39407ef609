from itertools import islice
from typing import NamedTuple

from django.db.models import QuerySet

from billing.models import ParkedCall
from billing.requests import read_call
from billing.settlement import settle_many
from common import keyset
from ledger import events

CALLS_A_BATCH = 200


class Outcome(NamedTuple):
    settled: int
    still_parked: int


def settle_parked(parked: QuerySet[ParkedCall], actor: str) -> Outcome:
    """Settle, oldest first, each of these calls that now has a price. A gateway's resend is then a replay."""
    rows = keyset.stream(parked.order_by("occurred_at", "request_id"))
    settled = 0
    while batch := list(islice(rows, CALLS_A_BATCH)):
        for row, answer in zip(batch, settle_many([read_call(row.body.encode()) for row in batch]), strict=True):
            settled += answer.status in (200, 402)
            if answer.status == 400:  # the model exists now, but this call does not suit it
                ParkedCall.objects.filter(pk=row.pk).update(cause=answer.body.error.message)
    if settled:
        events.log("billing.parked_settled", actor, detail={"calls": settled})
    return Outcome(settled, parked.count())
