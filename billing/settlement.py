"""The only code that charges for calls. A single settle is a batch of one."""

import logging
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from billing import metrics, queries
from billing.answers import Answer, Receipt
from billing.models import Call
from billing.queries import Customer
from billing.quoting import Pricer
from billing.receipts import pack_lines, receipt, stored_receipt
from billing.requests import SettleRequest
from billing.service_usages import service_usage
from common import db, json
from common.errors import Conflict, InsufficientBalance, Refusal, Unavailable, Unpriced
from ledger import events
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.models import OVERDRAW, Kind
from ledger.money import format_yuan, to_yuan
from pricing.pricebook import Priced
from rebates.services import accrue, rebate_for
from wallets.funds import Funds, wallets_of

overdraw_logger = logging.getLogger(OVERDRAW)

_CHARGE = Kind.CHARGE.value
_REPLAYED = {"Idempotent-Replayed": "true"}
_WAS_EMPTY = InsufficientBalance("The balance is used up. Top up to go on.").problem


def settle_many(calls: Sequence[SettleRequest]) -> list[Answer]:
    """Settle calls in the order given, in one transaction. Every answer is true by the time it is returned."""
    pricer = Pricer(calls, {call.request_id for call in calls})
    prices = [pricer.price(call, call.request_id) for call in calls]

    def settle(books: Books) -> tuple[list[Answer], list[dict[str, Any]]]:
        batch = _Batch(books, pricer, calls)
        answers = [batch.settle(call, priced) for call, priced in zip(calls, prices, strict=True)]
        batch.save()
        return answers, batch.overdraws

    answers, overdraws = with_wallets(wallets_of(pricer.customers.values()), settle)
    for event in overdraws:
        metrics.OVERDRAW_YUAN.inc(float(to_yuan(event["amount_micro"])))
        amounts = (format_yuan(event[name]) for name in ("due_micro", "charged_micro", "amount_micro"))
        overdraw_logger.warning(
            "account=%r request_id=%r due=%s charged=%s amount=%s", event["account"], event["request_id"], *amounts
        )
    return answers


