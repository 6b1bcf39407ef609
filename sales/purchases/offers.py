"""The plans on sale, as one customer sees them. Multipliers stay out: they would give the upstream cost away."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

from accounts.models import Account
from common import db
from pricing.buyers import vip_in_force
from pricing.memberships import memberships_of, timeline
from pricing.models import Plan, PricedModel
from pricing.pricebook import current_pricebook
from pricing.services import version_at
from pricing.tariff import ONE
from sales.purchases.allowances import allowance_in_words
from sales.purchases.services import next_start


class PlanOffer(NamedTuple):
    plan: Plan
    starts_at: datetime | None  # None if the customer has the plan for good
    ends_at: datetime | None
    is_renewal: bool
    can_start_sooner: bool  # another plan is in force, and could wait for this one
    # The least and the most that a listed model costs on this plan, in percent of its price with no plan.
    lowest_percent: int | None
    highest_percent: int | None
    is_dearer: bool  # some listed model costs more on it than the customer pays now

    @property
    def allowance(self) -> str:
        return allowance_in_words(self.plan)


def offers(account: Account, plans: Sequence[Plan] = ()) -> list[PlanOffer]:
    """Of these plans, or else of all that are on sale."""
    plans = plans or list(Plan.objects.exclude(price_micro=None).order_by("price_micro", "name"))
    now, book = db.now(), current_pricebook()
    memberships = memberships_of(account, now)
    ahead = timeline(memberships, now)
    models = PricedModel.objects.filter(listed=True).prefetch_related("versions") if plans else []
    definitions = [version_at(model, now).definition for model in models]

    def factors(plan_id: int | None) -> list[Fraction]:
        return [Fraction(book.terms(definition, plan_id, ONE).factor) for definition in definitions]

    in_force = vip_in_force(memberships, now)
    standard, present = factors(None), factors(in_force.plan_id if in_force else None)

    def offer(plan: Plan) -> PlanOffer:
        offered = factors(plan.pk)
        percents = [math.ceil(100 * new / usual) for new, usual in zip(offered, standard, strict=True) if usual]
        start = next_start(plan, memberships, now)
        return PlanOffer(
            plan=plan,
            starts_at=start,
            ends_at=start and start + timedelta(days=plan.days),
            is_renewal=any(stretch.plan_id == plan.pk for stretch in ahead),
            can_start_sooner=bool(start and start > now and (ahead[0].plan_id, ahead[0].starts_at) != (plan.pk, now)),
            lowest_percent=min(percents, default=None),
            highest_percent=max(percents, default=None),
            is_dearer=any(new > old for new, old in zip(offered, present, strict=True)),
        )

    return [offer(plan) for plan in plans]
