"""A call's bill as its row stores it, and as gateways, operators and customers read it."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any, cast

from django.utils import timezone
from msgspec import UNSET
from msgspec.structs import asdict

from billing.answers import LoggedCall, Paid, Receipt
from billing.models import Call
from ledger.money import EXACT, format_yuan, plain
from pricing.quote import Line, MultiplierSource, Quote, Terms, bill
from pricing.tariff import Rate


def pack_lines(lines: list[Line]) -> str:
    return ",".join([f"{line.category} {line.quantity} {line.unit_price} {line.time_multiplier}" for line in lines])


def stored_quote(call: Call) -> Quote:
    """The quote that settled a call, from its row alone."""
    terms = Terms.of(call.multiplier, cast(MultiplierSource, call.multiplier_source), call.discount)
    pieces = [
        (counter, int(quantity), Rate.of(counter, Decimal(unit_price), Decimal(time_multiplier)))
        for counter, quantity, unit_price, time_multiplier in (line.split() for line in call.lines.split(",") if line)
    ]
    rules = call.length_rule, call.price_window, call.multiplier_window
    lines, _, _ = bill(pieces, terms)
    return Quote(call.counters, call.flags.split(), lines, terms, call.cost_micro, call.due_micro, *rules)


def receipt(row: Mapping[str, Any], model: str, local_time: datetime, quote: Quote) -> Receipt:
    """`row` is a call's columns by name, whether just made or read back, so a replay cannot differ."""
    team, personal, team_balance = row["paid_team_micro"], row["paid_personal_micro"], row["team_balance_micro"]
    return Receipt(
        request_id=row["request_id"],
        trace_id=row["trace_id"] or row["request_id"],
        account=row["account_id"],
        model=model,
        occurred_at=local_time,
        counters=quote.counters,
        flags=quote.flags,
        lines=quote.lines,
        multiplier=quote.terms.multiplier,
        multiplier_source=quote.terms.multiplier_source,
        discount=quote.terms.discount,
        cost=format_yuan(quote.cost_micro),
        due=format_yuan(quote.due_micro),
        charged=format_yuan(team + personal),
        overdraw=format_yuan(quote.due_micro - team - personal),
        paid=Paid(format_yuan(team), format_yuan(personal)),
        balance=format_yuan(row["balance_micro"]),
        team_balance=None if team_balance is None else format_yuan(team_balance),
    )


def stored_receipt(call: Call) -> Receipt:
    return receipt(vars(call), call.model.name, timezone.localtime(call.occurred_at), stored_quote(call))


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
