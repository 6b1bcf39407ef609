"""CSV files, for the API and the pages alike. A customer's leaves out all that would give the upstream cost away."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from billing.models import Call
from billing.receipts import logged_call
from billing.reports import AMOUNTS, OPERATORS_ONLY, report_row
from common import json, keyset
from common.export import csv_response
from ledger.models import Event
from ledger.money import to_yuan
from ledger.statements import Statement
from pricing.units import LABELS

_CALL_TEXTS = (
    "request_id",
    "trace_id",
    "occurred_at",
    "account",
    "team",
    "key_id",
    "model",
    "channel",
    "multiplier_source",
)
_CALL_NUMBERS = ("multiplier", "discount", "cost", "due", "charged", "overdraw", "refunded", "rebate")
_HIDDEN = {*OPERATORS_ONLY, "multiplier", "multiplier_source", "discount"}


def calls_csv(calls: QuerySet[Call], *, for_customer: bool) -> StreamingHttpResponse:
    texts, numbers = _visible(_CALL_TEXTS, for_customer), _visible(_CALL_NUMBERS, for_customer)

    def row(call: Call) -> list[Any]:
        logged = logged_call(call, for_customer=for_customer)
        lines = (
            f"{x.category}: {x.quantity} at {x.unit_price} x {x.time_multiplier} = {x.amount}" for x in logged.lines
        )
        return [
            *(getattr(logged, name) for name in texts),
            *(Decimal(getattr(logged, name)) for name in numbers),
            to_yuan(call.paid_team_micro),
            to_yuan(call.paid_personal_micro),
            *(logged.counters.get(name, 0) for name in LABELS),
            call.flags,
            "; ".join(lines),
        ]

    header = [*texts, *numbers, "paid_team", "paid_personal", *LABELS, "flags", "lines"]
    return csv_response("calls.csv", header, map(row, keyset.stream(calls)))


def report_csv(
    sums: QuerySet[Any, Any], group_by: Sequence[str], currency: str, *, for_customer: bool
) -> StreamingHttpResponse:
    columns = _visible([*group_by, "calls", *AMOUNTS], for_customer)

    def rows() -> Iterator[list[Any]]:
        for each in keyset.stream(sums):
            row = report_row(each, for_customer=for_customer)
            yield [*(row[name] for name in columns), currency, *(row["counters"].get(name, 0) for name in LABELS)]

    return csv_response("daily-totals.csv", [*columns, "currency", *LABELS], rows())


def statement_csv(statement: Statement, *, for_customer: bool) -> StreamingHttpResponse:
    """Pass a `wallet_statement`. The first and last rows are the opening and closing balances."""
    details = ["request_id", "account", "model", "via", "reference", "note", *([] if for_customer else ["actor"])]

    def rows() -> Iterator[list[Any]]:
        yield [None, "opening_balance", None, to_yuan(statement.opening_micro), *(None for _ in details)]
        for transfer in keyset.stream(statement.transfers):
            amounts = to_yuan(transfer.amount_micro), to_yuan(transfer.balance_micro)
            yield [transfer.created_at, transfer.kind, *amounts, *(getattr(transfer, name) for name in details)]
        yield [None, "closing_balance", None, to_yuan(statement.closing_micro), *(None for _ in details)]

    return csv_response("statement.csv", ["time", "kind", "amount", "balance", *details], rows())


def events_csv(events: QuerySet[Event]) -> StreamingHttpResponse:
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

    return csv_response("events.csv", [*texts, *amounts, "detail"], map(row, keyset.stream(events.order_by("-id"))))


def _visible(columns: Sequence[str], for_customer: bool) -> list[str]:
    return [name for name in columns if not (for_customer and name in _HIDDEN)]
