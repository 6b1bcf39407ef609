from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from pricing.buyers import Buyer
from pricing.definition import Definition
from pricing.price_list import Listing
from pricing.pricebook import PriceBook, Priced
from pricing.quote import Supply
from pricing.tariff import Tariff
from pricing.usage import Usage


class WhatIfBook(PriceBook):
    """A private price book for questions that settle nothing. It may be read from changes that will be rolled back."""

    def price_draft(
        self,
        definition: Definition,
        model_id: int,
        usage: Usage,
        at: datetime,
        buyer: Buyer,
        channel: str | None,
        line: str | None,
    ) -> Priced:
        """Price a call as if `definition` were the model's list prices."""
        listing = Listing(model_id, "", Tariff(definition), None, timezone.localtime(at))
        return self._price(self._offer(listing, buyer, line), usage, channel)

    def supplies(self, listing: Listing, channels: Iterable[str]) -> dict[str | None, Supply]:
        """What the model costs on each channel whose deal covers it. If none does, the list cost, under None."""
        covering = listing.model_id, listing.tariff.definition.group, listing.local_time
        deals = {channel: deal for channel in channels if (deal := self._deals.find("channel", channel, *covering))}
        return {channel: self._supply(listing, deals.get(channel or "")) for channel in deals or [None]}
