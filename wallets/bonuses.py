"""Pay 100, get 10."""

from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Owner, Site
from common.errors import Invalid
from ledger import events
from ledger.models import Transfer
from ledger.money import format_yuan, to_micro
from wallets import credits

MAX_STEPS, MAX_DAYS = 20, 3660
WITHHELD = "wallet.bonus_withheld"


class Step(NamedTuple):
    from_micro: int
    amount_micro: int
    days: int | None = None


def steps(site: Site) -> list[Step]:
    """Lowest first."""
    return sorted(
        Step(to_micro(Decimal(step["from"])), to_micro(Decimal(step["amount"])), step.get("days"))
        for step in site.topup_bonuses
    )


def as_stored(given: Iterable[Step]) -> list[dict[str, Any]]:
    """The value of the site's `topup_bonuses`."""
    ordered = sorted(given, key=lambda step: step.from_micro)
    if len({step.from_micro for step in ordered}) < len(ordered):
        raise Invalid(_("Two bonuses start at the same amount."), "topup_bonuses")
    if any(min(step.from_micro, step.amount_micro) <= 0 for step in ordered):
        raise Invalid(_("A bonus and the amount that earns it must be above zero."), "topup_bonuses")
    return [
        {"from": format_yuan(step.from_micro), "amount": format_yuan(step.amount_micro)}
        | ({"days": step.days} if step.days else {})
        for step in ordered
    ]


def step_reached(amount_micro: int) -> Step | None:
    return max((step for step in steps(Site.current()) if step.from_micro <= amount_micro), default=None)


def grant_for(owner: Owner, top_up: Transfer) -> None:
    step = step_reached(top_up.amount_micro)
    if step is None:
        return
    expires_at = top_up.created_at + timedelta(days=step.days) if step.days else None
    try:
        credits.grant(
            owner, step.amount_micro, f"topup-{top_up.pk}", top_up.actor, expires_at=expires_at, top_up_id=top_up.pk
        )
    except credits.TooManyCredits as refusal:
        # The payment must be credited all the same. The operator can give the bonus by hand.
        detail = {"reference": top_up.reference, "reason": refusal.message}
        events.log(WITHHELD, top_up.actor, amount_micro=step.amount_micro, detail=detail, **{owner.kind: owner.pk})
