"""What can be done with the parked calls that a list's filters match."""

from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Max, QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import Figure, Figures, FilteredAction, PeriodFilter, Preview
from billing import parked
from billing.models import ParkedCall
from common.errors import Invalid
from common.forms import IdField
from ledger.templatetags.money import yuan


class ParkedFilter(PeriodFilter):
    time_field = "occurred_at"

    request_id = IdField(label=_("request id"))
    account = IdField(label=_("account"))
    model = IdField(label=_("model"))


class _ParkedAction(FilteredAction):
    permission, filter_form = "billing.change_parkedcall", ParkedFilter

    def rows(self) -> QuerySet[ParkedCall]:
        """Calls that are parked after the preview are left for the next look."""
        matching = self.matching(ParkedCall.objects.all())
        return matching.filter(occurred_at__lte=datetime.fromisoformat(self.shown)) if self.shown else matching

    def newest(self) -> str:
        if newest := self.rows().aggregate(at=Max("occurred_at"))["at"]:
            return newest.isoformat()
        raise Invalid(gettext("No parked call matches."))


class SettleParked(_ParkedAction):
    slug, title, icon = "settle", _("Settle parked calls"), "play_arrow"
    intro = _(
        "Each call that has a price now is charged as of its own time. A gateway's resend never charges it again."
    )

    def preview(self, form: forms.Form) -> Preview:
        self.shown = self.newest()
        expected = parked.forecast(self.rows())
        figures = [
            Figure(_("calls to charge"), f"{expected.priced:,}"),
            Figure(_("due"), yuan(expected.due_micro)),
            Figure(_("still without a price"), f"{expected.unpriced:,}"),
        ]
        return Preview([Figures(figures)], terms=expected, pinned=self.shown)

    def perform(self, form: forms.Form) -> Any:
        outcome = parked.settle_parked(self.rows(), self.actor)
        return _("Settled: %(settled)d. Still parked: %(still_parked)d.") % outcome._asdict()
