"""What a team's wallet has paid for its members."""

from collections.abc import Iterable
from typing import NamedTuple

from accounts.models import Account, Period, Team
from wallets.meters import Meters, member_meter


class MemberSpending(NamedTuple):
    account: Account
    month_micro: int
    capped_micro: int  # in the period of the member's cap

    @property
    def has_reached_cap(self) -> bool:
        return self.account.team_cap_micro is not None and self.capped_micro >= self.account.team_cap_micro


class TeamSpending(NamedTuple):
    members: int
    month_micro: int


def spending_of(team: Team, members: Iterable[Account]) -> list[MemberSpending]:
    by_meter = {member_meter(member.wallet_id, team.wallet_id): member for member in members}
    meters = Meters.load(by_meter)
    return [
        MemberSpending(member, meters.spent(name, Period.MONTHLY), meters.spent(name, member.team_cap_period))
        for name, member in by_meter.items()
    ]


def total_spending(team: Team) -> TeamSpending:
    """Of all its present members."""
    names = [member_meter(wallet_id, team.wallet_id) for wallet_id in team.members.values_list("wallet_id", flat=True)]
    meters = Meters.load(names)
    return TeamSpending(len(names), sum(meters.spent(name, Period.MONTHLY) for name in names))
