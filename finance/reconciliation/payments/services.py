"""Keeping a bill, and acting on what its comparison shows."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from finance.reconciliation.models import PaymentBill, Verdict
from finance.reconciliation.payments.bills import Bill
from finance.reconciliation.payments.comparing import Line
from finance.reconciliation.payments.formats import EntryKind
from ledger import events
from ledger.money import to_yuan
from sales.payments import crediting
from sales.payments.models import Order

RECONCILED = "payment.reconciled"
KINDS = {EntryKind.PAYMENT: _("Payment"), EntryKind.REFUND: _("Refund")}
CSV_HEADER = [
    "result",
    "kind",
    "date",
    "order_number",
    "trade_number",
    "account",
    "team",
    "theirs",
    "ours",
    "remark",
    "row",
]


class Result(NamedTuple):
    credited: int
    credited_micro: int
    held_for_review: int


def keep(name: str, bill: Bill, actor: str) -> PaymentBill:
    """A bill that says the same as an earlier one is that one."""
    figures = [replace(entry, place="") for entry in bill.entries]  # its remarks are in the reader's language
    counts = [len(bill.refunded_trades), len(bill.unread), len(bill.notes)]
    essence = msgspec.json.encode([bill.provider, bill.first, bill.last, figures, counts])
    facts: dict[str, Any] = {
        "name": name,
        "content": msgspec.json.encode(bill),
        "actor": actor,
        "provider": bill.provider,
    }
    facts |= {"first": bill.first, "last": bill.last, "paid_micro": bill.paid_micro}
    facts |= {"refunded_micro": bill.refunded_micro, "fees_micro": bill.fees_micro}
    return PaymentBill.objects.get_or_create(digest=hashlib.sha256(essence).hexdigest(), defaults=facts)[0]


def bill_in(kept: PaymentBill) -> Bill:
    return msgspec.json.decode(kept.content, type=Bill)


def act_on(kept: PaymentBill, lines: Iterable[Line], actor: str) -> Result:
    """Credit the payments that we missed, and raise for review those that do not fit their orders.

    Each is decided again under its order's lock, so a callback or a second operator cannot double it.
    """
    amounts, held = [], 0
    for line in lines:
        if not line.to_act_on:
            continue
        order = Order.objects.get(pk=line.order_number)
        paid_by_it = Order.objects.filter(pk=order.pk, trade_number=line.trade_number)
        was_paid = paid_by_it.exists()
        held += crediting.receive_billed(order, line.to_act_on)
        if not was_paid and paid_by_it.exists():
            amounts.append(order.amount_micro)
    if amounts or held:
        detail = {"file": kept.name, "credited": len(amounts), "under_review": held}
        events.log(RECONCILED, actor, amount_micro=sum(amounts), detail=detail)
    return Result(len(amounts), sum(amounts), held)


def csv_rows(bill: Bill, lines: Iterable[Line]) -> Iterator[list[Any]]:
    for line in lines:
        amounts = [None if micro is None else to_yuan(micro) for micro in (line.theirs_micro, line.ours_micro)]
        what = [str(line.verdict.label), str(KINDS[line.kind]), line.day, line.order_number, line.trade_number]
        yield [*what, line.account, line.team, *amounts, line.remark, line.place]
    for place, cause in bill.unread:
        yield [str(Verdict.UNREAD.label), *[""] * (len(CSV_HEADER) - 3), cause, place]
