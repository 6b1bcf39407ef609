"""Ordering a correction, after a preview by customer, and following it."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Min, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import (
    ActionPage,
    Column,
    Facts,
    Figure,
    Figures,
    PeriodFilter,
    Preview,
    ReadOnlyAdmin,
    Table,
    badge,
    link,
    link_to,
    url_of,
)
from backoffice.base.columns import account_column, call_column, yuan_column
from backoffice.base.confirming import new_reference
from backoffice.base.model_admin import RowPage
from backoffice.calls.refunds import RETURNED
from billing import corrections
from billing.models import Amendment, AmendmentKind, Correction, SiteTotal
from common import db
from common.days import start_of
from common.forms import IdField, MomentField, NoteField
from ledger.templatetags.money import yuan
from pricing.models import PricedModel
from pricing.pricebook import REVISION
from pricing.services import version_at

CUSTOMERS_SHOWN = 200
SECONDS_TO_PREVIEW = 45  # a proxy in front of the site commonly waits for 60
SECONDS_BEFORE_PROGRESS = 2
SECONDS_TO_REFRESH = 3
PRICE_CHANGE_IS_RECENT = timedelta(days=30)

MODEL = Column(_("model"), lambda correction: correction.model and link_to(PricedModel, correction.model.name))
COLLECTED = yuan_column(_("collected"), "collected_micro")
COST_CHANGE = yuan_column(_("change in cost"), "cost_change_micro")


def correction_url(model: PricedModel, start: datetime, end: datetime, **others: Any) -> str:
    """The form, filled in. It shows whole seconds, so the period is widened to those."""
    period = {"start": start, "end": end + timedelta(seconds=1)}
    typed = {name: f"{timezone.localtime(moment):%Y-%m-%dT%H:%M:%S}" for name, moment in period.items()}
    return url_of(Correction, page=AddCorrection.slug, model=model.name, **typed, **others)


def offer_to_correct(request: HttpRequest, model: PricedModel) -> Iterator[Facts]:
    """On a model's page, for a while after its prices have changed."""
    now = timezone.now()
    present = version_at(model, now)
    earlier = [version for version in model.versions.all() if version.effective_from < present.effective_from]
    if earlier and now - present.effective_from < PRICE_CHANGE_IS_RECENT and AddCorrection.allows(request):
        start = max(version.effective_from for version in earlier)
        if len(earlier) == 1:  # a first price is also that of the calls which waited for it
            first_day = SiteTotal.objects.filter(model=model).aggregate(day=Min("date"))["day"]
            start = min(start, start_of(first_day)) if first_day else start
        url = correction_url(model, start, present.effective_from)
        yield Facts.of({_("Was the previous price a mistake?"): link(url, _("Correct the calls that it priced"))})


class CorrectionForm(forms.Form):
    start = MomentField(label=_("starts at"))
    end = MomentField(label=_("ends at"))
    model = IdField(
        label=_("model"),
        required=False,
        help_text=_("A model that is named takes its present prices. Otherwise only deals and exchange rates change."),
    )
    channel = IdField(label=_("channel"), required=False)
    account = IdField(label=_("account"), required=False)
    collect = forms.BooleanField(
        label=_("Collect higher bills"),
        required=False,
        help_text=_("Without this, bills can only fall. What a wallet cannot pay of a rise is overdraw."),
    )
    reason = NoteField(label=_("reason"), help_text=_("Customers whose bills change see this."))
    reference = IdField(initial=new_reference, widget=forms.HiddenInput)


class AddCorrection(ActionPage):
    slug, title, icon, submit = "add", _("New correction"), "add", _("Preview")
    intro = _("The period's calls are priced again. Put the price, deal or exchange rate right first.")
    permission, form_class = "billing.add_correction", CorrectionForm

    def initial(self) -> dict[str, Any]:
        today = {"start": start_of(timezone.localdate()), "end": timezone.now() + timedelta(seconds=1)}
        asked = self.request.GET
        return today | {name: asked[name] for name in ("start", "end", "model", "collect") if name in asked}

    def preview(self, form: CorrectionForm) -> Preview:
        draft = corrections.draft(actor=self.actor, **form.cleaned_data)
        _now, (revisions,) = db.read_together(REVISION)
        prices = repr(revisions)
        if self.shown and self.shown["prices"] == prices:  # pricing every call again would show nothing new
            return Preview(warnings=self.shown["warnings"], terms=prices)
        found = corrections.preview(draft, SECONDS_TO_PREVIEW)
        warnings = list(_warnings(draft))
        blocks = [_figures(draft), _by_customer(found)]
        return Preview(blocks, warnings, terms=prices, pinned={"prices": prices, "warnings": warnings})

    def perform(self, form: CorrectionForm) -> Any:
        draft = corrections.draft(actor=self.actor, **form.cleaned_data)
        self.row = corrections.order(draft, SECONDS_BEFORE_PROGRESS)
        return _("The calls are corrected.") if self.row.finished_at else _("The correction has begun.")

    def show_refusal(self, form: CorrectionForm, refusal: Any) -> None:
        if refusal.param == "to":
            form.add_error("end", refusal.message)
        else:
            super().show_refusal(form, refusal)


