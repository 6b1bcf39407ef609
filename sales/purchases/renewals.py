"""A plan that buys itself again from cash, shortly before the account's paid time runs out."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models.functions import Now
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from accounts.models import Account
from common import db
from common.errors import Conflict, InsufficientBalance, Invalid, Refusal, Suspended
from ledger import events
from ledger.books import Books
from pricing.memberships import memberships_of, timeline
from sales.purchases.models import Obstacle, Renewal
from sales.purchases.services import buy, next_start, plan_on_terms

ACTOR = "renewal"
CHANGED, FAILED = "renewal.changed", "renewal.failed"
LONGEST_LEAD = timedelta(days=1)
BETWEEN_TRIES = timedelta(minutes=5)
MAX_RENEWALS_A_ROUND = 500
logger = logging.getLogger(__name__)


@transaction.atomic
def turn_on(account: Account, plan_name: str, price_micro: int, actor: str, *, days: int | None = None) -> Renewal:
    """Agree to the terms that the customer saw. An account renews one plan, so this replaces any other."""
    Books([account.wallet_id])  # a renewal is read and written under its wallet's lock
    plan, now = plan_on_terms(plan_name, price_micro, days), db.now()
    memberships = memberships_of(account, now)
    if not any(stretch.plan_id == plan.pk for stretch in timeline(memberships, now)):
        raise Invalid(_("Only a plan that you have can renew itself."), "plan")
    if not (starts_at := next_start(plan, memberships, now)):
        raise Conflict(_("You already have this plan with no end date."), "plan")
    language = get_language() or settings.LANGUAGE_CODE
    renewal = Renewal(account=account, plan=plan, price_micro=price_micro, days=plan.days, language=language)
    _schedule(renewal, starts_at)
    detail = {"plan": plan, "days": plan.days, "renews": True}
    events.log(CHANGED, actor, account=account.pk, amount_micro=price_micro, detail=detail)
    return renewal


@transaction.atomic
def turn_off(account: Account, actor: str) -> None:
    Books([account.wallet_id])
    if renewal := Renewal.objects.filter(account=account).first():
        renewal.delete()
        events.log(CHANGED, actor, account=account.pk, detail={"plan": renewal.plan, "renews": False})


def follow_memberships(account: Account) -> None:
    """Move the renewal to where the paid time now ends. Call it under the wallet's lock."""
    now, renewal = db.now(), Renewal.objects.filter(account=account).exclude(next_try_at=None).first()
    if renewal and (starts_at := next_start(renewal.plan, memberships_of(account, now), now)):
        _schedule(renewal, starts_at)


def renewal_of(account: Account) -> Renewal | None:
    """With the date put right, if time has been added since the renewal was last looked at."""
    now, renewal = db.now(), Renewal.objects.select_related("plan").filter(account=account).first()
    if renewal and renewal.is_on:
        starts_at = next_start(renewal.plan, memberships_of(account, now), now)
        if starts_at and starts_at > max(now, renewal.starts_at):
            renewal.starts_at, renewal.obstacle = starts_at, ""
    return renewal


def renew_due() -> None:
    due = Renewal.objects.filter(next_try_at__lte=Now()).select_related("account").order_by("next_try_at")
    for renewal in due[:MAX_RENEWALS_A_ROUND]:
        try:
            _renew(renewal.account)
        except OperationalError as error:  # a locked wallet must not hold up the others
            logger.warning("The plan of %s will be renewed later: %s", renewal.account_id, error)


@transaction.atomic
def _renew(account: Account) -> None:
    """The purchase and the next date are one transaction, so neither a crash nor a second worker buys twice."""
    Books([account.wallet_id])
    now = db.now()
    renewal = Renewal.objects.select_related("plan", "account").filter(account=account, next_try_at__lte=now).first()
    if not renewal:
        return
    starts_at = next_start(renewal.plan, memberships_of(account, now), now)
    was_cut_short = not account.memberships.filter(ends_at__gte=renewal.starts_at).exists()
    if not starts_at or was_cut_short:
        _fail(renewal, Obstacle.MEMBERSHIP, next_try_at=None)
    elif starts_at > max(now, renewal.starts_at):
        _schedule(renewal, starts_at)
    elif obstacle := _try_to_buy(renewal):
        last_try = renewal.starts_at
        _fail(renewal, obstacle, next_try_at=min(now + BETWEEN_TRIES, last_try) if now < last_try else None)
    else:
        _schedule(renewal, starts_at + renewal.length)


def _try_to_buy(renewal: Renewal) -> Obstacle | None:
    """A lower price is taken. A higher one, or another number of days, was not agreed to."""
    price_micro = min(renewal.price_micro, renewal.plan.price_micro or renewal.price_micro)
    reference = f"renewal-{renewal.starts_at.isoformat()}"
    try:
        buy(renewal.account, renewal.plan.name, price_micro, reference, ACTOR, days=renewal.days)
    except InsufficientBalance:
        return Obstacle.BALANCE
    except Suspended:
        return Obstacle.SUSPENDED
    except Refusal:
        return Obstacle.TERMS
    return None


def _schedule(renewal: Renewal, starts_at: datetime) -> None:
    """It is tried early, so that a customer who is short has time to top up."""
    renewal.starts_at, renewal.next_try_at = starts_at, starts_at - min(LONGEST_LEAD, renewal.length / 4)
    renewal.obstacle, renewal.untold = "", None
    renewal.save()


def _fail(renewal: Renewal, obstacle: Obstacle, next_try_at: datetime | None) -> None:
    """The customer hears of each obstacle once, and again if it outlasts the plan."""
    if obstacle != renewal.obstacle or not next_try_at:
        detail = {
            "plan": renewal.plan,
            "obstacle": obstacle.value,
            "ends_at": renewal.starts_at,
            "renews": bool(next_try_at),
        }
        renewal.untold = events.log(
            FAILED, ACTOR, account=renewal.account_id, amount_micro=renewal.price_micro, detail=detail
        )
    renewal.obstacle, renewal.next_try_at = obstacle, next_try_at
    renewal.save()
