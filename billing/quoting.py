"""Pricing calls without recording anything."""

from collections.abc import Sequence

from msgspec import UNSET

from billing.answers import Answer, Bill
from billing.callers import Callers
from billing.receipts import bill_fields
from billing.requests import QuoteRequest
from common.errors import Refusal


def quote_many(calls: Sequence[QuoteRequest]) -> list[Answer]:
    callers = Callers({call.account for call in calls}, key_ids={call.key_id for call in calls if call.key_id})
    callers.load_deals({call.channel for call in calls})
    return [_answer(call, callers) for call in calls]


def _answer(call: QuoteRequest, callers: Callers) -> Answer:
    try:
        customer = callers.customer(call.account)
        priced = callers.price(call, customer, callers.payer(customer))
    except Refusal as refusal:
        return Answer.refusing(refusal)
    bill = Bill(
        trace_id=call.trace_id or UNSET,
        account=call.account,
        model=priced.listing.name,
        occurred_at=priced.listing.local_time,
        line=call.line,
        **bill_fields(priced.quote),
    )
    return Answer(200, bill)
