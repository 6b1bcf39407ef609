"""The only code that charges for calls. A single settle is a batch of one."""

import logging
from collections.abc import Sequence
from typing import Any

import msgspec

from billing import metrics, queries
from billing.answers import Answer
from billing.models import Call
from billing.queries import Customer
from billing.quoting import Pricer
from billing.receipts import receipt
from billing.records import Record, new_record, stored_record
from billing.requests import SettleRequest
from billing.service_usages import service_usage
from common import db, json
from common.errors import AwaitsPrice, Conflict, InsufficientBalance, Refusal, Unavailable
from ledger import events
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.models import OVERDRAW, Kind
from ledger.money import format_yuan, to_yuan
from rebates.services import accrue, rebate_for
from wallets.funds import Funds, wallets_of

overdraw_logger = logging.getLogger(OVERDRAW)

_CHARGE = Kind.CHARGE.value
_REPLAYED = {"Idempotent-Replayed": "true"}
_WAS_EMPTY = InsufficientBalance("The balance is used up. Top up to go on.").problem


class _Draft(msgspec.Struct, gc=False):
    call: SettleRequest
    fingerprint: int
    customer: Customer | None
    record: Record | Refusal


def settle_many(calls: Sequence[SettleRequest]) -> list[Answer]:
    """Settle calls in the order given, in one transaction. Every answer is true by the time it is returned.

    Bills are worked out before the wallets are locked, and receipts after they are let go.
    """
    request_ids = {call.request_id for call in calls}
    pricer = Pricer(calls, request_ids)
    drafts = [_draft(call, pricer) for call in calls]
    customers = [draft.customer for draft in drafts if draft.customer]

    def settle(books: Books) -> tuple[list[Record | Refusal], list[dict[str, Any]]]:
        batch = _Batch(books, pricer, customers, request_ids)
        outcomes = [batch.decide(draft) for draft in drafts]
        batch.save()
        return outcomes, batch.overdraws

    outcomes, overdraws = with_wallets(wallets_of(customers), settle)
    for event in overdraws:
        _report_overdraw(event)
    return list(map(_answer, drafts, outcomes))


def _draft(call: SettleRequest, pricer: Pricer) -> _Draft:
    fingerprint, customer = call.fingerprint(), None
    try:
        customer = pricer.customer(call, call.request_id)
        priced = pricer.price(call, customer, call.request_id)
    except Refusal as refusal:
        return _Draft(call, fingerprint, customer, refusal)
    return _Draft(call, fingerprint, customer, new_record(call, fingerprint, customer, priced))


