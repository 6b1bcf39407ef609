"""The plans on sale, as one customer sees them. Multipliers stay out: they would give the upstream cost away."""

import math
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

from accounts.models import Account
from common import db
from pricing.models import Plan, PricedModel
from pricing.pricebook import current_pricebook
from pricing.services import version_at
from pricing.tariff import ONE
from sales.purchases.schedule import timeline
from sales.purchases.services import memberships_of, next_start


class Offer(NamedTuple):
    plan: Plan
    starts_at: datetime | None  # None if the customer has the plan for good
    ends_at: datetime | None
    is_renewal: bool
    can_start_sooner: bool  # another plan is in force, and could wait for this one
    # The least and the most that a listed model costs on this plan, in percent of its price with no plan.
    lowest_percent: int | None
    highest_percent: int | None


def offers(account: Account) -> list[Offer]:
    plans = list(Plan.objects.exclude(price_micro=None).order_by("price_micro", "name"))
    now, book = db.now(), current_pricebook()
    memberships = memberships_of(account, now)
    ahead = timeline(memberships, now)
    models = PricedModel.objects.filter(listed=True).prefetch_related("versions") if plans else []
    definitions = [version_at(model, now).definition for model in models]

    def offer(plan: Plan) -> Offer:
        percents = [
            math.ceil(100 * Fraction(book.terms(definition, plan.pk, ONE).factor) / Fraction(standard))
            for definition in definitions
            if (standard := book.terms(definition, None, ONE).factor)
        ]
        start = next_start(plan, memberships, now)
        return Offer(
            plan=plan,
            starts_at=start,
            ends_at=start and start + timedelta(days=plan.days),
            is_renewal=any(stretch.plan_id == plan.pk for stretch in ahead),
            can_start_sooner=bool(start and start > now and (ahead[0].plan_id, ahead[0].starts_at) != (plan.pk, now)),
            lowest_percent=min(percents, default=None),
            highest_percent=max(percents, default=None),
        )

    return [offer(plan) for plan in plans]
