"""Marking events as reviewed."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage
from common.forms import NoteField
from ledger import events
from ledger.models import Event

REVIEW = "ledger.change_event"


class ReviewForm(forms.Form):
    note = NoteField(label=_("review note"), required=False)


class Review(ActionPage):
    slug, title, icon = "review", _("Mark as reviewed"), "done"
    permission, of_row, form_class = REVIEW, True, ReviewForm

    @classmethod
    def suits(cls, event: Event) -> bool:
        return not event.reviewed_at

    def perform(self, form: ReviewForm) -> Any:
        if events.review(Event.objects.filter(pk=self.row.pk), form.cleaned_data["note"], self.actor):
            return _("Marked as reviewed.")
        return _("This was reviewed already, and that review stands.")
