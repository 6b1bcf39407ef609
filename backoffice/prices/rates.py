from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backoffice.base import Preview, ReadOnlyAdmin
from backoffice.prices.below_cost import AsksBelowCost
from common.forms import DayField, FactorField
from ledger.money import plain
from pricing import services
from pricing.models import ExchangeRate


class RateForm(forms.Form):
    day = DayField(label=_("date"), initial=timezone.localdate, help_text=_("A rate that this day has is replaced."))
    usd_cny = FactorField(label=_("yuan for one US dollar"), unit=_("yuan"))


class SetRate(AsksBelowCost):
    slug, title, icon = "add", _("Set a rate"), "add"
    permission, form_class = "pricing.add_exchangerate", RateForm

    def preview(self, form: RateForm) -> Preview | None:
        warnings = services.doubts_about_rate(**form.cleaned_data) + self.losses(form)
        return Preview(warnings=warnings) if warnings else None

    def perform(self, form: RateForm) -> Any:
        services.set_exchange_rate(actor=self.actor, **form.cleaned_data)
        return _("Saved.")


class DeleteRate(AsksBelowCost):
    slug, title, icon = "delete", _("Delete"), "delete"
    permission, of_row, is_dangerous = "pricing.add_exchangerate", True, True  # who may replace a rate may remove it

    def preview(self, form: forms.Form) -> Preview:
        earlier = ExchangeRate.objects.filter(date__lt=self.row.date).order_by("date").last()
        warning: Any
        if earlier is None:
            warning = _("No earlier rate is set, so models in dollars cannot be billed on this rate's days.")
        else:
            numbers = {"rate": plain(earlier.usd_cny), "day": earlier.date.isoformat()}
            warning = _("Its days will take %(rate)s, the rate of %(day)s. Settled calls keep their bills.") % numbers
        return Preview(warnings=[warning, *self.losses(form)])

    def perform(self, form: forms.Form) -> Any:
        services.delete_exchange_rate(self.row, self.actor)
        self.row = None
        return _("The rate is deleted.")


@admin.register(ExchangeRate)
class ExchangeRateAdmin(ReadOnlyAdmin):
    intro = _("A price in dollars is converted at the newest rate dated on or before the call's day.")
    pages = [SetRate, DeleteRate]
    columns = ["date", "usd_cny"]
