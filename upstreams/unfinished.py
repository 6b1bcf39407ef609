"""The meter's holds. One that runs out was never settled or released, and so waits for the operator's review."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from billing.quoting import quote_many
from billing.requests import SettleRequest, read_call
from billing.settlement import settle_many
from common import db, json
from ledger import events
from ledger.money import to_micro
from upstreams.models import UnfinishedCall

HOLD_SECONDS = 90
REVIEWED = "billing.unfinished_ended"
CALLS_A_BATCH = 200

# A row that is locked is being settled. Skipping it also rules out a deadlock with that settlement.
_UNLOCKED = "ARRAY(SELECT request_id FROM wallets_hold WHERE request_id = ANY(%s::text[]) FOR UPDATE SKIP LOCKED)"


def renew(request_ids: Collection[str], seconds: float = HOLD_SECONDS) -> None:
    renewing = f"UPDATE wallets_hold SET expires_at = now() + %s::interval WHERE request_id = ANY({_UNLOCKED})"
    db.run(renewing, [timedelta(seconds=seconds), db.array(request_ids)])


def release(request_ids: Collection[str]) -> None:
    db.run(f"DELETE FROM wallets_hold WHERE request_id = ANY({_UNLOCKED})", [db.array(request_ids)])


def awaiting_review() -> QuerySet[UnfinishedCall]:
    return UnfinishedCall.objects.filter(call__isnull=False, expires_at__lte=Now())


def as_estimated(hold: UnfinishedCall) -> SettleRequest:
    """Its estimated input, or all of its picture or clip. Nothing is known of any text that it put out."""
    return read_call(json.encode((hold.call or {}) | {"request_id": hold.request_id, "estimated": True}))


def due_micro(holds: Sequence[UnfinishedCall]) -> int:
    """What `charge` would find to be due."""
    answers = quote_many([as_estimated(hold) for hold in holds]) if holds else []
    return sum(to_micro(Decimal(answer.body.due), "due") for answer in answers if answer.status == 200)


def charge(request_ids: Collection[str], actor: str) -> int:
    """Settle those that still await review, and say how many were. A settle ends its hold."""
    calls = [as_estimated(hold) for hold in awaiting_review().filter(request_id__in=request_ids)]
    charged = 0
    for start in range(0, len(calls), CALLS_A_BATCH):
        charged += sum(answer.status in (200, 402) for answer in settle_many(calls[start : start + CALLS_A_BATCH]))
    if charged:
        events.log(REVIEWED, actor, detail={"calls": charged})
    return charged


@transaction.atomic
def write_off(request_ids: Collection[str], reason: str, actor: str) -> int:
    holds = list(awaiting_review().filter(request_id__in=request_ids).select_for_update(skip_locked=True))
    for hold in holds:
        call = hold.call or {}
        detail = {"model": call["model"], "channel": call["channel"], "reason": reason}
        events.log(REVIEWED, actor, account=call["account"], request_id=hold.request_id, detail=detail)
    release([hold.request_id for hold in holds])
    return len(holds)
