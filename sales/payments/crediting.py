"""From a provider's word to a top-up. Callbacks, queries and bills all end in `_decide`."""

import logging

from django.db import transaction
from django.db.models.functions import Now
from django.http import HttpRequest

from common.errors import Refusal
from ledger.money import format_yuan
from sales.payments import mismatches
from sales.payments.mismatches import Objection
from sales.payments.models import Cause, Mismatch, Order, Outcome
from sales.payments.providers.base import Payment, Provider, ProviderError
from wallets.topups import top_up

logger = logging.getLogger("payments")
_UNCONFIRMED = Objection(Cause.UNCONFIRMED, "A signed callback says that it is paid, but the host does not confirm it.")


class HeldBack(ProviderError):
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
    if provider.confirms_callbacks and not payment.is_reversal and order.trade_number != payment.trade_number:
        _confirm(provider, order, payment)
    else:
        _act_on(order, payment)


def ask_provider(provider: Provider, order: Order, trade_number: str = "") -> Payment | None:
    """Act on what the provider says of the order, and answer that. A host may keep several trades for one order."""
    unconfirmed = order.mismatches.filter(cause=Cause.UNCONFIRMED, outcome=Outcome.OPEN)
    trade_number = trade_number or unconfirmed.values_list("trade_number", flat=True).last() or order.trade_number
    try:
        with provider.talking():
            payment = provider.query(order, trade_number)
    except ProviderError as error:
        note_problem(order, error)
        raise
    Order.objects.filter(pk=order.pk).exclude(problem="").update(problem="")
    if payment:
        _act_on(order, payment)
    return payment


def receive_billed(order: Order, payment: Payment) -> bool:
    """Act on a payment in the provider's bill as on its callback. Answers whether it was held back for review."""
    try:
        _act_on(order, payment)
    except HeldBack:
        return True
    return False


def note_problem(order: Order, error: ProviderError) -> None:
    """Keep on the order why a request failed. A repeat is not logged again."""
    if Order.objects.filter(pk=order.pk).exclude(problem=str(error)).update(problem=str(error)):
        logger.warning("Order %s with %s: %s", order, order.provider, error)


def _confirm(provider: Provider, order: Order, claim: Payment) -> None:
    """Only the host's own answer is credited. A claim that it does not bear out must still leave a trace."""
    try:
        answer = ask_provider(provider, order, claim.trade_number)
    except ProviderError:
        _decide(order, claim, _UNCONFIRMED)
        raise
    if not answer or answer.trade_number != claim.trade_number:
        _act_on(order, claim, _UNCONFIRMED)


def _act_on(order: Order, payment: Payment, doubt: Objection | None = None) -> None:
    try:
        mismatch = _decide(order, payment, doubt)
    except Refusal as refusal:  # a wallet that is full, say
        mismatch = _decide(order, payment, Objection(Cause.REFUSED, refusal.message))
    if mismatch:
        raise HeldBack(mismatch.problem)


@transaction.atomic(durable=True)
def _decide(order: Order, payment: Payment, doubt: Objection | None) -> Mismatch | None:
    """Credit the payment, or raise it for review. Answers the mismatch if the provider should go on telling of it."""
    order = mismatches.lock(order, payment.trade_number)
    if payment.is_reversal:
        mismatches.report_refund(order, payment)
        return None
    objection = doubt or objection_to(order, payment)
    if mismatches.is_settled(order, payment.trade_number):
        mismatches.report_later_news(order, payment, objection)
        return None
    if objection:
        return mismatches.report(order, payment, objection)
    provider = order.provider
    top_up(order.owner, order.amount_micro, order.number, provider, note=payment.trade_number, via=provider, bonus=True)
    paid = {"paid_at": Now(), "trade_number": payment.trade_number, "next_query_at": None, "problem": ""}
    Order.objects.filter(pk=order.pk).update(**paid)
    mismatches.supersede(order, payment.trade_number)
    return None


def objection_to(order: Order, payment: Payment) -> Objection | None:
    trade = payment.trade_number
    if payment.order_number != order.number:
        return Objection(Cause.OTHER_ORDER, f"The provider answered about order {payment.order_number!r}.")
    if other := mismatches.other_order_paid_by(order, trade):
        return Objection(Cause.OTHER_ORDER, f"Trade {trade!r} has already paid order {other}.")
    if payment.merchant != order.merchant:
        return Objection(Cause.MERCHANT, f"It was paid to merchant {payment.merchant!r}, not to {order.merchant!r}.")
    if payment.amount_micro != order.amount_micro:
        paid, ordered = format_yuan(payment.amount_micro), format_yuan(order.amount_micro)
        return Objection(Cause.AMOUNT, f"It was paid with {paid} yuan, not {ordered}.")
    if order.paid_at:
        return Objection(Cause.PAID_TWICE, f"It was paid a second time, by trade {trade!r}.")
    return None
