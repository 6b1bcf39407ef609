"""The credits that can pay for a customer's calls, as the customer is shown them."""

from datetime import datetime, timedelta
from typing import NamedTuple

from billing.balances import Standing
from ledger.models import Credit, CreditKind
from ledger.money import MICRO

# A customer is warned when at least this much is about to lapse.
LARGE_MICRO = MICRO
WARNED_BEFORE = timedelta(days=3)


class OwnCredit(NamedTuple):
    id: int | None  # None for an allowance that no call has drawn on
    kind: CreditKind
    is_teams: bool
    remaining_micro: int
    ends_at: datetime | None
    groups: list[str] | None
    deserves_warning: bool


def own_credits(standing: Standing) -> list[OwnCredit]:
    payer, funds = standing.payer, standing.funds
    live = [each for wallet_id in payer.wallet_ids for each in funds.live_credits(wallet_id, payer)]
    kinds = dict(Credit.objects.filter(pk__in=[credit.id for credit, _micro in live]).values_list("pk", "kind"))
    found = []
    for credit, micro in live:
        ends_soon = credit.expires_at is not None and credit.expires_at - funds.now < WARNED_BEFORE
        found.append(
            OwnCredit(
                id=None if credit.unopened else credit.id,
                kind=CreditKind.ALLOWANCE if credit.allowance else CreditKind(kinds[credit.id]),
                is_teams=credit.wallet_id != payer.wallet_id,
                remaining_micro=micro,
                ends_at=credit.expires_at,
                groups=credit.groups,
                deserves_warning=ends_soon and micro >= LARGE_MICRO and not credit.allowance,  # which is meant to end
            )
        )
    return found
