from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, ReadOnlyAdmin
from common.forms import DayField, FactorField
from pricing import services
from pricing.models import ExchangeRate


class RateForm(forms.Form):
    day = DayField(label=_("date"), initial=timezone.localdate, help_text=_("A rate that this day has is replaced."))
    usd_cny = FactorField(label=_("yuan for one US dollar"), unit=_("yuan"))


class SetRate(ActionPage):
    slug, title, icon = "add", _("Set a rate"), "add"
    permission, form_class = "pricing.add_exchangerate", RateForm

    def perform(self, form: RateForm) -> Any:
        services.set_exchange_rate(actor=self.actor, **form.cleaned_data)
        return _("Saved.")


@admin.register(ExchangeRate)
class ExchangeRateAdmin(ReadOnlyAdmin):
    intro = _("A price in dollars is converted at the newest rate dated on or before the call's day.")
    pages = [SetRate]
    columns = ["date", "usd_cny"]
