"""Opening an order: the ways to pay, who may pay into which wallet, and how often."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.timezone import localdate
from django.utils.translation import gettext as _

from accounts.models import Account, Team
from common import db
from common.errors import Forbidden, Invalid, Suspended, Throttled
from ledger.models import Credit, Kind, Transfer
from sales.payments import amounts, providers
from sales.payments.crediting import note_problem
from sales.payments.devices import COMPUTER, Device
from sales.payments.models import Order, Via, method_name
from sales.payments.providers.base import Provider, ProviderError
from sales.payments.querying import SHORTEST_WAIT

TIME_TO_PAY = timedelta(minutes=30)
MAX_ORDERS, RATE_WINDOW = 10, timedelta(minutes=10)
MAX_FAILURES = 30  # of one provider in that window; it is then spared the account's tries


class Way(NamedTuple):
    provider: Provider
    method: str
    label: str


def ways_to_pay() -> dict[str, Way]:
    """Keyed as `provider:method`. A method that two providers offer is told apart by the second one's name."""
    ways: dict[str, Way] = {}
    for provider in providers.enabled().values():
        for method in provider.methods:
            is_repeat = any(way.method == method for way in ways.values())
            label = method_name(method) + (f" ({Via(provider.name).label})" if is_repeat else "")
            ways[f"{provider.name}:{method}"] = Way(provider, method, label)
    return ways


def open_order(
    account: Account, amount_micro: int, way: str, *, return_url: str, for_team: bool = False, device: Device = COMPUTER
) -> Order:
    """An order that is ready to be paid. `{number}` in `return_url` stands for its number."""
    if not (chosen := ways_to_pay().get(way)):
        raise Invalid(_("This payment method is not available."), "way")
    if account.suspended:
        raise Suspended(_("A suspended account cannot top up."))
    team = account.owned_team if for_team else None
    if for_team and not team:
        raise Forbidden(_("Only a team's owner can pay into its wallet."))
    amounts.require_payable(amount_micro)
    # Committed before the provider hears of it, so that no payment can be for an order that we do not have.
    order = _store(account, team, amount_micro, chosen)
    try:
        with chosen.provider.talking():
            checkout = chosen.provider.checkout(order, return_url.format(number=order.number), device)
    except ProviderError as error:
        note_problem(order, error)
        Order.objects.filter(pk=order.pk).update(expires_at=order.created_at, next_query_at=None)
        raise _unavailable(chosen) from None
    order.checkout, order.expires_at = checkout.address, order.created_at + (checkout.lasts or TIME_TO_PAY)
    order.save(update_fields=["checkout", "expires_at"])
    return order


def bonuses_of(order: Order) -> QuerySet[Credit]:
    references = [order.number, *(mismatch.reference for mismatch in order.mismatches.all())]
    top_ups = Transfer.objects.filter(kind=Kind.TOPUP, via=order.provider, reference__in=references)
    return Credit.objects.filter(wallet=order.owner.wallet_id, top_up_id__in=top_ups.exclude(reference="").values("pk"))


def _unavailable(way: Way) -> Invalid:
    return Invalid(_("%s is not available just now, and nothing was charged. Try again shortly.") % way.label, "way")


@transaction.atomic(durable=True)
def _store(account: Account, team: Team | None, amount_micro: int, way: Way) -> Order:
    db.advisory_lock(f"orders of {account.pk}")
    now = db.now()
    recent, failed = account.orders.filter(created_at__gt=now - RATE_WINDOW), Q(expires_at=F("created_at"))
    if recent.filter(failed, provider=way.provider.name).count() >= MAX_FAILURES:
        raise _unavailable(way)
    if recent.exclude(failed).count() >= MAX_ORDERS:
        raise Throttled(_("You have made too many orders. Pay one of them, or try again in ten minutes."))
    return Order.objects.create(
        number=f"{localdate(now):%Y%m%d}{secrets.token_hex(8).upper()}",
        account=account,
        team=team,
        amount_micro=amount_micro,
        provider=way.provider.name,
        method=way.method,
        merchant=way.provider.merchant,
        created_at=now,
        expires_at=now + TIME_TO_PAY,
        next_query_at=now + SHORTEST_WAIT,
    )
