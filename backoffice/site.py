from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from accounts import logo
from accounts.models import MAX_GIFT_DAYS, Site
from accounts.site import update_site
from backoffice.base import ActionPage, Column, EditPage, Facts, ReadOnlyAdmin
from backoffice.base.blocks import columns_of
from backoffice.base.model_admin import ListPage
from backoffice.prices.below_cost import AsksBelowCost
from backoffice.sales.bonuses import EditBonuses, bonus_tables
from common.forms import CountField, FactorField
from common.models import MAX_LIVE_HOLDS
from ledger.forms import YuanField
from ledger.templatetags.money import yuan


class SiteForm(forms.Form):
    multiplier = FactorField(
        label=_("site multiplier"), help_text=_("For models and VIP plans that have no multiplier of their own.")
    )
    rebate_rate = FactorField(
        label=_("rebate rate"), most=1, help_text=_("The share of each charge that the inviter earns: 0.05 is 5%.")
    )
    max_live_holds = CountField(
        label=_("calls at once"),
        required=False,
        min_value=1,
        max_value=MAX_LIVE_HOLDS,
        help_text=_("For each account, unless its VIP plan has its own. Blank: 5,000 through the meter."),
    )
    signup_open = forms.BooleanField(label=_("anyone may sign up"), required=False)
    signup_gift_micro = YuanField(
        label=_("sign-up gift"),
        min_value=0,
        help_text=_("Credit for each new customer who confirms an email address, once for each address. 0 gives none."),
    )
    signup_gift_days = CountField(
        label=_("days that the gift lasts"),
        min_value=1,
        max_value=MAX_GIFT_DAYS,
        required=False,
        help_text=_("Leave it blank for a gift that never lapses."),
    )


def _field_of(name: str, **options: Any) -> Any:
    stored: Any = Site._meta.get_field(name)
    return stored.formfield(validators=stored._validators, **options)


class IdentityForm(forms.Form):
    name = _field_of("name", help_text=_("It heads the console and signs each email."))
    contact = _field_of("contact", help_text=_("How customers reach you, such as an email address or a WeChat id."))
    notice = _field_of(
        "notice", widget=forms.Textarea({"rows": 3}), help_text=_("Plain text, shown at the top of each console page.")
    )
    terms_url = _field_of("terms_url", help_text=_("Those who sign up are told that they accept these terms."))


class LogoForm(forms.Form):
    logo = forms.FileField(
        label=_("logo"), help_text=_("A PNG, JPEG, WebP or GIF picture. It is shown 28 pixels high.")
    )


class SitePage(ListPage):
    def blocks(self) -> Iterable[Any]:
        gift = Column(_("sign-up gift"), lambda site: yuan(site.signup_gift_micro))
        names = [*IdentityForm.base_fields, *SiteForm.base_fields]
        columns = [gift if name == "signup_gift_micro" else name for name in names]
        yield Facts(columns_of(Site, [*columns, Column(_("logo"), lambda site: _logo())]), Site.current())
        yield from bonus_tables(Site.current())


def _logo() -> str | None:
    version = logo.logo_version()
    return version and format_html(
        '<img src="{}" alt="" style="height: 28px">', reverse("console:logo", args=[version])
    )


class EditSite(AsksBelowCost, EditPage):
    permission, of_row, form_class = "accounts.change_site", False, SiteForm

    def initial(self) -> dict[str, Any]:
        return vars(Site.current())

    def save(self, **changes: Any) -> None:
        update_site(self.actor, **changes)


class EditIdentity(EditSite):
    slug, title, icon, form_class = "identity", _("Name and contact"), "badge", IdentityForm  # type: ignore[assignment]

    def preview(self, form: Any) -> None:
        """No price depends on these."""


class SetLogo(ActionPage):
    slug, title, icon = "logo", _("Upload a logo"), "image"
    permission, form_class = "accounts.change_site", LogoForm

    def perform(self, form: LogoForm) -> Any:
        logo.set_logo(form.cleaned_data["logo"].read(), self.actor)
        return _("Saved.")


class RemoveLogo(ActionPage):
    slug, title, icon = "remove-logo", _("Remove the logo"), "hide_image"
    permission = "accounts.change_site"

    def perform(self, form: forms.Form) -> Any:
        logo.remove_logo(self.actor)
        return _("Saved.")


@admin.register(Site)
class SiteAdmin(ReadOnlyAdmin):
    pages = [SitePage, EditSite, EditIdentity, EditBonuses, SetLogo, RemoveLogo]
