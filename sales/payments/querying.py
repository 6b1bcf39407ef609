"""Asking providers about unpaid orders, so that a lost callback loses no money."""

import threading
import time
from collections.abc import Collection
from datetime import timedelta

from django.db import OperationalError, transaction
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict
from sales.payments import providers
from sales.payments.crediting import ask_provider, logger
from sales.payments.models import Order
from sales.payments.providers.base import ProviderError, Unreachable

SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=10), timedelta(hours=6)
# EPay cannot be told when an order expires, so "not paid" is final only long after.
UNPAID_IS_FINAL_AFTER = timedelta(days=3)
GIVE_UP_AFTER = timedelta(days=30)
SECONDS_A_ROUND = 20

# However slow the providers are, they keep at most one of a worker's threads from its other tasks.
_one_round = threading.Lock()


def ask_now(order: Order) -> None:
    if not (provider := providers.enabled().get(order.provider)):
        raise Conflict(_("This order's provider is off. Set its credentials to ask it."))
    try:
        ask_provider(provider, order)
    except ProviderError as error:
        raise Conflict(_("Nothing was credited: %s") % error) from None


def query_due_orders() -> None:
    if not _one_round.acquire(blocking=False):
        return
    try:
        reachable, ends = providers.enabled(), time.monotonic() + SECONDS_A_ROUND
        while time.monotonic() < ends and (claim := _claim(reachable)):
            order, age = claim
            last_age = GIVE_UP_AFTER
            try:
                ask_provider(reachable[order.provider], order)
                last_age = UNPAID_IS_FINAL_AFTER
            except Unreachable:
                del reachable[order.provider]  # one timeout a round, so that the others get their turn
            except ProviderError:
                pass  # it is noted on the order
            except OperationalError as error:  # a locked wallet, say
                logger.warning("Order %s will be asked about again: %s", order, error)
                continue
            if age >= last_age:
                Order.objects.filter(pk=order.pk).update(next_query_at=None)
    finally:
        _one_round.release()


@transaction.atomic
def _claim(provider_names: Collection[str]) -> tuple[Order, timedelta] | None:
    """The order that is longest overdue, and its age. Its next query is set first, so a crash only delays it."""
    now = db.now()
    due = Order.objects.filter(next_query_at__lte=now, provider__in=list(provider_names)).order_by("next_query_at")
    if not (order := due.select_for_update(skip_locked=True, no_key=True).first()):
        return None
    age = now - order.created_at
    order.next_query_at = now + min(max(age / 4, SHORTEST_WAIT), LONGEST_WAIT)
    order.save(update_fields=["next_query_at"])
    return order, age
