"""What becomes of each call of a batch: it is replayed, refused, parked or charged. Nothing here reads or writes."""

from collections.abc import Iterator, Sequence
from copy import copy
from decimal import Decimal
from typing import cast

import msgspec
from msgspec.structs import replace

from billing.callers import Callers, Customer
from billing.models import Call
from billing.receipts import Settled
from billing.requests import SettleRequest
from billing.rows import CallRow, ParkedRow, bill_columns
from common import json
from common.errors import AwaitsPrice, Conflict, Refusal, Unavailable, UnknownModel
from ledger.events import EventRow
from ledger.models import OVERDRAW
from pricing.pricebook import Priced
from rebates.services import rebate_for
from wallets.funds import Funds
from wallets.payers import TEAM_FIRST, Payer
from wallets.snapshots import Snapshot
from wallets.sources import Leg, Shares


class Draft(msgspec.Struct, gc=False):
    """All that is known of a call before its wallets are locked. It has a bill, or else a refusal."""

    call: SettleRequest
    fingerprint: int
    payer: Payer | None = None
    priced: Priced | None = None
    row: CallRow | None = None
    refusal: Refusal | None = None
    parked: ParkedRow | None = None


class Locked(msgspec.Struct):
    """What was read with the wallets locked."""

    funds: Snapshot
    settled: dict[str, Settled]  # by request id
    parked_for: dict[str, str]  # the account of each parked request id
    written_off: set[str]  # request ids
    new_ids: list[int]


class Decision(msgspec.Struct):
    funds: Funds  # as the batch leaves them
    outcomes: list[Settled | Refusal] = []
    payments: list[tuple[CallRow, list[Leg]]] = []
    overdraws: list[EventRow] = []
    parked: dict[str, ParkedRow] = {}
    unparked: list[str] = []


def draft(call: SettleRequest, callers: Callers, as_model: str | None = None) -> Draft:
    """`as_model` changes the bill and not the fingerprint, so the gateway's resend of the call is still a replay."""
    made = Draft(call, call.fingerprint())
    billed = replace(call, model=as_model) if as_model else call
    try:
        customer = callers.customer(call.account)
        made.payer = callers.payer(customer, call.request_id)
        made.priced = callers.price(billed, customer, made.payer, call.request_id)
        made.row = _unpaid_row(call, made.fingerprint, customer, made.payer, made.priced, callers)
    except AwaitsPrice as refusal:
        made.refusal = refusal
        at, body = callers.time_of(call, call.request_id), json.encode(call).decode()
        made.parked = ParkedRow(call.request_id, call.account, call.model, at, refusal.code, body, made.payer)
    except Refusal as refusal:
        made.refusal = refusal
    return made


def decide(drafts: Sequence[Draft], locked: Locked) -> Decision:
    """Each call sees what those before it have left."""
    decision, new_ids = Decision(Funds(locked.funds)), iter(locked.new_ids)
    settled, parked_for = dict(locked.settled), dict(locked.parked_for)
    for each in drafts:
        request_id, account = each.call.request_id, each.call.account
        outcome: Settled | Refusal
        if request_id in settled:  # before any refusal: prices may have changed since
            outcome = _replay(settled[request_id], each.fingerprint)
        elif parked_for.get(request_id, account) != account:
            outcome = Conflict("Another account's call is parked under this `request_id`.", "request_id")
        elif request_id in locked.written_off:
            # The code of a parked call, which gateways take as "kept: do not send it again".
            outcome = UnknownModel("This call had no price and was written off. It is never charged.", "request_id")
        elif not (each.payer and each.priced and each.row):
            outcome = each.refusal or Unavailable()
            if each.parked:
                decision.parked[request_id], parked_for[request_id] = each.parked, account
        elif not decision.funds.can_reach(each.payer):
            outcome = Unavailable("Another transaction has this wallet locked.")
        else:
            outcome = settled[request_id] = _charge(decision, each.payer, each.priced, copy(each.row), new_ids)
            decision.parked.pop(request_id, None)
        decision.outcomes.append(outcome)
    decision.unparked = [request_id for request_id in locked.parked_for if request_id in settled]
    return decision


def rebate_on(paid: Shares, rate: Decimal, inviter_is_teammate: bool | None) -> int:
    """Credit earns none."""
    return rebate_for(
        rate, paid.team - paid.team_credit, paid.personal - paid.personal_credit, bool(inviter_is_teammate)
    )


def _replay(first: Settled, fingerprint: int) -> Settled | Refusal:
    if first.row.fingerprint != fingerprint:
        return Conflict("This `request_id` was settled with other input.", "request_id")
    return replace(first, is_replay=True)


def _charge(decision: Decision, payer: Payer, priced: Priced, row: CallRow, new_ids: Iterator[int]) -> Settled:
    funds, listing = decision.funds, priced.listing
    group = listing.tariff.definition.group
    hold = funds.end_hold(row.request_id, payer)
    legs = funds.pay(payer, group, row.due_micro, hold)
    paid = row.set_payment(legs, payer.wallet_id)
    row.id, row.settled_at = next(new_ids), funds.now
    row.balance_micro = funds.cash[payer.wallet_id]
    if payer.team_wallet_id:
        row.team_balance_micro = funds.cash[payer.team_wallet_id]
    if not legs:
        row.had_credit = funds.has_credit(payer, group, hold) or None
    if paid.team or row.key_id:
        funds.count_spending(payer, row.key_id, paid, listing.local_time.date())
    if row.rebate_rate:
        row.rebate_micro = rebate_on(paid, row.rebate_rate, row.inviter_is_teammate)
    if paid.team + paid.personal < row.due_micro:
        decision.overdraws.append(overdraw_event(row, listing.name, row.due_micro, paid.team + paid.personal))
    decision.payments.append((row, legs))
    return Settled(row, row, listing.name, listing.local_time, priced.quote)


def overdraw_event(call: CallRow | Call, model: str, due_micro: int, charged_micro: int) -> EventRow:
    return EventRow(
        type=OVERDRAW,
        occurred_at=call.occurred_at,
        account=call.account_id,
        team=call.team_id or "",
        model=model,
        request_id=call.request_id,
        due_micro=due_micro,
        charged_micro=charged_micro,
        amount_micro=due_micro - charged_micro,
    )


def _unpaid_row(
    call: SettleRequest, fingerprint: int, customer: Customer, payer: Payer, priced: Priced, callers: Callers
) -> CallRow:
    quote = priced.quote
    row = CallRow(
        request_id=call.request_id,
        fingerprint=fingerprint,
        account_id=customer.id,
        team_id=payer.team_id,
        key_id=call.key_id,
        model_id=priced.listing.model_id,
        occurred_at=priced.listing.local_time,
        trace_id=call.trace_id,
        upstream_id=call.upstream_id,
        duration_ms=cast("int | None", call.duration_ms),
        channel=call.channel or "",
        line=call.line,
        options=quote.options or None,
        personal_pays_first=payer.pay_from != TEAM_FIRST or None,
        paid_personal_micro=0,
        paid_team_micro=0,
        **bill_columns(priced),
    )
    if payer.inviter and callers.book.site.rebate_rate:
        row.rebate_rate, row.inviter_is_teammate = callers.book.site.rebate_rate, payer.inviter == "teammate" or None
    if quote.unread:
        row.unread_fields, row.unread_usage = quote.unread, json.encode(call.usage).decode()
    return row
