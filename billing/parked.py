"""What an operator does with calls that were served but could not be priced."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from accounts.models import Account
from billing.models import ParkedCall
from billing.requests import SettleRequest, read_call
from billing.settlement import draft_many, settle_many
from common import db, keyset
from common.errors import AwaitsPrice, Invalid
from ledger import events
from ledger.books import Books
from pricing.pricebook import current_pricebook

CALLS_A_BATCH = 200


class Outcome(NamedTuple):
    settled: int
    still_parked: int


class Forecast(NamedTuple):
    priced: int
    unpriced: int
    due_micro: int


def waiting() -> QuerySet[ParkedCall]:
    """A call that is written off keeps its row, so that no resend charges it."""
    return ParkedCall.objects.filter(written_off_at=None)


def forecast(parked: QuerySet[ParkedCall], as_model: str | None = None) -> Forecast:
    """What `settle_parked` would find to be due. It changes nothing."""
    _check_model(as_model)
    priced = unpriced = due_micro = 0
    for batch in _batches(parked):
        _callers, drafts = draft_many(_as_sent(batch), as_model)
        dues = [draft.row.due_micro for draft in drafts if draft.row]
        priced += len(dues)
        unpriced += len(batch) - len(dues)
        due_micro += sum(dues)
    return Forecast(priced, unpriced, due_micro)


def settle_parked(parked: QuerySet[ParkedCall], actor: str, as_model: str | None = None) -> Outcome:
    """Settle, oldest first, each of these calls that now has a price, or has one as `as_model`.

    A gateway's resend is then a replay.
    """
    _check_model(as_model)
    count = 0
    for batch in _batches(parked):
        settled = []
        for row, answer in zip(batch, settle_many(_as_sent(batch), as_model), strict=True):
            if answer.status in (200, 402):
                settled.append(row)
            elif answer.status == 400 and not as_model:  # the model exists now, but this call does not suit it
                ParkedCall.objects.filter(pk=row.pk).update(cause=answer.body.error.message)
        _log("billing.parked_settled", actor, settled, {"as_model": as_model} if as_model else {})
        count += len(settled)
    return Outcome(count, parked.filter(written_off_at=None).count())


def write_off(parked: QuerySet[ParkedCall], reason: str, actor: str) -> int:
    """Give up charging these calls, for good. Says how many were written off."""
    if not reason.strip():
        raise Invalid(_("A write-off needs a reason."), "reason")
    count = 0
    for batch in _batches(parked):
        with transaction.atomic():
            # A settlement holds the same lock, so a call is either charged or written off.
            accounts = Account.objects.filter(pk__in={row.account_id for row in batch})
            Books(list(accounts.values_list("wallet_id", flat=True)))
            still_waiting = waiting().filter(pk__in=[row.pk for row in batch])
            _log("billing.parked_written_off", actor, list(still_waiting), {"reason": reason})
            count += still_waiting.update(written_off_at=Now(), written_off_by=actor, write_off_reason=reason)
    return count


def _check_model(name: str | None) -> None:
    if name:
        try:
            current_pricebook().listing(name, db.now())
        except AwaitsPrice as refusal:
            raise Invalid(refusal.message, "as_model") from None


def _batches(parked: QuerySet[ParkedCall]) -> Iterator[list[ParkedCall]]:
    rows = keyset.stream(parked.filter(written_off_at=None).order_by("occurred_at", "request_id"))
    while batch := list(islice(rows, CALLS_A_BATCH)):
        yield batch


def _as_sent(batch: list[ParkedCall]) -> list[SettleRequest]:
    return [read_call(row.body.encode()) for row in batch]


def _log(type: str, actor: str, calls: list[ParkedCall], detail: dict[str, Any]) -> None:
    """One event, which names the account, model or request id if all the calls have the same."""
    if calls:
        named = {
            "account": {call.account_id for call in calls},
            "model": {call.model for call in calls},
            "request_id": {call.request_id for call in calls},
        }
        shared: dict[str, Any] = {column: values.pop() for column, values in named.items() if len(values) == 1}
        events.log(type, actor, detail={"calls": len(calls), **detail}, **shared)
