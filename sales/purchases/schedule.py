"""When bought time runs. Of overlapping memberships only the latest to start counts, so bought time overlaps none."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from pricing.buyers import Vip, vip_in_force
from pricing.memberships import turning_points


def first_opening(memberships: Sequence[Vip], now: datetime, length: timedelta) -> datetime:
    """The earliest start at which a new membership neither hides one that ends nor is hidden by another."""
    starts = [vip.starts_at for vip in memberships if vip.starts_at != vip.ends_at]

    def is_open(moment: datetime) -> bool:
        vip = vip_in_force(memberships, moment)
        return not (vip and vip.ends_at) and not any(timedelta(0) < start - moment < length for start in starts)

    return next(filter(is_open, turning_points(memberships, now)))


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


def without(
    memberships: Sequence[Vip],
    now: datetime,
    undone_id: int,
    length: timedelta,
    *,
    postponed_ids: Collection[int],
    queued_ids: Collection[int],
) -> list[Vip]:
    """The memberships once a bought one is gone. Those that it postponed go back, and those behind it move up.

    No date goes back past now, since calls were priced by what was in force.
    """

    def put_back(vip: Vip) -> Vip:
        if vip.id == undone_id:
            return replace(vip, ends_at=max(now, vip.starts_at))
        if vip.id not in postponed_ids:
            return vip
        start = max(now, vip.starts_at - length) if vip.starts_at > now else vip.starts_at
        return replace(vip, starts_at=start, ends_at=vip.ends_at and max(now, start, vip.ends_at - length))

    placed, waiting = [], []
    for vip in sorted(map(put_back, memberships), key=lambda vip: vip.starts_at):
        if vip.id in queued_ids and vip.ends_at and now < vip.starts_at < vip.ends_at:
            waiting.append((vip, vip.ends_at - vip.starts_at))
        else:
            placed.append(vip)
    for vip, lasts in waiting:
        start = first_opening(placed, now, lasts)
        placed.append(replace(vip, starts_at=start, ends_at=start + lasts))
    return placed
