"""Buying a VIP plan from the personal wallet."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Account
from billing.totals import count_sale
from common import db
from common.errors import Conflict, InsufficientBalance, Invalid, Suspended
from common.limits import LATEST_TIME
from ledger import events
from ledger.books import Books
from ledger.models import Kind
from ledger.money import plain, to_yuan
from pricing.buyers import Vip, vip_in_force
from pricing.memberships import memberships_of
from pricing.models import Membership, Plan
from pricing.services import grant_plan
from sales.purchases import schedule
from sales.purchases.models import Purchase
from wallets.funds import unheld_cash
from wallets.topups import post_once


def spendable_micro(account: Account) -> int:
    """The personal balance, less what is held for calls in flight."""
    return unheld_cash(account)


def next_start(plan: Plan, memberships: list[Vip], now: datetime, length: timedelta | None = None) -> datetime | None:
    """When a purchase would start if it waited its turn. None if the account has the plan for good by then."""
    length = length or timedelta(days=plan.days)
    opening = schedule.first_opening(memberships, now, length)
    endless = vip_in_force(memberships, opening)
    return None if (endless and endless.plan_id == plan.pk) or opening > LATEST_TIME - length else opening


@transaction.atomic
def buy(
    account: Account,
    plan_name: str,
    price_micro: int,
    reference: str,
    actor: str,
    *,
    days: int | None = None,
    start_now: bool = False,
) -> tuple[Purchase, bool]:
    """Buy a plan on the terms that the customer saw. Answers the purchase and whether it is new.

    It starts when the account's other memberships end. With `start_now` they wait for it instead.
    """
    Books([account.wallet_id])  # from here on, no hold or other purchase of this account can come between
    if first := account.purchases.filter(reference=reference).first():
        if (first.plan.name, first.price_micro, first.days) != (plan_name, price_micro, days or first.days):
            raise Conflict(_("This reference was already used for another purchase."), "reference")
        return first, False

    plan = plan_on_terms(plan_name, price_micro, days)
    if account.suspended:
        raise Suspended(_("This account is suspended."))
    now, length = db.now(), timedelta(days=plan.days)
    memberships = memberships_of(account, now)
    start = next_start(plan, memberships, now)
    if start is None:
        raise Conflict(_("You already have this plan with no end date."), "plan")
    if (spendable := spendable_micro(account)) < price_micro:
        message = _("Your personal wallet has %s yuan free to spend, which is less than the price.")
        raise InsufficientBalance(message % plain(to_yuan(spendable)))

    postponed = []
    if start_now and start > now:
        postponed, start = schedule.postponed(memberships, now, start, length), now
        move(postponed, actor)
    membership = grant_plan(account, plan, actor, start, start + length)
    purchase = account.purchases.create(
        reference=reference, plan=plan, price_micro=price_micro, days=plan.days, membership=membership
    )
    purchase.postponed.set([vip.id for vip in postponed])
    # The customer's own reference is unique to their account alone, so the ledger gets one of ours.
    debit, _is_new = post_once(account, Kind.PURCHASE, -price_micro, f"purchase-{purchase.pk}", actor, note=plan.name)
    count_sale(debit)
    return purchase, True


def plan_on_terms(name: str, price_micro: int, days: int | None) -> Plan:
    plan = Plan.objects.filter(name=name).first()
    if plan is None or plan.price_micro is None:
        raise Invalid(_("No plan of this name is on sale."), "plan")
    if (plan.price_micro, plan.days) != (price_micro, days or plan.days):
        message = _("This plan now costs %(price)s yuan for %(days)d days. Nothing was charged.")
        terms = {"price": plain(to_yuan(plan.price_micro)), "days": plan.days}
        raise Conflict(message % terms, "price" if plan.price_micro != price_micro else "days")
    return plan


def move(moved: list[Vip], actor: str) -> None:
    """Store and log the dates that differ."""
    for vip in moved:
        row = Membership.objects.select_related("plan").get(pk=vip.id)
        dates = {"starts_at": vip.starts_at, "ends_at": vip.ends_at}
        events.save_changes(row, dates, "membership.changed", actor, about={"plan": row.plan}, account=row.account_id)
