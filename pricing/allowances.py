"""A plan's allowance: a fresh credit for each span of a membership."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from pricing.buyers import Vip, vip_in_force
from pricing.pricebook import PriceBook
from wallets.payers import Allowance


def allowance_at(book: PriceBook, memberships: Iterable[Vip], now: datetime) -> Allowance | None:
    """The span that is running, if the membership that counts has an allowance."""
    vip = vip_in_force(memberships, now)
    plan = book.plans[vip.plan_id] if vip else None
    if not (vip and plan and plan.allowance_micro and plan.allowance_seconds):
        return None
    length = timedelta(seconds=plan.allowance_seconds)
    spans_past = (now - vip.starts_at) // length
    starts_at = vip.starts_at + spans_past * length
    refills_at = starts_at + length
    return Allowance(
        reference=f"membership-{vip.id}-{starts_at.timestamp():.0f}",
        membership_id=vip.id,
        amount_micro=plan.allowance_micro,
        groups=plan.allowance_groups or None,
        expires_at=min(refills_at, vip.ends_at or refills_at),
        refills_at=refills_at,
    )
