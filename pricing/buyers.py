"""Who is charged, as far as a price depends on it."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

import msgspec

from pricing.tariff import ONE


class Vip(msgspec.Struct, gc=False):
    """A membership of a plan."""

    id: int
    plan_id: int
    starts_at: datetime
    ends_at: datetime | None


class Buyer(msgspec.Struct, gc=False):
    """Who is charged. `Buyer()` is a visitor, who sees the prices that anyone gets."""

    account: str | None = None
    team: str | None = None
    discount: Decimal = ONE
    memberships: list[Vip] | None = None


def vip_in_force(memberships: Iterable[Vip], at: datetime) -> Vip | None:
    live = [vip for vip in memberships if vip.starts_at <= at and (vip.ends_at is None or at < vip.ends_at)]
    return max(live, key=lambda vip: (vip.starts_at, vip.id), default=None)
