"""The only code that charges for calls: load, decide, write. A single settle is a batch of one.

billing.callers loads who is calling, and billing.deciding holds every rule.
"""

import logging
from collections.abc import Sequence

from billing import deciding, metrics, rows
from billing.answers import Answer
from billing.callers import Callers
from billing.deciding import Decision, Draft, Locked
from billing.models import Call, Pending
from billing.receipts import Settled, receipt, stored
from billing.requests import SettleRequest
from billing.service_usages import service_usage
from common import db
from common.errors import InsufficientBalance, Refusal
from ledger import events
from ledger.books import Books
from ledger.events import EventRow
from ledger.locking import with_wallets
from ledger.models import OVERDRAW
from ledger.money import format_yuan, to_yuan
from rebates.services import accrue
from wallets import holds, legs, snapshots
from wallets.credits import open_allowances
from wallets.payers import wallets_of

overdraw_logger = logging.getLogger(OVERDRAW)

SETTLED = db.Lookup(db.Value, "SELECT request_id AS value FROM billing_call WHERE request_id = ANY(%s::text[])")
WRITTEN_OFF = db.Lookup(
    db.Value,
    "SELECT request_id AS value FROM billing_parkedcall"
    " WHERE request_id = ANY(%s::text[]) AND written_off_at IS NOT NULL",
)
_REPLAYED = {"Idempotent-Replayed": "true"}
_WAS_EMPTY = InsufficientBalance("The balance is used up. Top up to go on.").problem


def settle_many(calls: Sequence[SettleRequest], as_model: str | None = None) -> list[Answer]:
    """Settle calls in the order given, in one transaction. Every answer is true by the time it is returned.

    Bills are worked out before the wallets are locked, and receipts after they are let go.
    """
    callers, drafts = draft_many(calls, as_model)

    def settle(books: Books) -> Decision:
        if not books.balances:  # locking a wallet is a write already
            db.commit_as_a_write()
        locked = _load(books, drafts, callers)
        decision = deciding.decide(drafts, locked)
        _write(books, locked, decision)
        return decision

    decision = with_wallets(wallets_of(draft.payer for draft in drafts if draft.payer), settle)
    for overdraw in decision.overdraws:
        _report(overdraw)
    return list(map(_answer, calls, decision.outcomes))


def draft_many(calls: Sequence[SettleRequest], as_model: str | None = None) -> tuple[Callers, list[Draft]]:
    callers = Callers(
        {call.account for call in calls},
        key_ids={call.key_id for call in calls if call.key_id},
        request_ids={call.request_id for call in calls},
    )
    callers.load_deals({call.channel for call in calls})
    return callers, [deciding.draft(call, callers, as_model) for call in calls]


def _load(books: Books, drafts: Sequence[Draft], callers: Callers) -> Locked:
    request_ids = {draft.call.request_id for draft in drafts}
    payers = [draft.payer for draft in drafts if draft.payer]
    selects = SETTLED(request_ids), WRITTEN_OFF(callers.parked.keys()), db.new_ids("billing_call", len(request_ids))
    funds, (known, written_off, new_ids) = snapshots.read_locked(books, payers, callers.keys, request_ids, *selects)
    earlier = Call.objects.filter(request_id__in=[row.value for row in known]).select_related("model") if known else []
    return Locked(
        funds=funds,
        settled={call.request_id: stored(call, call) for call in earlier},
        parked_for={request_id: call.account_id for request_id, call in callers.parked.items()},
        written_off={row.value for row in written_off},
        new_ids=[row.value for row in new_ids],
    )


def _write(books: Books, locked: Locked, decision: Decision) -> None:
    open_allowances(books, locked.funds.credits, (leg for _, paid in decision.payments for leg in paid))
    for row, paid in decision.payments:
        legs.charge(books, paid, row.id)
    calls = [row for row, _ in decision.payments]
    # In one order everywhere, so that two servers that race on the same request ids cannot deadlock.
    books.save(
        db.Write(rows.INSERT_CALLS, sorted(calls, key=lambda row: row.request_id)),
        db.Write(rows.PARK, sorted(decision.parked.values(), key=lambda row: row.request_id)),
        db.Write(rows.UNPARK, decision.unparked),
        rows.queue_for_totals(Pending.CALLS, [row.id for row in calls]),
        accrue([(row.account_id, row.rebate_micro) for row in calls if row.rebate_micro]),
        events.log_many(decision.overdraws),
        decision.funds.meters.write(),
        holds.ended(locked.funds.holds, decision.funds.holds),
    )


def _answer(call: SettleRequest, outcome: Settled | Refusal) -> Answer:
    if not isinstance(outcome, Settled):
        return Answer.refusing(outcome)
    row = outcome.row
    body = receipt(outcome)
    headers = _REPLAYED if outcome.is_replay else None
    if call.include_service_usages:
        body.service_usages = [service_usage(body, row.duration_ms)]
    if row.paid_personal_micro or row.paid_team_micro or row.balance_micro or row.team_balance_micro or row.had_credit:
        return Answer(200, body, headers)
    body.error = _WAS_EMPTY
    return Answer(402, body, headers)


def _report(overdraw: EventRow) -> None:
    metrics.OVERDRAW_YUAN.inc(float(to_yuan(overdraw.amount_micro or 0)))
    amounts = (format_yuan(micro or 0) for micro in (overdraw.due_micro, overdraw.charged_micro, overdraw.amount_micro))
    message = "account=%r request_id=%r due=%s charged=%s amount=%s"
    overdraw_logger.warning(message, overdraw.account, overdraw.request_id, *amounts)
