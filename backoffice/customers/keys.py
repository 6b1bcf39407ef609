from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts import tokens
from accounts.models import Account, ApiKey, Period
from accounts.tightening import tighten_key
from backoffice.base import (
    ActionPage,
    Column,
    EditPage,
    Figure,
    Figures,
    FilterForm,
    ReadOnlyAdmin,
    Table,
    badge,
    link_to,
    url_of,
)
from backoffice.base.columns import account_column
from backoffice.customers.owners import cap_text
from common.forms import IdField, MomentField, NamesField
from ledger.forms import YuanField
from ledger.templatetags.money import yuan
from pricing.models import ServiceLine
from wallets.meters import Meters, key_meter

_STATES = {"live": (_("Valid"), "good"), "expired": (_("Expired"), "warn"), "revoked": (_("Revoked"), "")}

STATE = Column(_("state"), lambda key: badge(*_STATES[tokens.key_state(key)]))
SPENT = {Period.DAILY: _("Spent today"), Period.MONTHLY: _("Spent this month"), Period.LIFETIME: _("Spent in all")}
CAP = Column(_("spending cap"), lambda key: cap_text(key.cap_micro, key.get_cap_period_display()))


class KeyFilter(FilterForm):
    account = IdField(label=_("account"))


class KeyForm(forms.Form):
    name = IdField(label=_("name"))
    expires_at = MomentField(label=_("expires at"), required=False)
    cap_micro = YuanField(
        label=_("spending cap"),
        required=False,
        help_text=_("At its cap a key admits no new call. Calls already under way are still charged, and can pass it."),
    )
    cap_period = forms.ChoiceField(
        label=_("cap period"), choices=Period.choices, initial=Period.MONTHLY, widget=forms.RadioSelect
    )
    models = NamesField(label=_("models"), required=False, help_text=_("Blank: any model. A name may end in *."))
    addresses = NamesField(
        label=_("IP addresses"), required=False, help_text=_("Blank: any address. A range is like 203.0.113.0/24.")
    )
    line = forms.ModelChoiceField(
        ServiceLine.objects.all(),
        label=pgettext_lazy("service", "line"),
        required=False,
        empty_label=pgettext_lazy("line", "None"),
    )
    may_buy_plans = forms.BooleanField(
        label=_("may buy plans"),
        required=False,
        initial=True,
        help_text=_("With the account's cash, through the API. A key with a cap never may."),
    )


class AddKey(ActionPage):
    slug, title, icon = "key", _("New API key"), "key"
    permission, of_row, form_class = "accounts.add_apikey", True, KeyForm

    def perform(self, form: KeyForm) -> HttpResponse:
        key, secret = tokens.create_key(self.row, self.actor, **form.cleaned_data)
        return self.show_once(key.name, secret)


def keys_of(request: HttpRequest, account: Account) -> list[Table]:
    if not request.user.has_perm("accounts.view_apikey"):
        return []
    columns: list[Any] = [Column(_("name"), lambda key: link_to(ApiKey, key.pk, str(key))), STATE, CAP, "expires_at"]
    return Table.first_of(columns, account.keys.order_by("-id"), _("API keys"), url_of(ApiKey, account=account.pk))


class EditKey(EditPage):
    permission, form_class = "accounts.change_apikey", KeyForm

    def save(self, **changes: Any) -> None:
        update = tokens.update_key if AddKey.allows(self.request) else tighten_key
        update(self.row, self.actor, **changes)


class RevokeKey(ActionPage):
    slug, title, icon = "revoke", _("Revoke"), "key_off"
    intro = _("The key stops for good. Its calls in flight still settle.")
    permission, of_row, is_dangerous = "accounts.change_apikey", True, True

    @classmethod
    def suits(cls, key: ApiKey) -> bool:
        return not key.revoked_at

    def perform(self, form: forms.Form) -> Any:
        tokens.revoke_key(self.row, self.actor)
        return _("Revoked.")


@admin.register(ApiKey)
class ApiKeyAdmin(ReadOnlyAdmin):
    intro = _("A new key is made on its account's page, or by the customer in the console.")
    filter_form = KeyFilter
    pages = [EditKey, RevokeKey]
    columns = ["name", "hint", account_column(), STATE, CAP, "expires_at", "last_used_at"]
    facts = [
        Column(_("id"), lambda key: str(key.pk)),
        *columns,
        Column(_("models"), lambda key: ", ".join(key.models) or _("Any"), "wrap"),
        Column(_("IP addresses"), lambda key: ", ".join(key.addresses) or _("Any"), "wrap"),
        "line",
        "may_buy_plans",
        "created_at",
        "revoked_at",
    ]

    def row_blocks(self, request: HttpRequest, key: ApiKey) -> Iterator[Any]:
        meters = Meters.load([key_meter(key.pk)])
        yield Figures([Figure(label, yuan(meters.spent(key_meter(key.pk), period))) for period, label in SPENT.items()])
        yield from super().row_blocks(request, key)
