from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from accounts.owners import find_owner
from backoffice.base import ActionPage, Column, FilterForm, ReadOnlyAdmin, link_to, url_of
from backoffice.base.columns import yuan_column
from backoffice.notices.outgoing import DETAILS, PROGRESS, OutgoingFilter, Resend, ResendAll
from common.forms import IdField
from ledger.forms import YuanField
from notices import alerts
from notices.models import Alert, Email, recipient_for


class ThresholdForm(forms.Form):
    threshold_micro = YuanField(label=_("threshold"), required=False, help_text=_("Blank turns the alert off."))
    language = forms.ChoiceField(label=_("language of the email"), choices=settings.LANGUAGES, initial=get_language)


class NewAlertForm(ThresholdForm):
    field_order = ["account", "team"]
    account = IdField(label=_("account"), required=False)
    team = IdField(label=_("team"), required=False, help_text=_("Name either an account or a team."))
    threshold_micro = YuanField(label=_("threshold"))


class NewAlert(ActionPage):
    slug = "add"
    title = _("Set an alert")
    icon = "add"
    permission = "notices.add_alert"
    form_class = NewAlertForm

    def perform(self, form: Any) -> str:
        given = form.cleaned_data
        owner = find_owner(given["account"], given["team"])
        alerts.set_alert(owner, given["threshold_micro"], self.actor, given["language"])
        return str(_("Saved."))


class EditAlert(ActionPage):
    slug = "edit"
    title = _("Edit")
    submit = _("Save")
    icon = "edit"
    permission = "notices.change_alert"
    of_row = True
    form_class = ThresholdForm

    @property
    def parent_url(self) -> str:
        return url_of(Alert)  # the alert's own page is gone if it was turned off

    def initial(self) -> dict[str, Any]:
        return vars(self.row)

    def perform(self, form: Any) -> str:
        alerts.set_alert(self.row.owner, actor=self.actor, **form.cleaned_data)
        return str(_("Saved."))


class AlertFilter(FilterForm):
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    lookups = {"account": "wallet__account", "team": "wallet__team"}


@admin.register(Alert)
class AlertAdmin(ReadOnlyAdmin):
    intro = _("Each time a wallet falls below its threshold, its owner is emailed and the webhooks are told.")
    columns = [
        yuan_column(_("threshold"), "threshold_micro"),
        yuan_column(_("balance"), "wallet.balance_micro"),
        Column(_("account"), lambda alert: link_to("accounts.account", getattr(alert.wallet, "account", None))),
        Column(_("team"), lambda alert: link_to("accounts.team", getattr(alert.wallet, "team", None))),
        Column(
            _("recipient"),
            lambda alert: recipient_for(alert.owner) if settings.EMAIL_IS_SET_UP else _("Email is not set up"),
        ),
        "language",
    ]
    filter_form = AlertFilter
    pages = [NewAlert, EditAlert]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Alert]:
        return alerts.alerts()


EMAIL_ACCOUNT = Column(
    _("account"), lambda email: link_to("accounts.account", email.event.account if email.event else email.account_id)
)
EMAIL_TEAM = Column(_("team"), lambda email: link_to("accounts.team", email.event and email.event.team))


@admin.register(Email)
class EmailAdmin(ReadOnlyAdmin):
    columns = ["created_at", "purpose", EMAIL_ACCOUNT, EMAIL_TEAM, "recipient", *PROGRESS]
    facts = [*columns, "language", *DETAILS]
    filter_form = OutgoingFilter
    pages = [Resend, ResendAll]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Email]:
        return super().get_queryset(request).select_related("event")
