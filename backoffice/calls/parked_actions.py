"""What can be done with the parked calls that a list's filters match."""

from datetime import datetime
from operator import itemgetter
from typing import Any

from django import forms
from django.db.models import Count, Max, Q, QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Figure, Figures, FilteredAction, PeriodFilter, Preview, Table
from backoffice.base.blocks import ROWS_A_PAGE
from billing import parked
from billing.models import ParkedCall
from common.errors import Invalid
from common.forms import IdField, NoteField
from ledger.templatetags.money import yuan


class ParkedFilter(PeriodFilter):
    time_field = "occurred_at"
    lookups = {"written_off": lambda ticked: Q(written_off_at__isnull=False)}

    request_id = IdField(label=_("request id"))
    account = IdField(label=_("account"))
    model = IdField(label=_("model"))
    written_off = forms.BooleanField(label=_("written off"))

    def narrow(self, rows: QuerySet[ParkedCall]) -> QuerySet[ParkedCall]:
        rows = super().narrow(rows)
        return rows if self.cleaned_data.get("written_off") else rows.filter(written_off_at=None)


class _ParkedAction(FilteredAction):
    permission, filter_form = "billing.change_parkedcall", ParkedFilter

    def rows(self) -> QuerySet[ParkedCall]:
        """Calls that are parked after the preview are left for the next look."""
        matching = self.matching(parked.waiting())
        return matching.filter(occurred_at__lte=datetime.fromisoformat(self.shown)) if self.shown else matching

    def preview(self, form: forms.Form) -> Preview:
        newest = self.rows().aggregate(at=Max("occurred_at"))["at"]
        if not newest:
            raise Invalid(gettext("No parked call matches."))
        self.shown = newest.isoformat()
        by_model = list(self.rows().values_list("model").annotate(calls=Count("*")).order_by("-calls", "model"))
        columns = [Column(_("model"), itemgetter(0)), Column(_("calls"), itemgetter(1), "number")]
        figures = self.figures(form)
        blocks = [Figures(figures), Table(columns, by_model[:ROWS_A_PAGE], is_short=True)]
        return Preview(blocks, terms=(by_model, [figure.value for figure in figures]), pinned=self.shown)

    def figures(self, form: forms.Form) -> list[Figure]:
        raise NotImplementedError


class SettleParked(_ParkedAction):
    slug, title, icon = "settle", _("Settle parked calls"), "play_arrow"
    intro = _(
        "Each call that has a price now is charged as of its own time. A gateway's resend never charges it again."
    )

    def figures(self, form: forms.Form) -> list[Figure]:
        expected = parked.forecast(self.rows(), self.as_model(form))
        return [
            Figure(_("calls to charge"), f"{expected.priced:,}"),
            Figure(_("due"), yuan(expected.due_micro)),
            Figure(_("still without a price"), f"{expected.unpriced:,}"),
        ]

    def perform(self, form: forms.Form) -> Any:
        outcome = parked.settle_parked(self.rows(), self.actor, self.as_model(form))
        return _("Settled: %(settled)d. Still parked: %(still_parked)d.") % outcome._asdict()

    def as_model(self, form: forms.Form) -> str | None:
        return None


class OtherModelForm(forms.Form):
    as_model = IdField(label=_("charge as"), help_text=_("The name of a model that has a price."))


class ChargeAsAnother(SettleParked):
    slug, title, icon, form_class = "remodel", _("Charge as another model"), "swap_horiz", OtherModelForm
    intro = _("For calls that were sent under a wrong name. To price later calls too, add that name as an alias.")

    def as_model(self, form: forms.Form) -> str | None:
        return form.cleaned_data["as_model"]


class WriteOffForm(forms.Form):
    reason = NoteField(label=_("reason"))


class WriteOff(_ParkedAction):
    slug, title, icon, form_class = "write_off", _("Write off"), "money_off", WriteOffForm
    intro = _("These calls will never be charged, even if a gateway sends them again. This cannot be undone.")
    is_dangerous = True

    def figures(self, form: forms.Form) -> list[Figure]:
        return [Figure(_("calls to write off"), f"{self.rows().count():,}")]

    def perform(self, form: forms.Form) -> Any:
        return _("Written off: %d.") % parked.write_off(self.rows(), form.cleaned_data["reason"], self.actor)
