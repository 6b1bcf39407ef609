"""The price list as one viewer sees it: yuan, with their multiplier and discount in and no time multiplier."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec
from django.db.models import QuerySet
from msgspec.structs import replace

from accounts.models import Account
from common import db
from common.decimals import EXACT
from common.errors import NoExchangeRate
from ledger.money import plain
from pricing.definition import Segment, Tier, TimeMultipliers, TimePrices, second_of_week
from pricing.models import Membership, PricedModel
from pricing.pricebook import Vip, current_pricebook, vip_in_force
from pricing.tariff import ONE, Tariff
from pricing.units import LABELS


class Entry(msgspec.Struct):
    """Token prices are yuan for a million; `web_search` and `per_call` are yuan for one.

    A tier or segment lists all the prices in force under it. A time window lists only those that it replaces.
    """

    name: str
    description: str
    aliases: list[str]
    prices: dict[str, str]
    context_window: int | None
    max_output_tokens: int | None
    tiers: list[Tier]
    segments: list[Segment]
    time_prices: list[TimePrices]
    time_multipliers: list[TimeMultipliers]
    current_time_prices: int | None  # the place in its list of the window now in force
    current_time_multipliers: int | None


def listed_models() -> QuerySet[PricedModel]:
    return PricedModel.objects.filter(listed=True).prefetch_related("aliases").order_by("name")


def membership_now(account: Account) -> Membership | None:
    return membership_at(account, db.now())


def membership_at(account: Account, moment: datetime) -> Membership | None:
    memberships = account.memberships.select_related("plan").in_bulk()
    vip = vip_in_force([Vip(m.pk, m.plan_id, m.starts_at, m.ends_at) for m in memberships.values()], moment)
    return memberships[vip.id] if vip else None


def catalogue(models: Iterable[PricedModel], viewer: Account | None) -> list[Entry]:
    """A model that cannot be sold for want of an exchange rate is left out."""
    membership = membership_now(viewer) if viewer else None
    book, now, models = current_pricebook(), db.now(), list(models)
    book.load_versions(model.pk for model in models)
    entries = []
    for model in models:
        try:
            listing = book.listing(model.name, now)
        except NoExchangeRate:
            continue
        plan_id = membership.plan_id if membership else None
        terms = book.terms(listing.tariff.definition, plan_id, viewer.discount if viewer else ONE)
        factor = EXACT.multiply(terms.factor, listing.usd_cny or ONE)
        entries.append(_entry(model, listing.tariff, factor, second_of_week(listing.local_time)))
    return entries


def _entry(model: PricedModel, tariff: Tariff, factor: Decimal, second: int) -> Entry:
    definition = tariff.definition

    def selling(prices: dict[str, Any]) -> dict[str, str]:
        return {name: plain(EXACT.multiply(prices[name], factor)) for name in LABELS if name in prices}

    rules: list[Any] = [
        replace(
            rule,
            prices=selling(tariff.unit_prices(index, None)),
            context_window=rule.context_window or definition.context_window,
            max_output_tokens=rule.max_output_tokens or definition.max_output_tokens,
        )
        for index, rule in enumerate(tariff.length_rules)
    ]
    return Entry(
        name=model.name,
        description=model.description,
        aliases=[alias.name for alias in model.aliases.all()],
        prices=selling(definition.prices),
        context_window=definition.context_window,
        max_output_tokens=definition.max_output_tokens,
        tiers=rules if definition.tiers else [],
        segments=rules if definition.segments else [],
        time_prices=[replace(window, prices=selling(window.prices)) for window in definition.time_prices],
        time_multipliers=definition.time_multipliers,
        current_time_prices=tariff.price_windows.at(second),
        current_time_multipliers=tariff.multiplier_windows.at(second),
    )
