from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from backoffice.base import Column, Figure, Figures, FilterForm, Preview, ReadOnlyAdmin, link_to
from backoffice.base.pages import FilteredAction
from common.forms import IdField, NoteField
from ledger.templatetags.money import yuan
from upstreams import unfinished
from upstreams.models import UnfinishedCall

MOST_AT_ONCE = 2000


class UnfinishedFilter(FilterForm):
    request_id = IdField(label=_("request id"))
    call__account = IdField(label=_("account"))
    call__channel = IdField(label=_("channel"))


class _Review(FilteredAction):
    """It acts on the calls that the list's filter shows, and only on those that the operator was shown."""

    permission = "billing.change_parkedcall"
    filter_form = UnfinishedFilter

    def preview(self, form: Any) -> Preview:
        calls = list(self.matching(unfinished.awaiting_review()).order_by("request_id")[:MOST_AT_ONCE])
        figures = [Figure(_("Calls"), len(calls)), Figure(_("At their estimate"), yuan(unfinished.due_micro(calls), 6))]
        request_ids = [call.request_id for call in calls]
        return Preview([Figures(figures)], terms=request_ids, pinned=request_ids)


class ChargeUnfinished(_Review):
    slug, title, icon = "charge", _("Charge the estimate"), "play_arrow"
    intro = _("Each is charged for its estimated input, or for its picture or clip, and flagged as estimated.")

    def perform(self, form: Any) -> Any:
        return _("Calls charged: %d.") % unfinished.charge(self.shown, self.actor)


class ReasonForm(forms.Form):
    reason = NoteField(label=_("reason"))


class WriteOffUnfinished(_Review):
    slug, title, icon = "write_off", _("Write off"), "money_off"
    intro = _("Nothing is charged, and the operations log keeps each call.")
    form_class, is_dangerous = ReasonForm, True

    def perform(self, form: Any) -> Any:
        return _("Calls written off: %d.") % unfinished.write_off(self.shown, form.cleaned_data["reason"], self.actor)


@admin.register(UnfinishedCall)
class UnfinishedCallAdmin(ReadOnlyAdmin):
    intro = _(
        "The meter forwarded these calls and never learnt how they ended, as happens when the server is killed."
        " Compare them with the upstream's log, then charge them or write them off."
    )
    ordering = ["-expires_at", "-request_id"]
    filter_form = UnfinishedFilter
    pages = [ChargeUnfinished, WriteOffUnfinished]
    columns = [
        "request_id",
        Column(_("time"), lambda hold: parse_datetime(hold.call["occurred_at"])),
        Column(_("account"), lambda hold: link_to(Account, hold.call["account"])),
        Column(_("model"), lambda hold: hold.call["model"]),
        Column(_("channel"), lambda hold: hold.call["channel"]),
        Column(_("was held"), lambda hold: yuan(hold.personal_micro + hold.team_micro, 6), "number"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[UnfinishedCall]:
        return unfinished.awaiting_review()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("billing.view_parkedcall")
