"""The balance as an LLM client shows it to the holder of one API key."""

from typing import NamedTuple

import msgspec

from accounts.models import ApiKey, Period
from wallets.funds import Key, Payer, read_funds
from wallets.meters import key_meter


class KeyBalance(NamedTuple):
    key: ApiKey
    remaining_micro: int
    used_micro: int


def key_balance(key_id: int) -> KeyBalance:
    """What the key can still spend, within its cap and the member's, and what it has spent, net of refunds.

    Holds are left out. A partial one takes the whole balance for the length of a call, and a gateway that sees
    zero switches its channel off.
    """
    key = ApiKey.objects.select_related("account__team").get(pk=key_id)
    payer = Payer.of(key.account)
    funds = read_funds([payer], [key_id], count_holds=False)
    return KeyBalance(
        key,
        remaining_micro=funds.available(payer, msgspec.convert(key, Key, from_attributes=True)),
        used_micro=funds.meters.spent(key_meter(key_id), Period.LIFETIME),
    )
