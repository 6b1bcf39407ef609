"""A supplier's export against our cost."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, Figure, Figures, Page, Preview, ReadOnlyAdmin, Table
from backoffice.base.columns import call_column, yuan_column
from backoffice.base.model_admin import RowPage
from backoffice.reconciliation.base import ROWS_SHOWN, BillForm, download, note_on_the_rest
from common.errors import Conflict
from common.forms import CountField, FactorField, IdField, NamesField
from finance.reconciliation.models import SupplierBill, Verdict
from finance.reconciliation.suppliers import restating, results, services
from finance.reconciliation.suppliers.terms import CURRENCIES, BillTerms, pairs
from imports.files import MAX_FILE_BYTES
from imports.new_api.old_site import QUOTA_PER_UNIT
from ledger.templatetags.money import yuan

PERMISSION = "reconciliation.add_supplierbill"
_DAY_AND_MODEL = [Column(_("day"), attrgetter("day")), Column(_("model"), attrgetter("model"))]
_IDS = [call_column(), Column(_("upstream's request id"), attrgetter("upstream_id"), "id")]
_PLACE, _REMARK = Column(_("Where"), results.place_of), Column(_("Remark"), attrgetter("remark"), "wrap")
_CHANNEL = Column(_("channel"), attrgetter("channel"))
_FIGURES = [
    yuan_column(_("theirs"), "theirs_micro"),
    yuan_column(_("ours"), "ours_micro"),
    yuan_column(_("difference"), "difference_micro"),
    Column(_("their calls"), attrgetter("their_calls"), "number"),
    Column(_("our calls"), attrgetter("our_calls"), "number"),
]
_BY_CHANNEL = [
    _CHANNEL,
    Column(_("calls"), attrgetter("findings"), "number"),
    yuan_column(_("cost before"), "ours_micro"),
    yuan_column(_("cost after"), "theirs_micro"),
    yuan_column(_("change in cost"), "difference_micro"),
]


class _ChannelForm(BillForm):
    field_order = ["file", "channel"]

    channel = IdField(label=_("channel"), help_text=_("As the call log names it."))


class ExportForm(_ChannelForm):
    field_order = ["file", "channel", "rate"]

    rate = FactorField(
        label=_("yuan for a dollar"),
        required=False,
        unit="",
        help_text=_("new-api's log needs it. For other files, blank takes the site's rate for each day."),
    )
    zone = IdField(
        label=_("time zone"), required=False, help_text=_("Of the supplier's days, such as UTC. Blank: the usual one.")
    )
    currency = forms.ChoiceField(
        label=_("currency"),
        required=False,
        choices=[("", _("As the file says")), *((name, name) for name in CURRENCIES)],
    )
    columns = NamesField(
        label=_("the table's own columns"),
        required=False,
        help_text=_("Only for an unknown format. Write time=Date and cost=Price, and model= and id= if it has them."),
    )
    models = NamesField(
        label=_("the supplier's names for models"),
        required=False,
        help_text=_("Only where they are not recognised. Write their-name=our-name."),
    )
    quota_per_unit = CountField(
        label=_("quota for a dollar"),
        help_text=_("Only for new-api's log: that site's QuotaPerUnit."),
        initial=QUOTA_PER_UNIT,
        min_value=1,
        max_value=10**12,
    )


class OwnLogForm(_ChannelForm):
    field_order = ["file", "channel", "suppliers"]

    suppliers = NamesField(
        label=_("suppliers"),
        required=False,
        help_text=_("Write new-api's channel id and your name for it, as 7=deepseek. Any other is named channel/7."),
    )


class UploadExport(ActionPage):
    slug, icon, title, submit = "upload", "upload_file", _("Upload a bill"), _("Reconcile")
    intro = _(
        "new-api's log, an export of OpenRouter's, DeepSeek's, OpenAI's or Anthropic's costs, or any table with a time"
        " and a cost. Comparing changes nothing."
    )
    permission = PERMISSION
    form_class: type[BillForm] = ExportForm
    is_own = False

    def perform(self, form: Any) -> HttpResponseBase:
        given: dict[str, Any] = {
            name: pairs(value, name) if isinstance(value, list) else value
            for name, value in form.cleaned_data.items()
            if name != "file"
        }
        bill = services.reconcile(form.source(), BillTerms(is_own=self.is_own, **given), self.actor, MAX_FILE_BYTES)
        return redirect(self.model_admin.url_of_row(bill))


class UploadOwnLog(UploadExport):
    slug, icon, title, submit = "upload-own", "alt_route", _("Upload your own new-api's log"), _("Preview")
    intro = _(
        "Its logs table says which supplier served each call. Each call can then take that channel, and the cost that"
        " the channel's deal sets, so make the deals first. Nothing changes until you confirm it."
    )
    form_class, is_own = OwnLogForm, True


class Restate(ActionPage):
    slug, icon, title, of_row = "restate", "alt_route", _("Restate the calls"), True
    intro = _("The calls' channel and cost change. No customer's bill does.")
    permission = PERMISSION

    @classmethod
    def allows(cls, request: HttpRequest) -> bool:
        return request.user.has_perms([cls.permission, "billing.add_amendment"])

    @classmethod
    def suits(cls, bill: SupplierBill) -> bool:
        return bool(results.tallies_of(bill, Verdict.TO_RESTATE))

    def preview(self, form: Any) -> Preview:
        if not (planned := results.tallies_of(self.row, Verdict.TO_RESTATE)):
            raise Conflict(str(_("No call in this log is left to restate.")))
        return Preview([Table(_BY_CHANNEL, planned)], terms=planned)

    def perform(self, form: Any) -> str:
        if left := restating.order(self.row, self.actor):
            return _("Restating has begun. Calls left, which the worker goes on with: %s.") % f"{left:,}"
        return str(_("The calls were restated."))


class DownloadResult(Page):
    slug, icon, title, of_row = "result", "download", _("Export CSV"), True

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return download("supplier", self.row, results.CSV_HEADER, results.csv_rows(self.row))


class DownloadDays(Page):
    slug, icon, title, of_row = "days", "download", _("Export by day and model"), True

    @classmethod
    def suits(cls, bill: SupplierBill) -> bool:
        return not bill.is_own

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return download("supplier-days", self.row, results.DAYS_CSV_HEADER, results.days_csv_rows(self.row))


class Comparison(RowPage):
    def get(self, request: HttpRequest) -> HttpResponseBase:
        bill = self.row
        about = f"{bill.channel} · {bill.format} · {bill.first} – {bill.last} ({bill.zone})"
        self.intro = " · ".join([about, *results.notes_on(bill)])
        return super().get(request)

    def blocks(self) -> Iterator[Any]:
        bill = self.row
        if not bill.is_own:
            theirs, ours = results.totals_of(bill)
            totals = {_("They billed"): theirs, _("Our cost"): ours, _("difference"): theirs - ours}
            yield Figures([Figure(label, yuan(micro)) for label, micro in totals.items()])
        tallies = {verdict: results.tally_of(bill, verdict) for verdict in results.verdicts_of(bill)}
        yield Figures([self._figure(verdict, tally) for verdict, tally in tallies.items()])
        for verdict, tally in tallies.items():
            if tally.findings:
                yield self._table(verdict, tally.findings)
        if not bill.is_own:
            yield Table.paged(
                self.request, _DAY_AND_MODEL + _FIGURES, results.days_of(bill), title=_("By day and model")
            )

    def _figure(self, verdict: Verdict, tally: results.Tally) -> Figure:
        has_amount = tally.findings and not self.row.is_own and verdict != Verdict.UNREAD
        return Figure(verdict.label, f"{tally.findings:,}", yuan(tally.difference_micro) if has_amount else "")

    def _table(self, verdict: Verdict, count: int) -> Table:
        if verdict in (Verdict.TO_RESTATE, Verdict.RESTATED):
            return Table(_BY_CHANNEL, results.tallies_of(self.row, verdict), verdict.label)
        if verdict == Verdict.UNREAD:
            columns = [_PLACE, _REMARK]
        elif self.row.is_own:
            columns = [*_DAY_AND_MODEL, *_IDS, _CHANNEL, _PLACE, _REMARK]
        else:
            columns = [*_DAY_AND_MODEL, *_FIGURES, *_IDS, _PLACE]
        findings = results.findings_of(self.row, verdict)[:ROWS_SHOWN]
        return Table(columns, findings, verdict.label, note_on_the_rest(count), is_short=True)


@admin.register(SupplierBill)
class SupplierBillAdmin(ReadOnlyAdmin):
    intro = _("Compare what a supplier billed with what its calls cost here.")
    columns = ["name", "channel", "format", "first", "last", "actor", "created_at"]
    pages = [UploadExport, UploadOwnLog, Comparison, Restate, DownloadResult, DownloadDays]