def _warnings(draft: Correction) -> Iterator[str]:
    if draft.examined < draft.matching:
        yield gettext(
            "There was time to preview only the first %(examined)s of %(matching)s calls. All will be corrected."
        ) % {"examined": f"{draft.examined:,}", "matching": f"{draft.matching:,}"}
    elif not draft.calls:
        yield gettext("No call would change.")
    if draft.unpriceable:
        yield gettext("Calls that cannot be priced again, and will stay as they are: %s") % f"{draft.unpriceable:,}"


def _figures(correction: Correction) -> Figures:
    examined = {"examined": f"{correction.examined:,}", "matching": f"{correction.matching:,}"}
    return Figures(
        [
            Figure(_("calls changed"), f"{correction.calls:,}", _("Examined %(examined)s of %(matching)s") % examined),
            Figure(_("returned"), yuan(correction.returned_micro)),
            Figure(_("collected"), yuan(correction.collected_micro)),
            Figure(_("change in cost"), yuan(correction.cost_change_micro)),
        ]
    )


def _by_customer(preview: corrections.Preview) -> Table:
    def of_sums(column: Column) -> Column:
        return column._replace(value=lambda row: column.value(row[1]))

    calls = Column(_("calls changed"), lambda sums: sums.calls, "number")
    columns = [
        Column(_("account"), lambda row: link_to("accounts.account", row[0])),
        *map(of_sums, (calls, RETURNED, COLLECTED, COST_CHANGE)),
    ]
    counts = {"shown": CUSTOMERS_SHOWN, "all": f"{len(preview.by_account):,}"}
    is_cut = len(preview.by_account) > CUSTOMERS_SHOWN
    note = _("The %(shown)s most affected of %(all)s customers.") % counts if is_cut else ""
    return Table(columns, preview.most_affected(CUSTOMERS_SHOWN), _("By customer"), note, is_short=True)


def _state(correction: Correction) -> Any:
    if correction.finished_at:
        return badge(_("Finished"), "good")
    return badge(_("Under way: %d%%") % min(100 * correction.examined // max(correction.matching, 1), 99), "warn")


STATE = Column(_("state"), _state)


class CorrectionPage(RowPage):
    def get(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get(request)
        if not self.row.finished_at:
            response["Refresh"] = str(SECONDS_TO_REFRESH)
        return response


class CorrectionFilter(PeriodFilter):
    lookups = {"model": "model__name"}

    model = IdField(label=_("model"))
    reference = IdField(label=_("reference"))


@admin.register(Correction)
class CorrectionAdmin(ReadOnlyAdmin):
    intro = _("A correction prices past calls again, and returns or collects the difference.")
    filter_form = CorrectionFilter
    pages = [AddCorrection, CorrectionPage]
    columns = ["created_at", STATE, MODEL, "calls", RETURNED, COLLECTED, COST_CHANGE, "actor", "reason"]
    facts = [
        STATE,
        "reason",
        Column(_("starts at"), lambda correction: correction.start),
        Column(_("ends at"), lambda correction: correction.end),
        MODEL,
        "channel",
        account_column(),
        "collect",
        "unpriceable",
        "created_at",
        "finished_at",
        "actor",
        "reference",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Correction]:
        return super().get_queryset(request).select_related("model")

    def title_of(self, correction: Correction) -> str:
        return f"{AmendmentKind.CORRECTION.label} #{correction.pk}"

    def row_blocks(self, request: HttpRequest, correction: Correction) -> Iterator[Any]:
        yield _figures(correction)
        yield from super().row_blocks(request, correction)
        if request.user.has_perm("billing.view_amendment"):
            its_own = {"kind": AmendmentKind.CORRECTION.value, "reference": correction.reference}
            amendments = Amendment.objects.filter(**its_own).exclude(reference="").order_by().prefetch_related("call")
            columns = [call_column("call.request_id"), account_column("call.account_id"), RETURNED]
            yield from Table.first_of(columns, amendments, _("calls changed"), url_of(Amendment, **its_own))
