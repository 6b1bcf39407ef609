"""What a provider reports and an operator must look at. Each trade is settled once, whatever is said of it later."""

from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict
from ledger import events
from ledger.money import format_yuan
from sales.payments.models import Cause, Mismatch, Order, Outcome
from sales.payments.providers.base import Payment
from wallets.topups import top_up


class Objection(NamedTuple):
    cause: Cause
    problem: str


def lock(order: Order, trade_number: str) -> Order:
    """The order as it is now."""
    db.advisory_lock(f"trade {trade_number}")  # the order's lock does not stop the same trade for another order
    return Order.objects.select_for_update(no_key=True).get(pk=order.pk)


def is_settled(order: Order, trade_number: str) -> bool:
    """Whether the trade was credited, closed or refunded."""
    ended = Q(outcome__in=[Outcome.CREDITED, Outcome.CLOSED]) | Q(cause=Cause.REFUND)
    return order.trade_number == trade_number or _of_trade(order, trade_number).filter(ended).exists()


def other_order_paid_by(order: Order, trade_number: str) -> Order | None:
    others = Order.objects.filter(provider=order.provider, merchant=order.merchant).exclude(pk=order.pk)
    by_hand = others.filter(mismatches__trade_number=trade_number, mismatches__outcome=Outcome.CREDITED)
    return others.filter(trade_number=trade_number).exclude(trade_number="").first() or by_hand.first()


def report(order: Order, payment: Payment, objection: Objection) -> Mismatch:
    """The provider's latest word on a trade takes the place of the one before. A mere claim does not."""
    standing = order.mismatches.filter(trade_number=payment.trade_number, outcome=Outcome.OPEN).first()
    if standing and (standing.problem == objection.problem or objection.cause == Cause.UNCONFIRMED):
        return standing
    supersede(order, payment.trade_number)
    return _open(order, payment.trade_number, payment.amount_micro, objection)


def report_later_news(order: Order, payment: Payment, objection: Objection | None) -> None:
    """Of a trade that is settled. It moves no money, since the operator may have squared things by hand."""
    if payment.amount_micro == _credited_micro(order, payment.trade_number):
        return
    news = f"After it was settled, the provider reported a payment of {format_yuan(payment.amount_micro)} yuan."
    known = [news, objection.problem] if objection else [news]
    if not _of_trade(order, payment.trade_number).filter(problem__in=known).exists():
        _open(order, payment.trade_number, payment.amount_micro, Objection(Cause.LATER_NEWS, news))


def report_refund(order: Order, payment: Payment) -> None:
    """Nothing is taken from the wallet, which may have spent the money."""
    refund, trade = payment.refund, payment.trade_number
    if refund:
        amount = "it" if refund.amount_micro is None else f"{format_yuan(refund.amount_micro)} yuan"
        problem, amount_micro = f"The provider has refunded {amount} ({refund.which}).", refund.amount_micro
    elif _credited_micro(order, trade):
        problem, amount_micro = "The provider has closed it after it was paid.", payment.amount_micro
    else:
        return  # a trade that timed out
    earlier = _of_trade(order, trade).filter(cause=Cause.REFUND)
    # A query's answer names no refund, and adds nothing to one that is known.
    repeats = Q(problem=problem) if refund else Q(amount_micro=amount_micro)
    if not (earlier if amount_micro is None else earlier.filter(repeats)).exists():
        supersede(order, trade)
        _open(order, trade, amount_micro, Objection(Cause.REFUND, problem))
        Order.objects.filter(pk=order.pk, trade_number__in=["", trade]).update(next_query_at=None)


def supersede(order: Order, trade_number: str) -> None:
    outdated = _of_trade(order, trade_number).filter(outcome=Outcome.OPEN).exclude(cause=Cause.REFUND)
    outdated.update(outcome=Outcome.SUPERSEDED, settled_at=Now(), settled_by=order.provider)


@transaction.atomic
def credit(mismatch: Mismatch, note: str, actor: str) -> None:
    """Credit what the provider says was paid."""
    order = _settle(mismatch, Outcome.CREDITED, note, actor)
    if not mismatch.can_be_credited or mismatch.amount_micro is None:
        raise Conflict(_("This cannot be credited. Close it, and adjust the wallet if money is due."))
    if other := other_order_paid_by(order, mismatch.trade_number):
        raise Conflict(_("This trade has already paid order %s.") % other)
    amount_micro, trade = mismatch.amount_micro, mismatch.trade_number
    top_up(order.owner, amount_micro, mismatch.reference, actor, note=trade, via=order.provider, bonus=True)


@transaction.atomic
def close(mismatch: Mismatch, note: str, actor: str) -> None:
    _settle(mismatch, Outcome.CLOSED, note, actor)


def _settle(mismatch: Mismatch, outcome: Outcome, note: str, actor: str) -> Order:
    order = lock(mismatch.order, mismatch.trade_number)
    still_open = order.mismatches.filter(pk=mismatch.pk, outcome=Outcome.OPEN)
    if not still_open.update(outcome=outcome, settled_at=Now(), settled_by=actor, note=note):
        raise Conflict(_("This has already been settled."))
    if not order.mismatches.filter(outcome=Outcome.OPEN).exists():
        Order.objects.filter(pk=order.pk).update(next_query_at=None)
    _log(f"payment.mismatch_{outcome.value}", mismatch, actor, note=note)
    return order


def _open(order: Order, trade_number: str, amount_micro: int | None, objection: Objection) -> Mismatch:
    mismatch = order.mismatches.create(trade_number=trade_number, amount_micro=amount_micro, **objection._asdict())
    event = "payment.refund_reported" if objection.cause == Cause.REFUND else "payment.mismatch"
    _log(event, mismatch, order.provider, problem=objection.problem)
    return mismatch


def _of_trade(order: Order, trade_number: str) -> QuerySet[Mismatch]:
    """One that was stored without its trade number may be about any trade."""
    return order.mismatches.filter(trade_number__in=[trade_number, ""])


def _credited_micro(order: Order, trade_number: str) -> int | None:
    if order.trade_number == trade_number:
        return order.amount_micro
    credited = _of_trade(order, trade_number).filter(outcome=Outcome.CREDITED)
    return credited.values_list("amount_micro", flat=True).first()


def _log(type: str, mismatch: Mismatch, actor: str, **more: Any) -> None:
    order = mismatch.order
    detail = {"order": order.number, "trade_number": mismatch.trade_number, **more}
    owner = {"account": order.account_id, "team": order.team_id or ""}
    events.log(type, actor, amount_micro=mismatch.amount_micro, detail=detail, **owner)
