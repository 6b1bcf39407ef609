"""Every price on the site, cached in each process for as long as the database's revision stays the same."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

import msgspec
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Site
from common import db
from common.errors import NoExchangeRate, UnknownModel
from pricing.definition import Definition
from pricing.models import Alias, ExchangeRate, Plan, PricedModel, PriceVersion
from pricing.quote import MultiplierSource, Quote, Terms, Usage, quote
from pricing.tariff import Tariff


class Vip(msgspec.Struct, gc=False):
    """A membership of a plan."""

    id: int
    plan_id: int
    starts_at: datetime
    ends_at: datetime | None


class Listing(msgspec.Struct, gc=False):
    """A model as it is priced at one instant."""

    model_id: int
    name: str
    tariff: Tariff
    usd_cny: Decimal | None
    local_time: datetime


class Priced(msgspec.Struct, gc=False):
    listing: Listing
    plan_id: int | None
    quote: Quote


class _Revision(msgspec.Struct):
    value: str


REVISION = db.Select("SELECT value FROM pricing_revision", [], msgspec.json.Decoder(list[_Revision]).decode)


def vip_in_force(memberships: Iterable[Vip], at: datetime) -> Vip | None:
    live = [vip for vip in memberships if vip.starts_at <= at and (vip.ends_at is None or at < vip.ends_at)]
    return max(live, key=lambda vip: (vip.starts_at, vip.id), default=None)


class PriceBook:
    def __init__(self) -> None:
        self.site = Site.current()
        self._zone = timezone.get_default_timezone()
        models = {model_id: (model_id, name) for model_id, name in PricedModel.objects.values_list("id", "name")}
        aliases = Alias.objects.filter(model__in=models).values_list("name", "model_id")
        self._models = {name: models[model_id] for name, model_id in aliases} | {m[1]: m for m in models.values()}
        self._plans = Plan.objects.in_bulk()
        self.usd_rates = dict(ExchangeRate.objects.order_by("date").values_list("date", "usd_cny"))
        self._rate_days = list(self.usd_rates)
        self._versions: dict[int, tuple[list[datetime], list[Tariff]]] = {}

    def price(self, model: str, usage: Usage, at: datetime, discount: Decimal, memberships: list[Vip] | None) -> Priced:
        listing = self.listing(model, at)
        vip = vip_in_force(memberships, at) if memberships else None
        plan_id = vip.plan_id if vip else None
        terms = self.terms(listing.tariff.definition, plan_id, discount)
        return Priced(listing, plan_id, quote(listing.tariff, usage, listing.local_time, terms, listing.usd_cny))

    def listing(self, model: str, at: datetime) -> Listing:
        if model not in self._models:
            raise UnknownModel(_("No price is set for the model %r.") % model, "model")
        model_id, name = self._models[model]
        if model_id not in self._versions:
            self.load_versions([model_id])
        starts, tariffs = self._versions[model_id]
        tariff = tariffs[bisect_right(starts, at, 1) - 1]  # the first version also covers earlier times
        local_time = at.astimezone(self._zone)
        usd_cny = self.usd_cny(local_time.date()) if tariff.definition.currency == "USD" else None
        return Listing(model_id, name, tariff, usd_cny, local_time)

    def load_versions(self, model_ids: Iterable[int]) -> None:
        """Versions are read when first needed, so that an edit does not stall a site with thousands of models."""
        loaded: dict[int, tuple[list[datetime], list[Tariff]]] = {}
        for version in PriceVersion.objects.filter(model__in=set(model_ids) - set(self._versions)):
            starts, tariffs = loaded.setdefault(version.model_id, ([], []))
            starts.append(version.effective_from)
            tariffs.append(Tariff(version.definition, version.pk))
        self._versions.update(loaded)

    def usd_cny(self, day: date) -> Decimal:
        if known := bisect_right(self._rate_days, day):
            return self.usd_rates[self._rate_days[known - 1]]
        raise NoExchangeRate(_("No USD exchange rate is dated on or before %s.") % day, "model")

    def terms(self, definition: Definition, plan_id: int | None, discount: Decimal) -> Terms:
        if plan_id:
            plan = self._plans[plan_id]
            if definition.group in plan.groups:
                return _terms(plan.groups[definition.group], "plan_group", discount)
            if plan.multiplier is not None:
                return _terms(plan.multiplier, "plan", discount)
        if definition.multiplier is not None:
            return _terms(definition.multiplier, "model", discount)
        return _terms(self.site.multiplier, "site", discount)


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
def _terms(multiplier: Decimal | str, source: MultiplierSource, discount: Decimal) -> Terms:
    return Terms.of(Decimal(multiplier), source, discount)