class _Batch:
    """Decides each call in memory, with the wallets locked, and gathers the rows to write."""

    def __init__(self, books: Books, pricer: Pricer, customers: list[Customer], request_ids: set[str]) -> None:
        self.books, self.pricer = books, pricer
        now, (known, new_ids, *funds) = db.read_together(
            queries.SETTLED(request_ids),
            queries.new_call_ids(len(request_ids)),
            *Funds.selects(customers, pricer.key_owners, request_ids),
        )
        self.funds = Funds(now, books.balances, *funds)
        self.new_ids = iter(new_ids)
        self.settled: dict[str, Record] = {}
        if known:
            stored = Call.objects.filter(request_id__in=[row.request_id for row in known]).select_related("model")
            self.settled = {call.request_id: stored_record(call) for call in stored}
        self.rows: dict[str, Call] = {}
        self.parked: dict[str, dict[str, Any]] = {}
        self.parked_for = {request_id: call.account_id for request_id, call in pricer.parked.items()}
        self.overdraws: list[dict[str, Any]] = []
        self.rebates: list[tuple[str, int]] = []

    def decide(self, draft: _Draft) -> Record | Refusal:
        if first := self.settled.get(draft.call.request_id):  # before any refusal: prices may have changed since
            if first.row.fingerprint == draft.fingerprint:
                return first
            return Conflict("This `request_id` was settled with other input.", "request_id")
        if self.parked_for.get(draft.call.request_id, draft.call.account) != draft.call.account:
            return Conflict("Another account's call is parked under this `request_id`.", "request_id")
        if isinstance(draft.record, Record) and draft.customer:
            return self._charge(draft.record, draft.customer)
        if isinstance(draft.record, AwaitsPrice):
            self._park(draft.call, draft.record)
        return draft.record

    def save(self) -> None:
        call_ids = [row.id for row in self.rows.values()]
        # In one order everywhere, so that two servers that race on the same request ids cannot deadlock.
        self.books.save(
            db.Write(queries.INSERT_CALLS, [self.rows[request_id] for request_id in sorted(self.rows)]),
            db.Write(queries.INSERT_PENDING, call_ids and [{"call_ids": call_ids, "is_refund": False}]),
            accrue(self.rebates),
            events.log_many(self.overdraws),
            self.funds.meters.write(),
            self.funds.ended_holds(),
            db.Write(queries.PARK, [self.parked[request_id] for request_id in sorted(self.parked.keys() - self.rows)]),
            db.Write(queries.UNPARK, [request_id for request_id in self.pricer.parked if request_id in self.settled]),
        )

    def _charge(self, record: Record, customer: Customer) -> Record | Refusal:
        row, books, funds = record.row, self.books, self.funds
        if not funds.can_reach(customer):
            return Unavailable("Another transaction has this wallet locked.")
        row.id, row.settled_at = next(self.new_ids).id, funds.now
        funds.end_hold(row.request_id, customer)
        row.paid_team_micro, row.paid_personal_micro = team, personal = funds.split(customer, row.due_micro)
        if customer.team_wallet_id:
            if team:
                books.post(customer.team_wallet_id, _CHARGE, -team, row.id)
            row.team_balance_micro = books.balances[customer.team_wallet_id]
        if personal:
            books.post(customer.wallet_id, _CHARGE, -personal, row.id)
        row.balance_micro = books.balances[customer.wallet_id]
        if team or row.key_id:
            funds.count_spending(customer, row.key_id, team, personal, record.local_time.date())
        if customer.is_invited:
            rate = self.pricer.book.site.rebate_rate
            row.rebate_micro = rebate_for(rate, team, personal, bool(customer.inviter_is_teammate))
            self.rebates.append((customer.id, row.rebate_micro))
        if team + personal < row.due_micro:
            self._overdraw(record, team + personal)
        self.rows[row.request_id], self.settled[row.request_id] = row, record
        return record

    def _overdraw(self, record: Record, charged_micro: int) -> None:
        row = record.row
        self.overdraws.append(
            {
                "type": OVERDRAW,
                "account": row.account_id,
                "team": row.team_id,
                "model": record.model,
                "request_id": row.request_id,
                "occurred_at": row.occurred_at,
                "due_micro": row.due_micro,
                "charged_micro": charged_micro,
                "amount_micro": row.due_micro - charged_micro,
            }
        )

    def _park(self, call: SettleRequest, refusal: AwaitsPrice) -> None:
        self.parked_for[call.request_id] = call.account
        self.parked[call.request_id] = {
            "request_id": call.request_id,
            "account_id": call.account,
            "model": call.model,
            "occurred_at": self.pricer.time_of(call, call.request_id),
            "cause": refusal.code,
            "body": json.encode(call).decode(),
        }


def _answer(draft: _Draft, outcome: Record | Refusal) -> Answer:
    if not isinstance(outcome, Record):
        return Answer.refusing(outcome)
    row, body, headers = outcome.row, receipt(outcome), None if outcome is draft.record else _REPLAYED
    if draft.call.include_service_usages:
        body.service_usages = [service_usage(body, row.duration_ms)]
    if row.paid_personal_micro or row.paid_team_micro or row.balance_micro or row.team_balance_micro:
        return Answer(200, body, headers)
    body.error = _WAS_EMPTY
    return Answer(402, body, headers)


def _report_overdraw(event: dict[str, Any]) -> None:
    metrics.OVERDRAW_YUAN.inc(float(to_yuan(event["amount_micro"])))
    amounts = (format_yuan(event[name]) for name in ("due_micro", "charged_micro", "amount_micro"))
    message = "account=%r request_id=%r due=%s charged=%s amount=%s"
    overdraw_logger.warning(message, event["account"], event["request_id"], *amounts)
