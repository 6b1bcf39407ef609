"""Overdraws as a work queue."""

from collections.abc import Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import (
    Column,
    Figure,
    Figures,
    FilteredAction,
    Page,
    PeriodFilter,
    Preview,
    Table,
    badge,
    count_up_to,
    joined,
    link_to,
    url_of,
)
from backoffice.base.blocks import with_query
from backoffice.base.columns import (
    MAX_ROWS_TOTALLED,
    TOO_MANY_TO_TOTAL,
    account_column,
    call_column,
    team_column,
    yuan_column,
)
from backoffice.base.pages import not_permitted
from backoffice.log.review import REVIEW, ReviewForm
from billing.exports import events_csv
from common.errors import Invalid
from common.forms import IdField
from ledger import events
from ledger.models import OVERDRAW, Event
from ledger.templatetags.money import yuan

GROUPS_SHOWN = 31
_GROUPS = {
    "account": account_column("account"),
    "team": team_column("team"),
    "model": Column(_("model"), lambda row: row.model),
    "date": Column(_("day"), lambda row: row.date),
}
_STATES = {"open": Q(reviewed_at=None), "reviewed": Q(reviewed_at__isnull=False), "all": Q()}


def overdraws() -> QuerySet[Event]:
    return Event.objects.filter(type=OVERDRAW).order_by("-id")


class OverdrawFilter(PeriodFilter):
    time_field = "occurred_at"
    lookups = {"state": _STATES.__getitem__, "group_by": lambda name: Q()}

    state = forms.ChoiceField(
        label=_("state"), choices=[("open", _("To review")), ("reviewed", _("Reviewed")), ("all", _("All"))]
    )
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    model = IdField(label=_("model"))
    group_by = forms.ChoiceField(
        label=_("totals by"), choices=[(name, capfirst(column.label)) for name, column in _GROUPS.items()]
    )

    def clean_state(self) -> str:
        return self.cleaned_data["state"] or "open"


class SelectionForm(ReviewForm):
    use_required_attribute = False

    ids = forms.ModelMultipleChoiceField(
        overdraws(), widget=forms.MultipleHiddenInput, error_messages={"required": _("Select the overdraws to review.")}
    )


def _reviewed(count: int) -> str:
    return ngettext("%d overdraw is reviewed.", "%d overdraws are reviewed.", count) % count


def _review(event: Event) -> Any:
    if not event.reviewed_at:
        return badge(_("To review"), "warn")
    return joined([badge(event.reviewed_by, "good"), event.review_note])


class Overdraws(Page):
    slug, title, is_button = "overdraws", _("Overdraws"), False
    intro = _("Calls that were served for more than their wallets held. An overdraw is a loss: no top-up repays it.")
    filter_form, has_export = OverdrawFilter, True

    @cached_property
    def selection(self) -> SelectionForm:
        return SelectionForm(self.request.POST if self.request.method == "POST" else None)

    def checkbox(self, event: Event) -> Any:
        box = '<input type="checkbox" name="ids" value="{}" form="review" aria-label="{}"{}>'
        checked = " checked" if str(event.pk) in self.request.POST.getlist("ids") else ""
        return None if event.reviewed_at else format_html(box, event.pk, event.request_id, checked)

    def rows(self) -> QuerySet[Event]:
        return self.filters.narrow(overdraws())

    def trail(self) -> list[tuple[str, Any]]:
        return []

    def export(self) -> HttpResponseBase:
        return events_csv(self.rows())

    def blocks(self) -> Iterator[Any]:
        yield from self.totals()
        columns = [
            Column(_("time"), lambda event: link_to(Event, event.pk, event.occurred_at)),
            call_column(),
            account_column("account"),
            team_column("team"),
            Column(_("model"), lambda event: event.model),
            yuan_column(_("due"), "due_micro"),
            yuan_column(_("overdraw"), "amount_micro"),
            Column(_("review"), _review),
        ]
        table = Table.paged(self.request, columns, self.rows())
        listed = list(table.rows)
        if self.request.user.has_perm(REVIEW) and not all(event.reviewed_at for event in listed):
            check_all = format_html('<input type="checkbox" data-check-all aria-label="{}">', _("Select all"))
            table.columns = [Column(check_all, self.checkbox), *columns]
            all_url = with_query(url_of(Event, page=ReviewAll.slug), self.request)
            yield {"template_name": "admin/billing/review.html", "form": self.selection, "all_url": all_url}
        yield table

    def totals(self) -> Iterator[Any]:
        rows, group = self.rows(), self.filters.cleaned_data["group_by"] or "account"
        if count_up_to(rows, MAX_ROWS_TOTALLED + 1) > MAX_ROWS_TOTALLED:
            yield Figures([Figure(_("total"), "—", TOO_MANY_TO_TOTAL)])
            return
        sums = [SimpleNamespace(**row) for row in events.totals(rows, [group])]
        count, micro = sum(row.events for row in sums), sum(row.total_micro for row in sums)
        yield Figures([Figure(_("total"), yuan(micro)), Figure(_("calls"), f"{count:,}")])
        if sums:
            sums.sort(key=lambda row: row.date if group == "date" else row.total_micro, reverse=True)
            calls = Column(_("calls"), lambda row: row.events, "number")
            note = _("The first %d are shown. The export has every overdraw.") % GROUPS_SHOWN
            columns = [_GROUPS[group], calls, yuan_column(_("overdraw"), "total_micro")]
            yield Table(columns, sums[:GROUPS_SHOWN], note=note if sums[GROUPS_SHOWN:] else "", is_short=True)

    def post(self, request: HttpRequest) -> HttpResponseBase:
        if not request.user.has_perm(REVIEW):
            raise not_permitted()
        if not self.selection.is_valid():
            return self.get(request)
        given = self.selection.cleaned_data
        messages.success(request, _reviewed(events.review(given["ids"], given["note"], self.actor)))
        return redirect(request.get_full_path())


class ReviewAll(FilteredAction):
    slug, title, is_button = "review_all", _("Review all that match"), False
    intro = _("A review cannot be undone.")
    permission, form_class, filter_form = REVIEW, ReviewForm, OverdrawFilter

    def rows(self) -> QuerySet[Event]:
        return self.matching(overdraws()).filter(reviewed_at=None)

    @property
    def parent_url(self) -> str:
        return with_query(url_of(Event, page=Overdraws.slug), self.request)

    def preview(self, form: ReviewForm) -> Preview:
        sums = self.rows().aggregate(calls=Count("*"), micro=Sum("amount_micro"), newest=Max("pk"))
        if not sums["calls"]:
            raise Invalid(gettext("No overdraw that matches is waiting for review."))
        figures = [Figure(_("calls"), f"{sums['calls']:,}"), Figure(_("total"), yuan(sums["micro"]))]
        return Preview([Figures(figures)], pinned=sums["newest"])  # later overdraws are left for the next look

    def perform(self, form: ReviewForm) -> str:
        return _reviewed(events.review(self.rows().filter(pk__lte=self.shown), form.cleaned_data["note"], self.actor))
