"""Pricing a batch of calls: one query for who is calling, then pure functions."""

from collections.abc import Collection, Sequence
from datetime import datetime

from billing import queries
from billing.answers import Answer, Bill
from billing.queries import Customer
from billing.requests import QuoteRequest
from common import db
from common.errors import InvalidApiKey, Refusal, UnknownAccount
from ledger.money import format_yuan
from pricing.pricebook import REVISION, Priced, pricebook_at


class Pricer:
    def __init__(self, calls: Sequence[QuoteRequest], request_ids: Collection[str] = ()) -> None:
        self.now, (revision, customers, keys, parked) = db.read_together(
            REVISION,
            queries.CUSTOMERS({call.account for call in calls}),
            queries.KEYS({call.key_id for call in calls if call.key_id}),
            queries.PARKED(request_ids),
        )
        self.book = pricebook_at(revision)
        self.customers: dict[str, Customer] = {customer.id: customer for customer in customers}
        self.key_owners = {key.id: key.account_id for key in keys}
        self.parked_at = {call.request_id: call.occurred_at for call in parked}

    def time_of(self, call: QuoteRequest, request_id: str | None = None) -> datetime:
        """A call that names no time ended when it was first sent, even if it has been parked since."""
        return call.occurred_at or self.parked_at.get(request_id, self.now)

    def price(self, call: QuoteRequest, request_id: str | None = None) -> Priced | Refusal:
        try:
            usage = call.read_usage()
            customer = self.customers.get(call.account)
            if customer is None:
                return UnknownAccount(call.account)
            if call.key_id and self.key_owners.get(call.key_id) != call.account:
                return InvalidApiKey("This account has no key with that `key_id`.", "key_id")
            at = self.time_of(call, request_id)
            return self.book.price(call.model, usage, at, customer.discount, customer.memberships)
        except Refusal as refusal:
            return refusal


def quote_many(calls: Sequence[QuoteRequest]) -> list[Answer]:
    pricer = Pricer(calls)
    return [_answer(call, pricer.price(call)) for call in calls]


def _answer(call: QuoteRequest, priced: Priced | Refusal) -> Answer:
    if isinstance(priced, Refusal):
        return Answer.refusing(priced)
    listing, quote = priced.listing, priced.quote
    bill = Bill(
        account=call.account,
        model=listing.name,
        occurred_at=listing.local_time,
        counters=quote.counters,
        flags=quote.flags,
        lines=quote.lines,
        multiplier=quote.terms.multiplier,
        multiplier_source=quote.terms.multiplier_source,
        discount=quote.terms.discount,
        cost=format_yuan(quote.cost_micro),
        due=format_yuan(quote.due_micro),
    )
    return Answer(200, bill)
