"""Pricing a batch of calls: one query for who is calling, then pure functions."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec import UNSET
from msgspec.structs import replace

from billing import queries
from billing.answers import Answer, Bill
from billing.queries import Customer, Parked, TeamHold
from billing.requests import QuoteRequest
from common import db
from common.errors import InvalidApiKey, Refusal, UnknownAccount
from ledger.money import format_yuan
from pricing.pricebook import REVISION, Buyer, Priced, pricebook_at


class Pricer:
    def __init__(self, calls: Sequence[QuoteRequest], request_ids: Collection[str] = ()) -> None:
        self.now, (revision, customers, keys, parked, holds) = db.read_together(
            REVISION,
            queries.CUSTOMERS({call.account for call in calls}),
            queries.KEYS({call.key_id for call in calls if call.key_id}),
            queries.PARKED(request_ids),
            queries.HOLDS_ON_FORMER_TEAMS(request_ids),
        )
        self.book = pricebook_at(revision)
        self.key_owners = {key.id: key.account_id for key in keys}
        self.parked: dict[str, Parked] = {call.request_id: call for call in parked}
        self._customers: dict[str, Customer] = {customer.id: customer for customer in customers}
        self._holds: dict[str, TeamHold] = {hold.request_id: hold for hold in holds}

    def customer(self, call: QuoteRequest, request_id: str = "") -> Customer:
        """A call that holds a team's money stays that team's, or leaving the team would make it free."""
        customer, hold = self._customers.get(call.account), self._holds.get(request_id)
        if customer is None:
            raise UnknownAccount(call.account)
        if hold and hold.wallet_id == customer.wallet_id:
            return replace(
                customer,
                team_id=hold.team_id,
                team_wallet_id=hold.team_wallet_id,
                team_cap_micro=None,
                inviter_is_teammate=hold.inviter_is_teammate,
            )
        return customer

    def time_of(self, call: QuoteRequest, request_id: str = "") -> datetime:
        """A call that names no time ended when it was first sent, even if it has been parked since."""
        return call.occurred_at or (self.parked[request_id].occurred_at if request_id in self.parked else self.now)

    def price(self, call: QuoteRequest, customer: Customer, request_id: str = "") -> Priced:
        usage = call.read_usage()
        if call.key_id and self.key_owners.get(call.key_id) != call.account:
            raise InvalidApiKey("This account has no key with that `key_id`.", "key_id")
        at = self.time_of(call, request_id)
        buyer = Buyer(customer.id, customer.team_id, customer.discount, customer.memberships)
        return self.book.price(call.model, usage, at, buyer, call.channel, now=self.now)


def quote_many(calls: Sequence[QuoteRequest]) -> list[Answer]:
    pricer = Pricer(calls)
    return [_answer(call, pricer) for call in calls]


def _answer(call: QuoteRequest, pricer: Pricer) -> Answer:
    try:
        priced = pricer.price(call, pricer.customer(call))
    except Refusal as refusal:
        return Answer.refusing(refusal)
    listing, quote = priced.listing, priced.quote
    bill = Bill(
        trace_id=call.trace_id or UNSET,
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
