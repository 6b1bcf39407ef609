from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, EditPage, ReadOnlyAdmin, Table, badge, link_to, url_of
from backoffice.base.blocks import columns_of
from backoffice.notices.outgoing import DETAILS, PROGRESS, OutgoingFilter, Resend, ResendAll
from notices import deliveries, webhooks
from notices.models import EVENT_TYPES, MAX_URL_LENGTH, Delivery, Webhook

LATEST_DELIVERIES = 10
_CONTENTS: list[str | Column] = ["type", Column(_("events"), lambda delivery: len(delivery.event_ids), "number")]


class WebhookForm(forms.Form):
    url = forms.CharField(label=_("address"), max_length=MAX_URL_LENGTH)
    types = forms.MultipleChoiceField(
        label=_("events"), choices=EVENT_TYPES.items(), initial=list(EVENT_TYPES), widget=forms.CheckboxSelectMultiple
    )
    paused = forms.BooleanField(label=_("paused"), required=False, help_text=_("Events wait until it is resumed."))


class _ShowsSecret(ActionPage):
    def show_secret(self) -> HttpResponse:
        return self.render("admin/notices/secret.html", secret=self.row.secret)


class NewWebhook(_ShowsSecret):
    slug = "add"
    title = _("Add a webhook")
    icon = "add"
    permission = "notices.add_webhook"
    form_class = WebhookForm

    def perform(self, form: Any) -> HttpResponse:
        self.row = webhooks.create_webhook(self.actor, **form.cleaned_data)
        return self.show_secret()


class EditWebhook(EditPage):
    permission = "notices.change_webhook"
    form_class = WebhookForm

    def save(self, **changes: Any) -> None:
        webhooks.update_webhook(self.row, self.actor, **changes)


class SendTest(ActionPage):
    slug = "test"
    title = _("Send a test")
    intro = _("The webhook gets a signed request of the type webhook.test, with no events.")
    icon = "send"
    permission = "notices.change_webhook"
    of_row = True

    def perform(self, form: Any) -> str:
        webhooks.send_test(self.row)
        return str(_("It will be sent within seconds."))


class ReplaceSecret(_ShowsSecret):
    slug = "secret"
    title = _("Replace the secret")
    intro = _("From now on requests are signed with the new one. Those that the receiver refuses are tried again.")
    icon = "key"
    permission = "notices.change_webhook"
    of_row = True

    def perform(self, form: Any) -> HttpResponse:
        webhooks.replace_secret(self.row, self.actor)
        return self.show_secret()


class DeleteWebhook(ActionPage):
    slug = "delete"
    title = _("Delete")
    intro = _("Its deliveries go with it, also those not yet sent.")
    icon = "delete"
    permission = "notices.delete_webhook"
    of_row = is_dangerous = True

    def perform(self, form: Any) -> HttpResponse:
        webhooks.delete_webhook(self.row, self.actor)
        messages.success(self.request, _("The webhook is deleted."))
        return redirect(url_of(Webhook))


@admin.register(Webhook)
class WebhookAdmin(ReadOnlyAdmin):
    intro = _("The events that you choose are posted to these addresses, signed and with retries.")
    columns = [
        Column(_("address"), lambda webhook: webhook.url, "wrap"),
        Column(_("events"), lambda webhook: " · ".join(str(EVENT_TYPES[type]) for type in webhook.types)),
        Column(_("state"), lambda webhook: badge(_("Paused"), "warn") if webhook.paused else badge(_("On"), "good")),
        "created_at",
    ]
    pages = [NewWebhook, EditWebhook, SendTest, ReplaceSecret, DeleteWebhook]

    def row_blocks(self, request: HttpRequest, row: Webhook) -> Iterator[Any]:
        yield from super().row_blocks(request, row)
        time = Column(_("created at"), lambda delivery: link_to(Delivery, delivery.pk, delivery.created_at))
        latest = row.deliveries.order_by("-pk")[:LATEST_DELIVERIES]
        columns = columns_of(Delivery, [time, *_CONTENTS, *PROGRESS])
        yield Table(columns, latest, _("Latest deliveries"), more_url=url_of(Delivery, webhook=row.pk))


class DeliveryFilter(OutgoingFilter):
    webhook = forms.ModelChoiceField(Webhook.objects.order_by("pk"), label=_("webhook"), empty_label=_("Any"))
    type = forms.ChoiceField(label=_("type"), choices=[("", _("Any")), *EVENT_TYPES.items()])


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    columns = ["created_at", "webhook", *_CONTENTS, *PROGRESS]
    facts = [*columns, *DETAILS]
    filter_form = DeliveryFilter
    pages = [Resend, ResendAll]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return super().get_queryset(request).select_related("webhook")

    def row_blocks(self, request: HttpRequest, row: Delivery) -> Iterator[Any]:
        yield from super().row_blocks(request, row)
        body = format_html("<code>{}</code>", deliveries.body(row).decode())
        yield Table([Column(_("Request body"), lambda text: text, "wrap")], [body])
