"""When bought time runs. Of overlapping memberships only the latest to start counts, so bought time overlaps none."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from pricing.pricebook import Vip, vip_in_force


class Stretch(NamedTuple):
    """A time in which one plan is in force."""

    plan_id: int
    starts_at: datetime
    ends_at: datetime | None


def timeline(memberships: Sequence[Vip], now: datetime) -> list[Stretch]:
    """Which plan is in force when, from now on."""
    stretches: list[Stretch] = []
    moments = _turning_points(memberships, now)
    for start, end in zip(moments, [*moments[1:], None], strict=True):
        if vip := vip_in_force(memberships, start):
            goes_on = stretches and (stretches[-1].plan_id, stretches[-1].ends_at) == (vip.plan_id, start)
            stretches.append(Stretch(vip.plan_id, stretches.pop().starts_at if goes_on else start, end))
    return stretches


def first_opening(memberships: Sequence[Vip], now: datetime, length: timedelta) -> datetime:
    """The earliest start at which a new membership neither hides one that ends nor is hidden by another."""
    starts = [vip.starts_at for vip in memberships if vip.starts_at != vip.ends_at]

    def is_open(moment: datetime) -> bool:
        vip = vip_in_force(memberships, moment)
        return not (vip and vip.ends_at) and not any(timedelta(0) < start - moment < length for start in starts)

    return next(filter(is_open, _turning_points(memberships, now)))


def postponed(memberships: Iterable[Vip], now: datetime, opening: datetime, length: timedelta) -> list[Vip]:
    """The memberships that change when all that lies between now and the opening slides into it."""
    return [
        replace(
            vip,
            starts_at=vip.starts_at + length if vip.starts_at > now else vip.starts_at,
            ends_at=vip.ends_at and vip.ends_at + length,
        )
        for vip in memberships
        if vip.starts_at <= opening and (vip.ends_at or vip.starts_at) > now
    ]


def _turning_points(memberships: Iterable[Vip], now: datetime) -> list[datetime]:
    return sorted({now, *(at for vip in memberships for at in (vip.starts_at, vip.ends_at) if at and at > now)})
