"""Every price on the site, cached in each process for as long as the database's revision stays the same."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

import msgspec
from django.utils.translation import gettext as _

from accounts.models import Site
from common import db
from common.decimals import EXACT
from common.errors import NoExchangeRate, Unpriced
from pricing.billable import can_price
from pricing.buyers import Buyer, Vip, vip_in_force
from pricing.deal_index import DealIndex, IndexedDeal
from pricing.definition import Definition
from pricing.lines import unknown_line
from pricing.models import Plan, ServiceLine
from pricing.options import normalise
from pricing.price_list import Listing, PriceList
from pricing.quote import MultiplierSource, Quote, Supply, Terms, quote
from pricing.tariff import ONE, Tariff
from pricing.usage import Usage, read_units


class Offer(msgspec.Struct, gc=False):
    """What one buyer pays for a model: `tariff` x `usd_cny` x `terms.factor`."""

    listing: Listing
    tariff: Tariff  # the list's, or a deal's own
    terms: Terms
    plan_id: int | None
    deal_id: int | None

    @property
    def usd_cny(self) -> Decimal | None:
        return self.listing.usd_cny


class Priced(msgspec.Struct, gc=False):
    listing: Listing
    plan_id: int | None
    quote: Quote
    deal_id: int | None = None  # the customer's
    cost_deal_id: int | None = None  # the channel's


class _Revision(msgspec.Struct):
    value: str


REVISION = db.Select("SELECT value FROM pricing_revision", [], msgspec.json.Decoder(list[_Revision]).decode)


class PriceBook(PriceList):
    """The list prices, and the plans, lines and deals that make them one buyer's."""

    def __init__(self) -> None:
        super().__init__()
        self.site = Site.current()
        self.line_factors = dict(ServiceLine.objects.values_list("name", "factor"))
        self.plans = Plan.objects.in_bulk()
        self._deals = DealIndex()

    def price(
        self,
        model: str,
        usage: Usage,
        at: datetime,
        buyer: Buyer,
        channel: str | None = None,
        line: str | None = None,
        now: datetime | None = None,
    ) -> Priced:
        """Price a call that ended `at` and is settled `now`."""
        return self._price(self.offer(model, at, buyer, line, now), usage, channel)

    def price_again(
        self,
        model: str,
        usage: Usage,
        at: datetime,
        buyer: Buyer,
        terms: Terms,
        version_id: int,
        channel: str | None = None,
        line: str | None = None,
        present_at: datetime | None = None,
    ) -> Priced:
        """Price a stored call by its own `terms` and version, with the deals and rates as they are now recorded.

        With `present_at`, it takes the version in force then, and that version's multiplier where no plan's applied.
        A call that has lost its deal has no terms of its own, and takes the buyer's.
        """
        listing = self._listed(model, present_at or at)
        listing.local_time = at.astimezone(self._zone)
        own_version = self._version(listing, version_id)
        if present_at is None:
            listing.tariff = own_version
        offer = self._offer(listing, buyer, line)
        had_deal = terms.multiplier_source == "deal"
        if offer.deal_id is None and not had_deal:
            offer.terms = self._with_multiplier_of(listing.tariff, terms) if present_at else terms
        sold_at = offer.tariff if had_deal and offer.tariff is not listing.tariff else own_version
        if "per_call" in sold_at.priced and "per_call" not in (usage.counters or ()):
            usage = msgspec.structs.replace(usage, calls=0)  # stored counters leave zeros out
        return self._price(offer, usage, channel)

    def admit(
        self,
        model: str,
        now: datetime,
        buyer: Buyer,
        options: Mapping[str, str] | None = None,
        units: Mapping[str, Decimal | int] | None = None,
        line: str | None = None,
    ) -> Offer:
        """Refuse a call that could not be priced in full. `options` and `units` are as the gateway states them."""
        offer = self.offer(model, now, buyer, line)
        if offer.deal_id:
            self._rate_for(offer.listing.tariff, offer.listing)  # its cost will need this
        if options or units:
            used = [name for name, amount in read_units(units).items() if amount]
            if causes := offer.tariff.unpriced(normalise(options), used):
                message = _("The model %(model)r has no price for %(causes)s.")
                param = "options" if "=" in causes[0] else "units"
                raise Unpriced(message % {"model": model, "causes": ", ".join(causes)}, param)
        return offer

    def max_live_holds(self, memberships: list[Vip] | None, now: datetime) -> int | None:
        vip = vip_in_force(memberships, now) if memberships else None
        plans_limit = self.plans[vip.plan_id].max_live_holds if vip else None
        return plans_limit or self.site.max_live_holds

    def offer(
        self, model: str, at: datetime, buyer: Buyer, line: str | None = None, now: datetime | None = None
    ) -> Offer:
        return self._offer(self._listed(model, at, now), buyer, line)

    def load_deals(self, buyers: Collection[Buyer], channels: Iterable[str | None] = ()) -> None:
        """Call it before pricing a batch. Without it, each party that is new to the book costs a query."""
        self._deals.load("account", (buyer.account for buyer in buyers))
        self._deals.load("team", (buyer.team for buyer in buyers))
        self._deals.load("channel", channels)

    def terms(self, definition: Definition, plan_id: int | None, discount: Decimal, line: str | None = None) -> Terms:
        """For a buyer with no deal."""
        line_factor = self._line_factor(line)
        if plan_id:
            plan = self.plans[plan_id]
            if definition.group in plan.groups:
                return _terms(plan.groups[definition.group], "plan_group", discount, line_factor)
            if plan.multiplier is not None:
                return _terms(plan.multiplier, "plan", discount, line_factor)
        if definition.multiplier is not None:
            return _terms(definition.multiplier, "model", discount, line_factor)
        return _terms(self.site.multiplier, "site", discount, line_factor)

    def _offer(self, listing: Listing, buyer: Buyer, line: str | None) -> Offer:
        definition, at = listing.tariff.definition, listing.local_time
        covering = (listing.model_id, definition.group, at, line or None)
        deal = self._deals.find("account", buyer.account, *covering) or self._deals.find("team", buyer.team, *covering)
        if deal:
            tariff = deal.tariff or listing.tariff
            listing.usd_cny = self._rate_for(tariff, listing, deal)
            return Offer(listing, tariff, _terms(deal.factor, "deal", ONE, ONE), None, deal.id)
        vip = vip_in_force(buyer.memberships, at) if buyer.memberships else None
        plan_id = vip.plan_id if vip else None
        terms = self.terms(definition, plan_id, buyer.discount, line)
        listing.usd_cny = self._rate_for(listing.tariff, listing)
        return Offer(listing, listing.tariff, terms, plan_id, None)

    def _price(self, offer: Offer, usage: Usage, channel: str | None) -> Priced:
        listing = offer.listing
        cost_deal = self._cost_deal(listing, usage, channel) if channel else None
        supply = self._supply(listing, cost_deal) if cost_deal or offer.deal_id else None
        minds_holidays = offer.tariff.minds_holidays or (supply is not None and supply.tariff.minds_holidays)
        is_holiday = minds_holidays and self.is_holiday(listing.local_time.date())
        quoted = quote(offer.tariff, usage, listing.local_time, offer.terms, listing.usd_cny, is_holiday, supply)
        return Priced(listing, offer.plan_id, quoted, offer.deal_id, cost_deal.id if cost_deal else None)

    def _cost_deal(self, listing: Listing, usage: Usage, channel: str) -> IndexedDeal | None:
        """A channel's deal never refuses a call. Where its own prices cannot price one, the list cost stands."""
        group = listing.tariff.definition.group
        deal = self._deals.find("channel", channel, listing.model_id, group, listing.local_time)
        if deal is None or deal.tariff is None:
            return deal
        try:
            self._rate_for(deal.tariff, listing, deal)
        except NoExchangeRate:
            return None
        return deal if can_price(deal.tariff, usage) else None

    def _supply(self, listing: Listing, deal: IndexedDeal | None) -> Supply:
        tariff = (deal.tariff if deal else None) or listing.tariff
        usd_cny = self._rate_for(tariff, listing, deal) or ONE
        return Supply(tariff, EXACT.multiply(usd_cny, deal.factor) if deal else usd_cny)

    def _rate_for(self, tariff: Tariff, listing: Listing, deal: IndexedDeal | None = None) -> Decimal | None:
        if tariff.definition.currency != "USD":
            return None
        return deal.usd_cny if deal and deal.usd_cny else self.usd_cny(listing.local_time.date())

    def _line_factor(self, line: str | None) -> Decimal:
        if not line:
            return ONE
        if line not in self.line_factors:
            raise unknown_line(line)
        return self.line_factors[line]

    def _with_multiplier_of(self, tariff: Tariff, terms: Terms) -> Terms:
        """A plan's multiplier stays, and so does the site's for a model that still has none of its own."""
        source = terms.multiplier_source
        if source in ("plan", "plan_group") or (source == "site" and tariff.definition.multiplier is None):
            return terms
        listed = self.terms(tariff.definition, None, ONE)
        return _terms(listed.multiplier, listed.multiplier_source, Decimal(terms.discount), Decimal(terms.line_factor))


def current_pricebook() -> PriceBook:
    _, (revision,) = db.read_together(REVISION)
    return pricebook_at(revision)


def pricebook_at(revision: list[_Revision]) -> PriceBook:
    """The price book for the rows that REVISION gave."""
    return _cached(revision[0].value if revision else "")


@lru_cache(maxsize=1)
def _cached(revision: str) -> PriceBook:
    return PriceBook()


@lru_cache(maxsize=4096)
def _terms(multiplier: Decimal | str, source: MultiplierSource, discount: Decimal, line_factor: Decimal) -> Terms:
    return Terms.of(Decimal(multiplier), source, discount, line_factor)
