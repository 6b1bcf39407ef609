from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from accounts import tokens
from accounts.models import Token
from backoffice.base import ActionPage, Column, ReadOnlyAdmin, badge
from backoffice.customers.keys import RevokeKey
from common.credentials import GATEWAY, METRICS, OPERATOR
from common.forms import IdField

STATE = Column(_("state"), lambda token: badge(_("Revoked")) if token.revoked_at else badge(_("Valid"), "good"))


class TokenForm(forms.Form):
    name = IdField(label=_("name"), help_text=_("The operations log names the token by this."))
    role = forms.ChoiceField(
        label=_("role"),
        choices=[(GATEWAY, _("Gateway")), (METRICS, _("Metrics")), (OPERATOR, _("Operator"))],
        initial=GATEWAY,
        widget=forms.RadioSelect,
        help_text=_(
            "A gateway token authorizes and settles calls. A metrics token only reads /metrics. "
            "An operator token can do anything in the API."
        ),
    )


class AddToken(ActionPage):
    slug, title, icon = "add", _("New token"), "add"
    permission, form_class = "accounts.add_token", TokenForm

    def perform(self, form: TokenForm) -> HttpResponse:
        return self.show_once(form.cleaned_data["name"], tokens.create_token(actor=self.actor, **form.cleaned_data))


class RevokeToken(RevokeKey):
    intro = _("The token stops for good. A gateway that still uses it can settle nothing until it has another.")
    permission = "accounts.change_token"

    def perform(self, form: forms.Form) -> Any:
        tokens.revoke_token(self.row, self.actor)
        return _("Revoked.")


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    intro = _("Tokens let your gateways and your own programs use the API.")
    pages = [AddToken, RevokeToken]
    columns = ["name", "hint", "role", STATE, "created_at", "revoked_at"]
