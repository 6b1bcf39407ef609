"""What the lists of emails and of webhook deliveries share."""

from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, PeriodFilter, badge
from notices import outbox
from notices.models import TEST, Delivery, Email, Outgoing, State


def _state(message: Outgoing) -> str:
    if message.state == State.PENDING and message.error:
        return badge(_("Retrying"), "warn")
    return badge(State(message.state).label, {"sent": "good", "failed": "bad"}.get(message.state, ""))


PROGRESS: list[str | Column] = [Column(_("state"), _state), "attempts", "next_attempt_at", "error"]
DETAILS = ["last_attempt_at", "message_id"]


class OutgoingFilter(PeriodFilter):
    state = forms.ChoiceField(label=_("state"), choices=[("", _("Any")), *State.choices])


def _when_sent(message: Outgoing) -> Any:
    if isinstance(message, Delivery) and message.webhook.paused and message.type != TEST:
        return _("It will be sent once its webhook is resumed.")
    if isinstance(message, Email) and not settings.EMAIL_IS_SET_UP:
        return _("It will be sent once email is set up.")
    return _("It will be sent within seconds.")


class Resend(ActionPage):
    slug = "resend"
    title = _("Send again")
    icon = "replay"
    of_row = True

    def perform(self, form: Any) -> str:
        outbox.send_again(self.model_admin.model.objects.filter(pk=self.row.pk))
        return str(_when_sent(self.row))


class ResendAll(ActionPage):
    slug = "resend_all"
    title = _("Retry all unsent")
    intro = _("All that is waiting for a retry, or was given up, is sent now.")
    icon = "replay"

    def perform(self, form: Any) -> str:
        return _("Queued again: %d.") % outbox.send_again(self.model_admin.model.objects.exclude(state=State.SENT))
