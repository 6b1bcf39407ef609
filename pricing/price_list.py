"""The list prices of every model at any instant, with the exchange rates and holidays that they depend on."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal

import msgspec
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import NoExchangeRate, UnknownModel
from pricing.holidays import public_holidays
from pricing.models import ExchangeRate, Holiday, PriceVersion, place_in_force
from pricing.names import ModelNames
from pricing.tariff import Tariff


class Listing(msgspec.Struct, gc=False):
    """A model at one instant. `tariff` is its list prices, whatever deal the buyer has."""

    model_id: int
    name: str
    tariff: Tariff
    usd_cny: Decimal | None  # the rate in the prices that it is sold at
    local_time: datetime


class PriceList:
    def __init__(self) -> None:
        self.names = ModelNames()
        self.usd_rates = dict(ExchangeRate.objects.order_by("date").values_list("date", "usd_cny"))
        self._rate_days = list(self.usd_rates)
        self._zone = timezone.get_default_timezone()
        self._holiday_changes = dict(Holiday.objects.values_list("date", "is_holiday"))
        self._versions: dict[int, tuple[list[datetime], list[Tariff]]] = {}

    def listing(self, model: str, at: datetime, now: datetime | None = None) -> Listing:
        """The list prices, at the day's rate."""
        listing = self._listed(model, at, now)
        if listing.tariff.definition.currency == "USD":
            listing.usd_cny = self.usd_cny(listing.local_time.date())
        return listing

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

    def is_holiday(self, day: date) -> bool:
        if day in self._holiday_changes:
            return self._holiday_changes[day]
        return day in public_holidays(day.year)

    def _listed(self, model: str, at: datetime, now: datetime | None = None) -> Listing:
        """With no exchange rate yet, since a deal may bring its own."""
        found = self.names.find(model)
        if found is None:
            raise UnknownModel(_("No price is set for the model %r.") % model, "model")
        model_id, name = found
        if model_id not in self._versions:
            self.load_versions([model_id])
        starts, tariffs = self._versions[model_id]
        return Listing(model_id, name, tariffs[place_in_force(starts, at, now)], None, at.astimezone(self._zone))

    def _version(self, listing: Listing, version_id: int) -> Tariff:
        _starts, tariffs = self._versions[listing.model_id]
        return next(tariff for tariff in tariffs if tariff.version_id == version_id)
