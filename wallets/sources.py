"""Where money comes from, and in what order. Holds, settles, refunds and corrections all go through these."""

from collections.abc import Iterable, Sequence

import msgspec


class Leg(msgspec.Struct, gc=False):
    """An amount of one wallet's cash, or of one of its credits: what that source can give, or what it gave."""

    wallet_id: int
    credit_id: int | None
    micro: int


def allocate(sources: Iterable[Leg], micro: int) -> list[Leg]:
    """Take `micro` from each source in turn. The legs come to less if the sources run out."""
    legs: list[Leg] = []
    for source in sources:
        if source.micro >= micro:
            return [*legs, Leg(source.wallet_id, source.credit_id, micro)] if micro else legs
        if source.micro:
            legs.append(source)
            micro -= source.micro
    return legs


def reverse(legs: Sequence[Leg], micro: int) -> tuple[list[Leg], list[Leg]]:
    """What still stands and what goes back when `micro` is returned, as if the bill had been that much smaller."""
    return allocate(legs, total(legs) - micro), allocate(reversed(legs), micro)


def total(legs: Iterable[Leg]) -> int:
    return sum([leg.micro for leg in legs])


class Shares(msgspec.Struct, gc=False):
    """Legs summed by whose they are, and by how much of that is credit."""

    personal: int = 0
    team: int = 0
    personal_credit: int = 0
    team_credit: int = 0

    @classmethod
    def of(cls, legs: Iterable[Leg], personal_wallet_id: int) -> "Shares":
        shares = cls()
        for leg in legs:
            credit = leg.micro if leg.credit_id else 0
            if leg.wallet_id == personal_wallet_id:
                shares.personal += leg.micro
                shares.personal_credit += credit
            else:
                shares.team += leg.micro
                shares.team_credit += credit
        return shares
