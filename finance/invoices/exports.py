from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from common import keyset
from common.export import CsvResponse, csv_response
from finance.invoices.bills import Bill
from finance.invoices.models import COMPANY_FIELDS, OWNERS, InvoiceRequest
from ledger.money import to_yuan

_FEN = to_yuan(10_000).normalize()
_FIELDS = [
    "created_at",
    "state",
    "type",
    "buyer",
    "name",
    *COMPANY_FIELDS,
    "email",
    "note",
    "number",
    "issued_at",
    "reason",
]

REQUEST_LABELS: dict[str, Any] = {
    field.name: field.verbose_name for field in InvoiceRequest._meta.fields if field.name in _FIELDS
}
BILL_LABELS: dict[str, Any] = {"section": _("section"), "member": _("member"), "item": _("model or item")}


def requests_csv(requests: QuerySet[InvoiceRequest], *, in_words: bool = False) -> CsvResponse:
    """With `in_words`, a state or a type is given by its name in the present language, and not by its code."""
    choices = {field.name: field.flatchoices for field in InvoiceRequest._meta.fields if field.choices and in_words}
    words = {(name, code): str(label) for name, pairs in choices.items() for code, label in pairs}

    def row(request: InvoiceRequest) -> list[Any]:
        values = [(name, getattr(request, name)) for name in _FIELDS]
        amount = to_yuan(request.amount_micro).quantize(_FEN)
        return [request.pk, request.account_id, request.team_id, amount, *(words.get(pair, pair[1]) for pair in values)]

    rows = map(row, keyset.for_export(requests.select_related(*OWNERS)))
    return csv_response("invoice-requests.csv", ["id", "account", "team", "amount", *_FIELDS], rows)


def bill_csv(bill: Bill) -> CsvResponse:
    details = ["member"] if bill.is_of_team else ["calls", "charged", "refunded", "paid_team"]
    header = ["section", bill.owner.kind, "item", *details, "amount"]
    # Worded now, since the page's language is gone by the time that the file is streamed.
    rows = [[{bill.owner.kind: bill.owner.pk, **row}.get(name) for name in header] for row in _bill_rows(bill)]
    return csv_response("bill.csv", header, rows)


def _bill_rows(bill: Bill) -> Iterator[dict[str, Any]]:
    for use in bill.uses:
        yield {
            "section": str(_("Calls")),
            "item": use.model,
            "member": use.member,
            "calls": use.calls,
            "charged": to_yuan(use.charged_micro),
            "refunded": to_yuan(use.refunded_micro),
            "paid_team": to_yuan(use.team_micro),
            "amount": to_yuan(use.paid_micro),
        }
    for section in bill.sections:
        for line in section.lines:
            yield {"section": str(section.title), "item": str(line.label), "amount": to_yuan(line.micro)}
