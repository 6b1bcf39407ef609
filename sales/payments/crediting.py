"""From a provider's word to a top-up. Callbacks and queries both end in `_credit`."""

import logging

from django.db import transaction
from django.db.models.functions import Now
from django.http import HttpRequest

from common import db
from common.errors import Conflict, Refusal
from ledger import events
from ledger.models import Event
from ledger.money import format_yuan
from sales.payments.models import Order
from sales.payments.providers.base import Payment, Provider, ProviderError
from wallets.topups import top_up

MISMATCH = "payment.mismatch"
logger = logging.getLogger("payments")


class Mismatch(ProviderError):
    """The provider vouches for a payment that we cannot credit. Money may have moved, so an operator must look."""


def receive_callback(provider: Provider, request: HttpRequest) -> None:
    """Returns once there is nothing left to credit, and raises ProviderError if the callback is not believed."""
    with provider.talking():
        payment = provider.read_callback(request)
    if not payment:
        return
    order = Order.objects.filter(pk=payment.order_number, provider=provider.name).first()
    if not order:
        raise ProviderError(f"No {provider.name} order has the number {payment.order_number!r}.")
    if provider.confirms_callbacks and not order.paid_at:
        _require_match(order, payment)
        if not ask_provider(provider, order):
            raise ProviderError(f"Asked about order {order}, the provider says that it is not paid.")
    _credit(order, payment)


def ask_provider(provider: Provider, order: Order) -> bool:
    """Credit the order if the provider says that it is paid, and tell whether it does."""
    try:
        with provider.talking():
            payment = provider.query(order)
    except ProviderError as error:
        note_problem(order, error)
        raise
    if payment:
        _credit(order, payment)
    else:
        Order.objects.filter(pk=order.pk, is_mismatched=False).exclude(problem="").update(problem="")
    return bool(payment)


def note_problem(order: Order, error: ProviderError) -> None:
    """Keep the cause on the order. A mismatch outranks a failed request, and a repeat is not logged again."""
    changed = Order.objects.filter(pk=order.pk).exclude(problem=str(error))
    detail = {"order": order.number, "problem": str(error)}
    # The order keeps only its latest problem. The log has them all, so one that was dealt with stays closed.
    reported = Event.objects.filter(type=MISMATCH, account=order.account_id, detail=detail)
    with transaction.atomic():
        if not isinstance(error, Mismatch):
            is_news = changed.filter(is_mismatched=False, paid_at=None).update(problem=str(error))
        elif is_news := not reported.exists() and changed.update(problem=str(error), is_mismatched=True):
            events.log(MISMATCH, order.provider, account=order.account_id, team=order.team_id or "", detail=detail)
    if is_news:
        logger.warning("Order %s with %s: %s", order, order.provider, error)


def _credit(order: Order, payment: Payment) -> None:
    _require_match(order, payment)
    try:
        _credit_once(order.number, payment.trade_number)
    except Refusal as refusal:
        raise _noted(order, refusal.message) from None


@transaction.atomic(durable=True)
def _credit_once(number: str, trade_number: str) -> None:
    db.advisory_lock(f"trade {trade_number}")  # the order's lock does not stop the same trade for another order
    order = Order.objects.select_for_update(no_key=True).get(pk=number)
    if order.trade_number == trade_number:
        return
    if order.paid_at:
        raise Conflict(f"It was paid a second time, by trade {trade_number!r}.")
    if other := Order.objects.filter(trade_number=trade_number, provider=order.provider, merchant=order.merchant):
        raise Conflict(f"Trade {trade_number!r} has already paid order {other[0]}.")
    top_up(order.owner, order.amount_micro, order.number, order.provider, note=trade_number, via=order.provider)
    Order.objects.filter(pk=number).update(
        paid_at=Now(), trade_number=trade_number, next_query_at=None, problem="", is_mismatched=False
    )


def _require_match(order: Order, payment: Payment) -> None:
    if payment.order_number != order.number:
        raise _noted(order, f"The provider answered about order {payment.order_number!r}.")
    if payment.merchant != order.merchant:
        raise _noted(order, f"It was paid to merchant {payment.merchant!r}, not to {order.merchant!r}.")
    if payment.amount_micro != order.amount_micro:
        paid, ordered = format_yuan(payment.amount_micro), format_yuan(order.amount_micro)
        raise _noted(order, f"It was paid with {paid} yuan, not {ordered}.")


def _noted(order: Order, cause: str) -> Mismatch:
    mismatch = Mismatch(cause)
    note_problem(order, mismatch)
    return mismatch
