"""Who pays for a call. A hold or a parked call stores this, so that nothing that happens later changes it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from accounts.models import PayFrom

TEAM_FIRST = PayFrom.TEAM.value
Inviter = Literal["outsider", "teammate"] | None  # None where there is nobody who earns a rebate


class Allowance(msgspec.Struct, gc=False):
    """One span of a plan's allowance. It becomes a stored credit when a call first draws on it."""

    reference: str
    membership_id: int
    amount_micro: int
    groups: list[str] | None
    expires_at: datetime
    refills_at: datetime


class Payer(msgspec.Struct, omit_defaults=True, gc=False):
    wallet_id: int
    team_id: str | None = None
    team_wallet_id: int | None = None
    pay_from: str = TEAM_FIRST
    team_cap_micro: int | None = None
    team_cap_period: str = ""
    inviter: Inviter = None
    allowance: Allowance | None = None

    @property
    def wallet_ids(self) -> tuple[int, ...]:
        """In the order that they pay."""
        if not self.team_wallet_id:
            return (self.wallet_id,)
        if self.pay_from == TEAM_FIRST:
            return self.team_wallet_id, self.wallet_id
        return self.wallet_id, self.team_wallet_id


class Key(msgspec.Struct, gc=False):
    """An API key, as far as admitting and charging a call need to know it."""

    id: int
    digest: str
    account_id: str
    revoked_at: datetime | None
    expires_at: datetime | None
    cap_micro: int | None
    cap_period: str
    models: list[str]
    addresses: list[str]
    line_id: str | None
    last_used_at: datetime | None


def wallets_of(payers: Iterable[Payer]) -> set[int]:
    return {wallet_id for payer in payers for wallet_id in payer.wallet_ids}
