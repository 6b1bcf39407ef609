"""CSV files, for the API and the pages alike. A customer's leaves out all that would give the upstream cost away."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from billing.call_export import UNIT_COLUMNS, call_columns, call_pieces, unit_cells
from billing.models import Call
from billing.reports import AMOUNTS, report_row
from billing.visibility import visible
from common import json, keyset
from common.export import CsvResponse, csv_response
from ledger.models import Event
from ledger.money import to_yuan
from ledger.statements import Statement


def calls_csv(calls: QuerySet[Call], *, for_customer: bool) -> CsvResponse:
    header = call_columns(for_customer=for_customer)
    return CsvResponse("calls.csv", header, call_pieces(calls, for_customer=for_customer))


def report_csv(sums: QuerySet[Any, Any], group_by: Sequence[str], currency: str, *, for_customer: bool) -> CsvResponse:
    columns = visible([*group_by, "calls", *AMOUNTS], for_customer=for_customer)

    def rows() -> Iterator[list[Any]]:
        for each in keyset.for_export(sums):
            row = report_row(each, for_customer=for_customer)
            yield [*(row[name] for name in columns), currency, *unit_cells(row["counters"])]

    return csv_response("daily-totals.csv", [*columns, "currency", *UNIT_COLUMNS], rows())


def statement_csv(statement: Statement, *, for_customer: bool) -> CsvResponse:
    """Pass a `wallet_statement`. The first and last rows are the opening and closing balances."""
    details = visible(
        ["request_id", "account", "model", "via", "reference", "note", "actor"], for_customer=for_customer
    )

    def balances(kind: str, cash_micro: int, credit_micro: int) -> list[Any]:
        return [None, kind, None, to_yuan(cash_micro), *(None for _ in details), None, to_yuan(credit_micro), None]

    def rows() -> Iterator[list[Any]]:
        yield balances("opening_balance", statement.opening_micro, statement.opening_credit_micro)
        for each in keyset.for_export(statement.transfers):
            cash = map(to_yuan, (each.amount_micro, each.balance_micro))
            others = (to_yuan(micro or 0) for micro in (each.credit_micro, each.credit_balance_micro, each.owed_micro))
            yield [each.created_at, each.kind, *cash, *(getattr(each, name) for name in details), *others]
        yield balances("closing_balance", statement.closing_micro, statement.closing_credit_micro)

    header = ["time", "kind", "amount", "balance", *details, "credit", "credit_balance", "owed"]
    return csv_response("statement.csv", header, rows())


def events_csv(events: QuerySet[Event]) -> CsvResponse:
    texts = (
        "occurred_at",
        "type",
        "actor",
        "account",
        "team",
        "model",
        "request_id",
        "reviewed_at",
        "reviewed_by",
        "review_note",
    )
    amounts = ("amount", "due", "charged")

    def row(event: Event) -> list[Any]:
        micros = (getattr(event, f"{name}_micro") for name in amounts)
        return [
            *(getattr(event, name) for name in texts),
            *(None if micro is None else to_yuan(micro) for micro in micros),
            event.detail and json.encode(event.detail).decode(),
        ]

    return csv_response("events.csv", [*texts, *amounts, "detail"], map(row, keyset.for_export(events.order_by("-id"))))
