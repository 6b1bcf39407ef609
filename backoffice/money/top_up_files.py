from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base import ActionPage, Column, Figure, Figures, ReadOnlyAdmin, Table
from common.forms import IdField
from imports.files import MEGABYTE
from imports.models import TopUpFile
from imports.preview import Preview, Remark
from imports.topups import uploads
from ledger.templatetags.money import yuan

PERMISSION = "imports.add_topupfile"
PAYMENT_COLUMNS = [
    Column(_("Row number"), lambda payment: str(payment.row)),
    Column(_("Account or team"), lambda payment: payment.payee),
    Column(_("Amount"), lambda payment: yuan(payment.amount_micro), "number"),
    Column(pgettext_lazy("of a payment", "Reference"), lambda payment: payment.reference),
    Column(_("Paid on"), lambda payment: payment.paid_on),
    Column(_("Note"), lambda payment: payment.note, "wrap"),
]


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("file"),
        widget=forms.FileInput({"accept": ".xlsx,.csv,.tsv,.txt"}),
        help_text=format_lazy(_("At most {} MB."), uploads.MAX_UPLOAD_BYTES // MEGABYTE),
    )
    sheet = IdField(label=_("sheet"), required=False, help_text=_("Only if several sheets hold top-ups."))
    batch = IdField(
        label=_("batch name"),
        required=False,
        help_text=_("Usually empty. A new name says that rows which match earlier top-ups are separate payments."),
    )


class UploadPage(ActionPage):
    slug = "upload"
    title = _("Upload a file")
    submit = _("Preview")
    intro = _(
        "An .xlsx or CSV file with the columns account (or team) and amount, in yuan. The columns reference, date and"
        " note are optional; a reference, such as the bank's serial number, tells equal payments apart."
        " Nothing is credited until you confirm the preview."
    )
    icon = "upload_file"
    permission = PERMISSION
    form_class = UploadForm

    def perform(self, form: Any) -> HttpResponseBase:
        return redirect(self.model_admin.url_of_row(uploads.store(actor=self.actor, **form.cleaned_data)))


class ConfirmForm(forms.Form):
    fingerprint = forms.CharField(widget=forms.HiddenInput)


class PreviewPage(ActionPage):
    slug = "change"
    title = _("Preview")
    permission = PERMISSION
    of_row = True
    is_button = False
    form_class = ConfirmForm
    template_name = "imports/preview.html"

    @cached_property
    def planned(self) -> Preview:
        return uploads.preview_of(self.row)

    def blocks(self) -> Iterator[Any]:
        preview = self.planned
        counts = (len(preview.changes), preview.unchanged)
        figures = [Figure(name, count, total) for (name, total), count in zip(preview.totals, counts, strict=True)]
        yield Figures([*figures, Figure(_("Not taken"), len(preview.not_taken))])
        yield from _remarks(_("Not taken"), _("Cause"), preview.not_taken)
        yield from _remarks(_("Please check"), _("Remark"), preview.notes)
        if preview.changes:
            yield Table(PAYMENT_COLUMNS, [change.item[0] for change in preview.changes], _("To credit"))

    def perform(self, form: Any) -> HttpResponseBase:
        credited, refused = uploads.confirm(self.row, form.cleaned_data["fingerprint"], self.actor)
        messages.success(self.request, _("Top-ups credited: %d.") % credited)
        for remark in refused:
            messages.error(self.request, f"{remark.subject}: {remark.text}")
        return redirect(self.parent_url)


def _remarks(title: Any, heading: Any, remarks: Sequence[Remark]) -> Iterator[Table]:
    if remarks:
        yield Table([Column(_("Where"), itemgetter(0)), Column(heading, itemgetter(1), "wrap")], remarks, title)


@admin.register(TopUpFile)
class TopUpFileAdmin(ReadOnlyAdmin):
    intro = _("Credit many wallets from one spreadsheet. A file that is uploaded twice credits once.")
    columns = ["name", "batch", "actor", "created_at", "confirmed_at"]
    pages = [UploadPage, PreviewPage]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TopUpFile]:
        return TopUpFile.objects.defer("content")
