"""Which plan an account has, from now on. A renewal is a membership of its own, and so is a plan that comes between."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from accounts.models import Account
from common import db
from pricing.buyers import Vip, vip_in_force
from pricing.models import Plan


class Stretch(NamedTuple):
    """A time in which one plan is in force."""

    plan_id: int
    starts_at: datetime
    ends_at: datetime | None


class PresentPlan(NamedTuple):
    plan: Plan
    ends_at: datetime | None


def memberships_of(account: Account, now: datetime) -> list[Vip]:
    """Those that have not ended."""
    rows = account.memberships.exclude(ends_at__lte=now).values_list("id", "plan_id", "starts_at", "ends_at")
    return [Vip(*row) for row in rows]


def present_plan(account: Account) -> PresentPlan | None:
    """The plan in force, and when it stops being so."""
    now = db.now()
    ahead = timeline(memberships_of(account, now), now)
    if not ahead or ahead[0].starts_at > now:
        return None
    return PresentPlan(Plan.objects.get(pk=ahead[0].plan_id), ahead[0].ends_at)


def timeline(memberships: Sequence[Vip], now: datetime) -> list[Stretch]:
    """Which plan is in force when, from now on."""
    stretches: list[Stretch] = []
    moments = turning_points(memberships, now)
    for start, end in zip(moments, [*moments[1:], None], strict=True):
        if vip := vip_in_force(memberships, start):
            goes_on = stretches and (stretches[-1].plan_id, stretches[-1].ends_at) == (vip.plan_id, start)
            stretches.append(Stretch(vip.plan_id, stretches.pop().starts_at if goes_on else start, end))
    return stretches


def turning_points(memberships: Iterable[Vip], now: datetime) -> list[datetime]:
    return sorted({now, *(at for vip in memberships for at in (vip.starts_at, vip.ends_at) if at and at > now)})
