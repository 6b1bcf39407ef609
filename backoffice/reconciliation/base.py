"""What the pages of both reconciliations share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponseBase
from django.utils.text import format_lazy
from django.utils.translation import get_language, override
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Table
from common.export import csv_response, for_people
from common.forms import DayField, Days
from common.keyset import CHUNK_ROWS
from finance.reconciliation.archives import Source
from finance.reconciliation.models import Upload
from imports.files import MEGABYTE, check_size
from imports.uploads import MAX_UPLOAD_BYTES

ROWS_SHOWN = 100
_HEADINGS = {
    "difference": _("difference"),
    "order_number": _("order number"),
    "our_calls": _("our calls"),
    "ours": _("ours"),
    "remark": _("Remark"),
    "result": _("result"),
    "row": _("Where"),
    "their_calls": _("their calls"),
    "theirs": _("theirs"),
    "trade_number": _("provider's trade number"),
    "upstream_id": _("upstream's request id"),
}


class BillForm(Days):
    day_fields = ("first", "last")

    file = forms.FileField(
        label=_("file"),
        help_text=format_lazy(_("At most {} MB. Put a larger file in a ZIP."), MAX_UPLOAD_BYTES // MEGABYTE),
    )
    first = DayField(label=_("first day"), required=False, help_text=_("Blank: as the file has it."))
    last = DayField(label=_("last day"), required=False, help_text=_("Blank: as the file has it."))

    def source(self) -> Source:
        file: UploadedFile = self.cleaned_data["file"]
        check_size(str(file.name), file.size or 0, MAX_UPLOAD_BYTES)
        return Source.of(str(file.name), file.read())


def note_on_the_rest(count: int) -> Any:
    return _("These are the first of %s. The CSV file has them all.") % f"{count:,}" if count > ROWS_SHOWN else ""


def remarks_table(title: Any, remarks: list[Any]) -> list[Table]:
    """Each remark is a place and what is said of it."""
    columns = [Column(_("Where"), itemgetter(0)), Column(_("Remark"), itemgetter(1), "wrap")]
    return [Table(columns, remarks[:ROWS_SHOWN], title, note_on_the_rest(len(remarks)), is_short=True)] * bool(remarks)


def download(name: str, bill: Upload, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> HttpResponseBase:
    language = get_language()

    def in_the_pages_language() -> Iterator[Iterable[Any]]:  # the rows are made after the view has returned
        remaining = iter(rows)
        while True:
            with override(language):
                some = list(islice(remaining, CHUNK_ROWS))
            if not some:
                return
            yield from some

    file = csv_response(f"{name}.csv", header, in_the_pages_language())
    return for_people(file, bill.first, bill.last, labels=_HEADINGS)
