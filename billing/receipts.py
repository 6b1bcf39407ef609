"""A call as gateways, operators and customers read it."""

from datetime import datetime
from decimal import Decimal
from typing import Any, cast

import msgspec
from django.utils import timezone
from msgspec import UNSET
from msgspec.structs import asdict

from billing import columns, visibility
from billing.answers import Amended, LoggedCall, Paid, Receipt
from billing.models import Call, Charge
from billing.rows import CallRow, ChargeRow
from common.decimals import EXACT
from ledger.money import format_yuan, plain
from pricing.definition import Definition
from pricing.models import Deal
from pricing.quote import Line, MultiplierSource, Quote, Terms, bill

_NOT_FOR_CUSTOMERS = set(LoggedCall.__struct_fields__) - visibility.CUSTOMERS_SEE


class Settled(msgspec.Struct, gc=False):
    """A call with its bill, whether just charged or read back."""

    row: CallRow | Call
    charge: ChargeRow | Charge  # the call's own, or an amendment's
    model: str
    local_time: datetime
    quote: Quote
    is_replay: bool = False


def stored(call: Call, charge: Charge) -> Settled:
    """The bill comes from the row alone, whatever has happened to prices since."""
    terms = terms_of(charge)
    lines, _cost, _due = bill(columns.read_pieces(charge.lines), terms)
    quote = Quote(
        counters=charge.counters,
        flags=charge.flags.split(),
        lines=lines,
        terms=terms,
        cost_micro=charge.cost_micro,
        due_micro=charge.due_micro,
        length_rule=charge.length_rule,
        price_window=charge.price_window,
        multiplier_window=charge.multiplier_window,
        options=call.options or {},
        price_options=charge.price_options or {},
        variants=charge.variants or [],
        unpriced=charge.unpriced or [],
        unread=call.unread_fields or [],
        cost_lines=None if charge.cost_lines is None else columns.read_cost_lines(charge.cost_lines),
    )
    return Settled(call, charge, call.model.name, timezone.localtime(call.occurred_at), quote)


def terms_of(charge: Charge) -> Terms:
    line_factor = Decimal(1) if charge.line_factor is None else charge.line_factor
    return Terms.of(charge.multiplier, cast(MultiplierSource, charge.multiplier_source), charge.discount, line_factor)


def sold_at(charge: Charge) -> Definition:
    """The prices whose rules the charge names by their places: its deal's own, or else its version's."""
    deal = Deal.objects.filter(pk=charge.deal_id).first() if charge.deal_id else None
    return (deal and deal.definition) or charge.price_version.definition


def corrected(call: Call) -> Settled:
    """The call as it is billed now. A refunded call keeps its bill, and only its cost can have changed since."""
    settled, latest = stored(call, call.billed), call.latest
    settled.quote.cost_micro = latest.cost_micro
    settled.quote.cost_lines = None if latest.cost_lines is None else columns.read_cost_lines(latest.cost_lines)
    return settled


def receipt(settled: Settled) -> Receipt:
    """The first answer and every replay are made here, so they cannot differ."""
    row, charge, quote = settled.row, settled.charge, settled.quote
    team, personal = charge.paid_team_micro, charge.paid_personal_micro
    return Receipt(
        request_id=row.request_id,
        trace_id=row.trace_id or row.request_id,
        account=row.account_id,
        model=settled.model,
        occurred_at=settled.local_time,
        line=row.line,
        charged=format_yuan(team + personal),
        overdraw=format_yuan(quote.due_micro - team - personal),
        paid=Paid(format_yuan(team), format_yuan(personal)),
        paid_credit=format_yuan(charge.paid_credit_micro or 0),
        balance=format_yuan(row.balance_micro),
        team_balance=None if row.team_balance_micro is None else format_yuan(row.team_balance_micro),
        **bill_fields(quote),
    )


def bill_fields(quote: Quote) -> dict[str, Any]:
    """What a quote's answer and a receipt share."""
    terms = quote.terms
    return {
        "counters": quote.counters,
        "options": quote.options,
        "price_options": quote.price_options,
        "flags": quote.flags,
        "unpriced": quote.unpriced,
        "lines": quote.lines,
        "multiplier": terms.multiplier,
        "multiplier_source": terms.multiplier_source,
        "discount": terms.discount,
        "line_factor": terms.line_factor,
        "cost": format_yuan(quote.cost_micro),
        "due": format_yuan(quote.due_micro),
    }


def logged_call(call: Call, *, for_customer: bool) -> LoggedCall:
    """The call with its corrections. A customer's view has selling prices in its lines."""
    settled, latest = corrected(call), call.latest
    amendments = [
        Amended(each.kind, timezone.localtime(each.created_at), each.reason, format_yuan(each.returned_micro))
        for each in visibility.amendments_of(call, for_customer=for_customer)
    ]
    logged = LoggedCall(
        **asdict(receipt(settled)),
        team=call.team_id,
        key_id=call.key_id,
        duration_ms=call.duration_ms,
        settled_at=timezone.localtime(call.settled_at),
        refunded=format_yuan(call.refunded_micro),
        amendments=amendments,
        channel=latest.channel,
        upstream_id=call.upstream_id,
        rebate=format_yuan(latest.rebate_micro or 0),
        unread_fields=call.unread_fields or [],
        unread_usage=msgspec.Raw(call.unread_usage or "null"),
    )
    if for_customer:
        for name in _NOT_FOR_CUSTOMERS:
            setattr(logged, name, UNSET)
        for line in logged.lines:
            line.unit_price = selling_price(line, settled.quote.terms)
    return logged


def selling_price(line: Line, terms: Terms) -> str:
    return plain(EXACT.multiply(Decimal(line.unit_price), terms.factor))
