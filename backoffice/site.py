from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from accounts.models import Site
from accounts.site import update_site
from backoffice.base import EditPage, Facts, ReadOnlyAdmin
from backoffice.base.blocks import columns_of
from backoffice.base.model_admin import ListPage
from backoffice.prices.below_cost import AsksBelowCost
from common.forms import FactorField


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


class EditSite(AsksBelowCost, EditPage):
    permission, of_row, form_class = "accounts.change_site", False, SiteForm

    def initial(self) -> dict[str, Any]:
        return vars(Site.current())

    def save(self, **changes: Any) -> None:
        update_site(self.actor, **changes)


@admin.register(Site)
class SiteAdmin(ReadOnlyAdmin):
    pages = [SitePage, EditSite]
