"""A call as gateways, operators and customers read it."""

from decimal import Decimal

from django.utils import timezone
from msgspec import UNSET
from msgspec.structs import asdict

from billing.answers import LoggedCall, Paid, Receipt
from billing.models import Call
from billing.records import Record, stored_record
from common.decimals import EXACT
from ledger.money import format_yuan, plain


def receipt(record: Record) -> Receipt:
    """The first answer and every replay are made here, so they cannot differ."""
    row, quote, terms = record.row, record.quote, record.quote.terms
    team, personal = row.paid_team_micro, row.paid_personal_micro
    return Receipt(
        request_id=row.request_id,
        trace_id=row.trace_id or row.request_id,
        account=row.account_id,
        model=record.model,
        occurred_at=record.local_time,
        counters=quote.counters,
        flags=quote.flags,
        lines=quote.lines,
        multiplier=terms.multiplier,
        multiplier_source=terms.multiplier_source,
        discount=terms.discount,
        cost=format_yuan(row.cost_micro),
        due=format_yuan(row.due_micro),
        charged=format_yuan(team + personal),
        overdraw=format_yuan(row.due_micro - team - personal),
        paid=Paid(format_yuan(team), format_yuan(personal)),
        balance=format_yuan(row.balance_micro),
        team_balance=None if row.team_balance_micro is None else format_yuan(row.team_balance_micro),
    )


def stored_receipt(call: Call) -> Receipt:
    return receipt(stored_record(call))


def logged_call(call: Call, *, for_customer: bool) -> LoggedCall:
    """A customer's view has selling prices, and nothing from which the upstream cost could be worked out."""
    logged = LoggedCall(
        **asdict(stored_receipt(call)),
        team=call.team_id,
        key_id=call.key_id,
        duration_ms=call.duration_ms,
        settled_at=timezone.localtime(call.settled_at),
        refunded=format_yuan(call.refunded_micro),
    )
    if for_customer:
        logged.multiplier = logged.multiplier_source = logged.discount = logged.cost = UNSET
        factor = EXACT.multiply(call.multiplier, call.discount)
        for line in logged.lines:
            line.unit_price = plain(EXACT.multiply(Decimal(line.unit_price), factor))
    else:
        logged.channel = call.channel
        logged.rebate = format_yuan(0 if call.refunded_micro else call.rebate_micro or 0)
    return logged
