"""A call's row together with its bill, whether just priced or read back."""

from datetime import datetime
from decimal import Decimal
from typing import Any, cast

import msgspec
from django.utils import timezone

from billing.models import Call
from billing.queries import Customer
from billing.requests import SettleRequest
from common import db
from pricing.pricebook import Priced
from pricing.quote import MultiplierSource, Quote, Terms, bill
from pricing.tariff import Rate

_CallRow: Any = db.row_type(Call)

# How `Call.lines` names each counter. Stored for ever: add to these, but never change one.
_CODES = {
    "input_text": "in",
    "input_audio": "ia",
    "input_image": "ii",
    "input_video": "iv",
    "cache_read": "cr",
    "cache_write_5m": "cw",
    "cache_write_1h": "cw1h",
    "output_text": "o",
    "output_audio": "oa",
    "output_image": "oi",
    "reasoning": "r",
    "web_search": "search",
    "per_call": "call",
}
_COUNTERS = {code: counter for counter, code in _CODES.items()}


class Record(msgspec.Struct, gc=False):
    row: Call
    model: str
    local_time: datetime
    quote: Quote


def new_record(call: SettleRequest, fingerprint: int, customer: Customer, priced: Priced) -> Record:
    """All that is known before the wallets are locked. Settlement fills in the payment."""
    listing, quote, terms = priced.listing, priced.quote, priced.quote.terms
    row = _CallRow(
        request_id=call.request_id,
        trace_id=call.trace_id,
        fingerprint=fingerprint,
        account_id=customer.id,
        team_id=customer.team_id,
        key_id=call.key_id,
        channel=call.channel,
        duration_ms=call.duration_ms,
        occurred_at=listing.local_time,
        model_id=listing.model_id,
        price_version_id=listing.tariff.version_id,
        usd_cny=listing.usd_cny,
        plan_id=priced.plan_id,
        length_rule=quote.length_rule,
        price_window=quote.price_window,
        multiplier_window=quote.multiplier_window,
        multiplier=terms.multiplier,
        multiplier_source=terms.multiplier_source,
        discount=terms.discount,
        flags=" ".join(quote.flags) or None,
        lines=",".join([f"{_CODES[x.category]} {x.quantity} {x.unit_price} {x.time_multiplier}" for x in quote.lines]),
        cost_micro=quote.cost_micro,
        due_micro=quote.due_micro,
    )
    for counter, quantity in quote.counters.items():
        setattr(row, counter, quantity)
    return Record(row, listing.name, listing.local_time, quote)


def stored_record(call: Call) -> Record:
    """The bill comes from the row alone, whatever has happened to prices since."""
    terms = Terms.of(call.multiplier, cast(MultiplierSource, call.multiplier_source), call.discount)
    pieces = [
        (_COUNTERS[code], int(quantity), Rate.of(_COUNTERS[code], Decimal(unit_price), Decimal(time_multiplier)))
        for code, quantity, unit_price, time_multiplier in (line.split() for line in call.lines.split(",") if line)
    ]
    rules = call.length_rule, call.price_window, call.multiplier_window
    lines, _, _ = bill(pieces, terms)
    quote = Quote(call.counters, call.flags.split(), lines, terms, call.cost_micro, call.due_micro, *rules)
    return Record(call, call.model.name, timezone.localtime(call.occurred_at), quote)
