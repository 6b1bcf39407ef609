from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base import Column, Figure, Figures, Table
from backoffice.uploads import PreviewPage, UploadPage, UploadsAdmin
from common.forms import IdField
from imports import uploads
from imports.files import MEGABYTE
from imports.models import TopUpFile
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


class UploadTopUps(UploadPage):
    intro = _(
        "An .xlsx or CSV file with the columns account (or team) and amount, in yuan. The columns reference, date and"
        " note are optional; a reference, such as the bank's serial number, tells equal payments apart."
        " Nothing is credited until you confirm the preview."
    )
    permission = PERMISSION
    form_class = UploadForm


class PreviewTopUps(PreviewPage):
    permission = PERMISSION
    done = _("Top-ups credited: %d.")

    @property
    def submit(self) -> str:
        to_credit = self.planned.totals[0].text
        return _("Credit %(total)s (rows: %(count)s)") % {"total": to_credit, "count": len(self.planned.changes)}

    def blocks(self) -> Iterator[Any]:
        planned = self.planned
        counts = (len(planned.changes), planned.unchanged)
        figures = [Figure(name, count, total) for (name, total), count in zip(planned.totals, counts, strict=True)]
        yield Figures([*figures, Figure(_("Not taken"), len(planned.not_taken))])
        yield from self.remarks()
        if planned.changes:
            yield Table(PAYMENT_COLUMNS, [change.item[0] for change in planned.changes], _("To credit"))


@admin.register(TopUpFile)
class TopUpFileAdmin(UploadsAdmin):
    intro = _("Credit many wallets from one spreadsheet. A file that is uploaded twice credits once.")
    columns = ["name", "batch", "actor", "created_at", "confirmed_at"]
    pages = [UploadTopUps, PreviewTopUps]
