"""What a customer has, as pages and balance queries show it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from accounts.models import Account, ApiKey, Owner, Period
from billing.callers import Callers, present_payer
from wallets import snapshots
from wallets.funds import ANY_GROUP, Funds
from wallets.meters import key_meter
from wallets.payers import Key, Payer
from wallets.sources import allocate, total


class Standing:
    """An owner's cash and credits as of one instant. An account's also has those of its team."""

    def __init__(self, owner: Owner) -> None:
        self.payer = present_payer(owner) if isinstance(owner, Account) else Payer(owner.wallet_id)
        self.funds = Funds(snapshots.read([self.payer]))

    @property
    def available_micro(self) -> int:
        """Cash and credit, less holds and within the member's cap."""
        return self.funds.available(self.payer)

    def credit_micro(self, wallet_id: int | None = None) -> int:
        return self.funds.credit(wallet_id or self.payer.wallet_id, self.payer)

    @property
    def allowance_left_micro(self) -> int:
        """Of the span that is running, which is `payer.allowance`."""
        live = self.funds.live_credits(self.payer.wallet_id, self.payer)
        return sum(micro for credit, micro in live if credit.allowance)


def live_credit_of(owners: Sequence[Owner]) -> list[int]:
    """The live credit of each owner's own wallet."""
    callers = Callers([owner.pk for owner in owners if isinstance(owner, Account)])
    payers = [
        callers.payer(callers.customer(owner.pk)) if isinstance(owner, Account) else Payer(owner.wallet_id)
        for owner in owners
    ]
    funds = Funds(snapshots.read(payers))
    return [funds.credit(payer.wallet_id, payer) for payer in payers]


class KeyBalance(NamedTuple):
    key: ApiKey
    remaining_micro: int
    credit_micro: int  # the part of that which is credit
    used_micro: int


def key_balance(key_id: int) -> KeyBalance:
    """What the key can still spend, within its cap and the member's, and what it has spent, net of refunds.

    Holds are left out. A partial one takes the whole balance for the length of a call, and a gateway that sees
    zero switches its channel off.
    """
    key = ApiKey.objects.select_related("account").get(pk=key_id)
    payer = present_payer(key.account)
    snapshot = snapshots.read([payer], [key_id])
    unheld = [replace(credit, held_micro=0) for credit in snapshot.credits]
    funds = Funds(replace(snapshot, held_by_accounts=[], held_on_teams=[], credits=unheld))
    remaining = funds.available(payer, msgspec.convert(key, Key, from_attributes=True))
    credit = total(leg for leg in allocate(funds.free_sources(payer, ANY_GROUP), remaining) if leg.credit_id)
    return KeyBalance(key, remaining, credit, funds.meters.spent(key_meter(key_id), Period.LIFETIME))
