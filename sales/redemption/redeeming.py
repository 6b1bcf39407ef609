"""Turning a code into cash, credit or a plan."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.throttle import attempts
from common import db
from common.errors import Invalid
from ledger.books import Books
from ledger.models import VIA_CODE
from pricing.buyers import vip_in_force
from pricing.memberships import memberships_of
from pricing.models import Membership, Plan
from pricing.services import grant_plan
from sales.purchases.offers import offers
from sales.purchases.services import next_start
from sales.redemption import codes
from sales.redemption.models import Batch, Code
from wallets import credits
from wallets.topups import top_up

MAX_WRONG_GUESSES = 10  # in one window of the throttle


class Redeemed(NamedTuple):
    batch: Batch
    balance_micro: int  # the cash afterwards
    starts_at: datetime | None = None  # of a plan
    ends_at: datetime | None = None  # of a plan or a gift


def redeem(account: Account, typed: str, actor: str) -> Redeemed:
    """Money goes to the account's personal wallet. A code that is refused stays unused."""
    code_id = _look_up(account, typed)
    if code_id is None:
        raise Invalid(_("There is no such code. Check it and try again."), "code")
    with transaction.atomic():
        code = Code.objects.select_for_update().get(pk=code_id)
        # The lock also keeps the account's other codes and purchases from coming between.
        cash_micro = Books([account.wallet_id]).balances[account.wallet_id].balance_micro
        now = db.now()
        _check_redeemable(code, account, now)
        redeemed = _give(code, account, cash_micro, now, actor)
        code.account, code.redeemed_at = account, now
        code.save()
        return redeemed


def _check_redeemable(code: Code, account: Account, now: datetime) -> None:
    batch = code.batch
    if code.redeemed_at:
        is_own = code.account_id == account.pk
        raise Invalid(_("You have already redeemed this code.") if is_own else _("This code is used."), "code")
    if code.withdrawn_at:
        raise Invalid(_("This code has been withdrawn."), "code")
    if batch.expires_at and batch.expires_at <= now:
        raise Invalid(_("This code has expired."), "code")
    if batch.is_gift and batch.codes.filter(account=account).exists():
        raise Invalid(_("You have already had this gift. It is one for each account."), "code")


def _give(code: Code, account: Account, cash_micro: int, now: datetime, actor: str) -> Redeemed:
    batch, reference = code.batch, f"code-{code.pk}"
    amount_micro, lasts = batch.amount_micro or 0, timedelta(days=batch.valid_days or 0)
    if batch.plan:
        code.membership = membership = _grant_plan(account, batch.plan, lasts, now, actor)
        return Redeemed(batch, cash_micro, membership.starts_at, membership.ends_at)
    if batch.is_gift:
        ends_at = now + lasts if lasts else None
        credits.grant(account, amount_micro, reference, actor, expires_at=ends_at, note=str(code), via=VIA_CODE)
        return Redeemed(batch, cash_micro, ends_at=ends_at)
    top_up(account, amount_micro, reference, actor, note=str(code), via=VIA_CODE)
    return Redeemed(batch, cash_micro + amount_micro)


def _grant_plan(account: Account, plan: Plan, lasts: timedelta, now: datetime, actor: str) -> Membership:
    """It waits its turn, as a purchase does."""
    memberships = memberships_of(account, now)
    start = next_start(plan, memberships, now, lasts)
    if start is None:
        raise Invalid(_("You already have this plan with no end date."), "code")
    # No page has shown the customer what the code gives, so it must not quietly raise their prices.
    if start == now and vip_in_force(memberships, now) and offers(account, [plan])[0].is_dearer:
        raise Invalid(_("Some models cost more on this code's plan than on yours, so the code was not used."), "code")
    return grant_plan(account, plan, actor, start, start + lasts)


@transaction.atomic(durable=True)  # a refusal that follows must not roll the count back
def _look_up(account: Account, typed: str) -> int | None:
    """Only a code that never existed counts as a guess.

    The count stays locked until an honest try is taken back, so many honest tries at once never reach the limit.
    """
    guesses = f"codes {account.pk}"
    attempts.count(guesses, MAX_WRONG_GUESSES)
    code_id = Code.objects.filter(digest=codes.digest(typed)).values_list("pk", flat=True).first()
    if code_id is not None:
        attempts.forgive(guesses)
    return code_id