class _Batch:
    """Decides each call in memory, with the wallets locked, and gathers the rows to write."""

    def __init__(self, books: Books, pricer: Pricer, calls: Sequence[SettleRequest]) -> None:
        self.books, self.pricer = books, pricer
        request_ids = {call.request_id for call in calls}
        now, (known, new_ids, *funds) = db.read_together(
            queries.SETTLED(request_ids),
            queries.new_call_ids(len(calls)),
            *Funds.selects(pricer.customers.values(), pricer.key_owners, request_ids),
        )
        self.funds = Funds(now, books.balances, *funds)
        self.new_ids = (row.id for row in new_ids)
        self.settled: dict[str, tuple[Mapping[str, Any], Receipt]] = {}
        if known:
            stored = Call.objects.filter(request_id__in=[row.request_id for row in known]).select_related("model")
            self.settled = {call.request_id: (vars(call), stored_receipt(call)) for call in stored}
        self.rows: list[dict[str, Any]] = []
        self.overdraws: list[dict[str, Any]] = []
        self.parked: dict[str, dict[str, Any]] = {}

    def settle(self, call: SettleRequest, priced: Priced | Refusal) -> Answer:
        fingerprint = call.fingerprint()
        if first := self.settled.get(call.request_id):  # before any refusal: prices may have changed since
            if first[0]["fingerprint"] == fingerprint:
                return _answer(call, *first, _REPLAYED)
            return Answer.refusing(Conflict("This `request_id` was settled with other input.", "request_id"))
        if isinstance(priced, Refusal):
            if isinstance(priced, Unpriced):
                self._park(call, priced)
            return Answer.refusing(priced)
        customer = self.pricer.customers[call.account]
        if not self.funds.can_reach(customer):
            return Answer.refusing(Unavailable("Another transaction has this wallet locked."))
        row = self._charge(call, customer, priced, fingerprint)
        listing, _, quote = priced
        self.settled[call.request_id] = settled = row, receipt(row, listing.name, listing.local_time, quote)
        return _answer(call, *settled, None)

    def save(self) -> None:
        rows = self.rows
        # One order everywhere, so that two servers that race on the same request ids cannot deadlock.
        by_request_id = itemgetter("request_id")
        parked = [row for request_id, row in self.parked.items() if request_id not in self.settled]
        self.books.save(
            db.Write(queries.INSERT_CALLS, sorted(rows, key=by_request_id)),
            db.Write(queries.INSERT_PENDING, rows and [{"call_ids": [row["id"] for row in rows], "is_refund": False}]),
            accrue([(row["account_id"], row["rebate_micro"]) for row in rows if "rebate_micro" in row]),
            events.log_many(self.overdraws),
            self.funds.meters.write(),
            self.funds.ended_holds(),
            db.Write(queries.PARK, sorted(parked, key=by_request_id)),
            db.Write(
                queries.UNPARK, [request_id for request_id in self.pricer.parked_at if request_id in self.settled]
            ),
        )

    def _charge(self, call: SettleRequest, customer: Customer, priced: Priced, fingerprint: int) -> dict[str, Any]:
        listing, plan_id, quote = priced
        books, funds, call_id = self.books, self.funds, next(self.new_ids)
        funds.end_hold(call.request_id, customer)
        team, personal = funds.split(customer, quote.due_micro)
        if team and customer.team_wallet_id:
            books.post(customer.team_wallet_id, _CHARGE, -team, call_id)
        if personal:
            books.post(customer.wallet_id, _CHARGE, -personal, call_id)
        if team or call.key_id:
            funds.count_spending(customer, call.key_id, team, personal, listing.local_time.date())
        row = {
            "id": call_id,
            "request_id": call.request_id,
            "trace_id": call.trace_id,
            "fingerprint": fingerprint,
            "account_id": customer.id,
            "team_id": customer.team_id,
            "key_id": call.key_id,
            "channel": call.channel or "",
            "duration_ms": call.duration_ms,
            "occurred_at": listing.local_time,
            "settled_at": funds.now,
            "model_id": listing.model_id,
            "price_version_id": listing.tariff.version_id,
            "usd_cny": listing.usd_cny,
            "plan_id": plan_id,
            "length_rule": quote.length_rule,
            "price_window": quote.price_window,
            "multiplier_window": quote.multiplier_window,
            "multiplier": quote.terms.multiplier,
            "multiplier_source": quote.terms.multiplier_source,
            "discount": quote.terms.discount,
            "flags": " ".join(quote.flags),
            "lines": pack_lines(quote.lines),
            "cost_micro": quote.cost_micro,
            "due_micro": quote.due_micro,
            "paid_team_micro": team,
            "paid_personal_micro": personal,
            "balance_micro": books.balances[customer.wallet_id],
            "team_balance_micro": customer.team_wallet_id and books.balances[customer.team_wallet_id],
            **quote.counters,
        }
        if customer.is_invited:
            rate = self.pricer.book.site.rebate_rate
            row["rebate_micro"] = rebate_for(rate, team, personal, bool(customer.inviter_is_teammate))
        if team + personal < quote.due_micro:
            self._overdraw(row, listing.name)
        self.rows.append(row)
        return row

    def _overdraw(self, row: dict[str, Any], model: str) -> None:
        charged = row["paid_team_micro"] + row["paid_personal_micro"]
        self.overdraws.append(
            {
                "type": OVERDRAW,
                "account": row["account_id"],
                "team": row["team_id"] or "",
                "model": model,
                "request_id": row["request_id"],
                "occurred_at": row["occurred_at"],
                "due_micro": row["due_micro"],
                "charged_micro": charged,
                "amount_micro": row["due_micro"] - charged,
            }
        )

    def _park(self, call: SettleRequest, refusal: Unpriced) -> None:
        self.parked[call.request_id] = {
            "request_id": call.request_id,
            "account_id": call.account,
            "model": call.model,
            "occurred_at": self.pricer.time_of(call, call.request_id),
            "cause": refusal.code,
            "body": json.encode(call).decode(),
        }


def _answer(call: SettleRequest, row: Mapping[str, Any], receipt: Receipt, headers: dict[str, str] | None) -> Answer:
    if call.include_service_usages:
        receipt.service_usages = [service_usage(receipt, row["duration_ms"])]
    if row["paid_personal_micro"] or row["paid_team_micro"] or row["balance_micro"] or row["team_balance_micro"]:
        return Answer(200, receipt, headers)
    receipt.error = _WAS_EMPTY
    return Answer(402, receipt, headers)
