"""What applies to the whole site: its settings and exchange rates."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.admin import ActionPage, EditPage, Facts, ReadOnlyAdmin
from common.admin.blocks import columns_of
from common.admin.forms import DayField, FactorField
from common.admin.model_admin import ListPage
from pricing import services
from pricing.models import ExchangeRate, Site


class SiteForm(forms.Form):
    multiplier = FactorField(
        label=_("site multiplier"), help_text=_("For models and VIP plans that have no multiplier of their own.")
    )
    rebate_rate = FactorField(
        label=_("rebate rate"), most=1, help_text=_("The share of each charge that the inviter earns: 0.05 is 5%.")
    )
    signup_open = forms.BooleanField(label=_("anyone may sign up"), required=False)


class SitePage(ListPage):
    def blocks(self) -> Iterable[Any]:
        yield Facts(columns_of(Site, SiteForm.base_fields), Site.current())


class EditSite(EditPage):
    permission, of_row, form_class = "pricing.change_site", False, SiteForm

    def initial(self) -> dict[str, Any]:
        return vars(Site.current())

    def save(self, **changes: Any) -> None:
        services.update_site(self.actor, **changes)


@admin.register(Site)
class SiteAdmin(ReadOnlyAdmin):
    pages = [SitePage, EditSite]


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
