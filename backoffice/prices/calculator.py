"""Quotes a sample call at the prices on the editor's page, before they are saved."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.owners import find_account
from backoffice.base import Figure, Figures
from backoffice.prices.explanations import bill_blocks
from backoffice.prices.fields import OptionsField, quantity_field
from backoffice.prices.forms import NEW_TOOL, CountersForm
from common import db
from common.forms import IdField, MomentField
from ledger.templatetags.money import yuan
from pricing.catalogue import buyer_of
from pricing.definition import Definition
from pricing.models import Deal, Plan, PricedModel, ServiceLine
from pricing.options import normalise
from pricing.units import LABELS, unit_of
from pricing.usage import Usage
from pricing.what_if import WhatIfBook

_SAMPLE_TOKENS = {"input_text": 3000, "output_text": 800}


class SampleForm(CountersForm):
    usual = ("input_text", "output_text", "cache_read")

    at = MomentField(label=_("time"), required=False, help_text=_("Blank: now."))
    account = IdField(label=_("account"), required=False, help_text=_("For its VIP plan, discount or deal."))
    channel = IdField(label=_("channel"), required=False, help_text=_("For the cost under its deal."))
    line = forms.ModelChoiceField(ServiceLine.objects.all(), label=pgettext_lazy("service", "line"), required=False)
    options = OptionsField(label=_("options"), required=False, example="service_tier=priority")

    @classmethod
    def for_prices(cls, data: QueryDict | None, priced: list[str], posted: list[str]) -> "SampleForm":
        """Has a field for each of the model's units that is not a kind of token."""
        units = [name for name in priced if name not in LABELS or not unit_of(name).is_token]
        initial = _SAMPLE_TOKENS if "input_text" in priced or not priced else dict.fromkeys(units, 1)
        return cls(data, prefix="sample", initial=initial, in_use=[*units, *posted])

    def counter_field(self, counter: str) -> forms.Field:
        return quantity_field(counter)

    def spares(self) -> list[forms.BoundField]:
        return SampleForm(in_use=[*LABELS, NEW_TOOL]).counter_fields()

    def clean_options(self) -> dict[str, str]:
        if any(isinstance(value, list) for value in self.cleaned_data["options"].values()):
            raise forms.ValidationError(_("A call has one value for each option."))
        return self.cleaned_data["options"]


def sample_bill(model: PricedModel | None, definition: Definition, sample: SampleForm) -> list[Any]:
    given = sample.cleaned_data
    buyer = buyer_of(find_account(given["account"]) if given["account"] else None)
    usage = Usage({}, units=sample.counter_values(), options=normalise(given["options"]))
    at, line = given["at"] or db.now(), given["line"] and given["line"].name
    priced = WhatIfBook().price_draft(definition, model.pk if model else 0, usage, at, buyer, given["channel"], line)
    quote, deals = priced.quote, Deal.objects.in_bulk([priced.deal_id, priced.cost_deal_id])
    amounts = {_("due"): quote.due_micro, _("cost"): quote.cost_micro, _("margin"): quote.due_micro - quote.cost_micro}
    blocks = bill_blocks(
        definition,
        quote,
        priced.listing.usd_cny,
        Plan.objects.filter(pk=priced.plan_id or 0).first(),
        deal=deals.get(priced.deal_id),
        cost_deal=deals.get(priced.cost_deal_id),
        line=line,
    )
    return [Figures([Figure(label, yuan(micro)) for label, micro in amounts.items()]), *blocks]
