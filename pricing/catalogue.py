"""The price list as one viewer sees it: yuan, with their multiplier and discount in and no time multiplier."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from django.db.models import Q, QuerySet
from msgspec.structs import replace

from accounts.models import Account
from common import db
from common.decimals import EXACT
from common.errors import NoExchangeRate
from ledger.money import plain
from pricing.buyers import Buyer, Vip, vip_in_force
from pricing.definition import Definition, Segment, Tier, TimeMultipliers, TimePrices, Variant, second_of_week
from pricing.definition.lengths import EVERY_LENGTH, Lengths
from pricing.models import Alias, Deal, Membership, PricedModel, ServiceLine
from pricing.options import ABSENT, tests_of
from pricing.pricebook import Offer, current_pricebook
from pricing.tariff import ONE, Tariff
from pricing.units import reading_order
from pricing.week import Windows, resulting_prices, windows_at


class OwnDeal(msgspec.Struct):
    """The prices are those of a deal with the viewer or their team."""

    ends_at: datetime | None


class LinePrices(msgspec.Struct):
    """The base prices on one line. Ask for the catalogue with that `line` for the rest."""

    name: str
    description: str
    prices: dict[str, str]
    deal: OwnDeal | None


class Entry(msgspec.Struct):
    """Prices of tokens and characters are yuan for a million, and the others yuan for one.

    A tier or segment lists all the prices in force under it. A time window or a variant lists only those that it
    replaces. `prices_now` are the base prices with the time price and time multiplier now in force.
    """

    name: str
    description: str
    aliases: list[str]
    prices: dict[str, str]
    prices_now: dict[str, str]
    context_window: int | None
    max_output_tokens: int | None
    tiers: list[Tier]
    segments: list[Segment]
    time_prices: list[TimePrices]
    time_multipliers: list[TimeMultipliers]
    variants: list[Variant]
    current_time_prices: int | None  # the place in its list of the window now in force
    current_time_multipliers: int | None
    deal: OwnDeal | None
    lines: list[LinePrices]

    @property
    def is_repriced_now(self) -> bool:
        return not self.prices_now.items() <= self.prices.items()


class SellingPrices(NamedTuple):
    entry: Entry
    tariff: Tariff  # the same prices, for working with


def listed_models() -> QuerySet[PricedModel]:
    return PricedModel.objects.filter(listed=True).prefetch_related("aliases").order_by("name")


def matching(text: str) -> Q:
    """Models with this text in their name, an alias or their description."""
    aliased = Alias.objects.filter(name__icontains=text).values("model")
    return Q(name__icontains=text) | Q(description__icontains=text) | Q(pk__in=aliased)


def membership_at(account: Account, moment: datetime) -> Membership | None:
    memberships = account.memberships.select_related("plan").in_bulk()
    vip = vip_in_force([Vip(m.pk, m.plan_id, m.starts_at, m.ends_at) for m in memberships.values()], moment)
    return memberships[vip.id] if vip else None


def buyer_of(account: Account | None) -> Buyer:
    if account is None:
        return Buyer()
    memberships = [Vip(*row) for row in account.memberships.values_list("id", "plan", "starts_at", "ends_at")]
    return Buyer(account.pk, account.team_id, account.discount, memberships)


def catalogue(models: Iterable[PricedModel], viewer: Account | None, line: str | None = None) -> list[Entry]:
    return [entry for entry, _tariff in selling_prices(models, viewer, line)]


def selling_prices(
    models: Iterable[PricedModel], viewer: Account | None, line: str | None = None
) -> list[SellingPrices]:
    """A model that cannot be sold for want of an exchange rate is left out."""
    book, now, buyer, models = current_pricebook(), db.now(), buyer_of(viewer), list(models)
    book.load_versions(model.pk for model in models)
    lines = list(ServiceLine.objects.all())
    own_deals = Deal.objects.filter(Q(account=viewer) | Q(team__members=viewer)) if viewer else Deal.objects.none()
    deals: dict[int | None, OwnDeal] = {pk: OwnDeal(ends_at) for pk, ends_at in own_deals.values_list("pk", "ends_at")}
    found = []
    for model in models:
        try:
            offer = book.offer(model.name, now, buyer, line)
            on_lines = [(each, book.offer(model.name, now, buyer, each.name)) for each in lines]
        except NoExchangeRate:
            continue
        tariff, local_time = Tariff(_in_selling_prices(offer)), offer.listing.local_time
        is_holiday = tariff.minds_holidays and book.is_holiday(local_time.date())
        entry = _entry(model, tariff, windows_at(tariff, second_of_week(local_time), is_holiday))
        entry.deal = deals.get(offer.deal_id)
        for each, on_line in on_lines:
            prices = _as_text(_scaled(on_line.tariff.definition.prices, on_line))
            entry.lines.append(LinePrices(each.name, each.description, prices, deals.get(on_line.deal_id)))
        found.append(SellingPrices(entry, tariff))
    return found


def variant_prices(tariff: Tariff, place: int) -> dict[str, Decimal]:
    """The base prices under one variant, and under the others that hold whenever it does."""
    variants = tariff.definition.variants
    own_tests, own_lengths = tests_of(variants[place]), Lengths.of(variants[place])

    def follows(other: Variant) -> bool:
        has_options = all(set(own_tests.get(name, [ABSENT])) <= set(values) for name, values in tests_of(other).items())
        return has_options and Lengths.of(other) in (own_lengths, EVERY_LENGTH)

    return tariff.unit_prices(None, None, [index for index, other in enumerate(variants) if follows(other)])


def _scaled(prices: dict[str, Any], offer: Offer) -> dict[str, Any]:
    factor = EXACT.multiply(offer.terms.factor, offer.usd_cny or ONE)
    return {name: EXACT.multiply(price, factor) for name, price in prices.items()}


def _in_selling_prices(offer: Offer) -> Definition:
    """Only what is named here reaches a customer."""
    definition, listed = offer.tariff.definition, offer.listing.tariff.definition

    def repriced(rules: list[Any]) -> list[Any]:
        return [replace(rule, prices=_scaled(rule.prices, offer)) for rule in rules]

    return Definition(
        prices=_scaled(definition.prices, offer),
        context_window=definition.context_window or listed.context_window,
        max_output_tokens=definition.max_output_tokens or listed.max_output_tokens,
        tiers=repriced(definition.tiers),
        segments=repriced(definition.segments),
        time_prices=repriced(definition.time_prices),
        time_multipliers=definition.time_multipliers,
        variants=repriced(definition.variants),
    )


def _entry(model: PricedModel, tariff: Tariff, windows: Windows) -> Entry:
    definition = tariff.definition
    rules: list[Any] = [
        replace(
            rule,
            prices=_as_text(tariff.unit_prices(index, None)),
            context_window=rule.context_window or definition.context_window,
            max_output_tokens=rule.max_output_tokens or definition.max_output_tokens,
        )
        for index, rule in enumerate(tariff.length_rules)
    ]
    return Entry(
        name=model.name,
        description=model.description,
        aliases=[alias.name for alias in model.aliases.all()],
        prices=_as_text(definition.prices),
        prices_now=_as_text(resulting_prices(tariff, windows)),
        context_window=definition.context_window,
        max_output_tokens=definition.max_output_tokens,
        tiers=rules if definition.tiers else [],
        segments=rules if definition.segments else [],
        time_prices=[replace(window, prices=_as_text(window.prices)) for window in definition.time_prices],
        time_multipliers=definition.time_multipliers,
        variants=[replace(variant, prices=_as_text(variant.prices)) for variant in definition.variants],
        current_time_prices=windows.prices,
        current_time_multipliers=windows.multipliers,
        deal=None,
        lines=[],
    )


def _as_text(prices: dict[str, Any]) -> dict[str, Any]:
    return {name: plain(prices[name]) for name in sorted(prices, key=reading_order)}
