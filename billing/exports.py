"""CSV files, for the API and the pages alike. A customer's leaves out all that would give the upstream cost away."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet

from billing.models import Call
from billing.receipts import logged_call
from billing.reports import AMOUNTS, report_row
from billing.visibility import visible
from common import json, keyset
from common.export import CsvResponse, csv_response
from ledger.models import Event
from ledger.money import to_yuan
from ledger.statements import Statement
from pricing.units import LABELS, TOOL_PREFIX, Counters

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
_CALL_DETAILS = ("line", "upstream_id")
_UNITS = (*LABELS, "tools")


def calls_csv(calls: QuerySet[Call], *, for_customer: bool) -> CsvResponse:
    texts, numbers, details = (
        visible(names, for_customer=for_customer) for names in (_CALL_TEXTS, _CALL_NUMBERS, _CALL_DETAILS)
    )

    def row(call: Call) -> list[Any]:
        logged = logged_call(call, for_customer=for_customer)
        lines = (
            f"{x.category}: {x.quantity} at {x.unit_price} x {x.time_multiplier} = {x.amount}" for x in logged.lines
        )
        return [
            *(getattr(logged, name) for name in texts),
            *(Decimal(getattr(logged, name)) for name in numbers),
            *map(Decimal, (logged.paid.team, logged.paid.personal, logged.paid_credit)),
            *_quantities(logged.counters),
            " ".join(logged.flags),
            "; ".join(lines),
            "; ".join(f"{name}={value}" for name, value in logged.options.items()),
            "; ".join(logged.unpriced),
            *(getattr(logged, name) for name in details),
        ]

    paid = ["paid_team", "paid_personal", "paid_credit"]
    header = [*texts, *numbers, *paid, *_UNITS, "flags", "lines", "options", "unpriced", *details]
    return csv_response("calls.csv", header, map(row, keyset.stream(calls)))


def report_csv(sums: QuerySet[Any, Any], group_by: Sequence[str], currency: str, *, for_customer: bool) -> CsvResponse:
    columns = visible([*group_by, "calls", *AMOUNTS], for_customer=for_customer)

    def rows() -> Iterator[list[Any]]:
        for each in keyset.stream(sums):
            row = report_row(each, for_customer=for_customer)
            yield [*(row[name] for name in columns), currency, *_quantities(row["counters"])]

    return csv_response("daily-totals.csv", [*columns, "currency", *_UNITS], rows())


def statement_csv(statement: Statement, *, for_customer: bool) -> CsvResponse:
    """Pass a `wallet_statement`. The first and last rows are the opening and closing balances."""
    details = visible(
        ["request_id", "account", "model", "via", "reference", "note", "actor"], for_customer=for_customer
    )

    def balances(kind: str, cash_micro: int, credit_micro: int) -> list[Any]:
        return [None, kind, None, to_yuan(cash_micro), *(None for _ in details), None, to_yuan(credit_micro), None]

    def rows() -> Iterator[list[Any]]:
        yield balances("opening_balance", statement.opening_micro, statement.opening_credit_micro)
        for each in keyset.stream(statement.transfers):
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

    return csv_response("events.csv", [*texts, *amounts, "detail"], map(row, keyset.stream(events.order_by("-id"))))


def _quantities(counters: Counters) -> list[Any]:
    """A cell for each unit of the table, and one for all hosted tools."""
    tools = (
        f"{name.removeprefix(TOOL_PREFIX)}: {quantity}" for name, quantity in counters.items() if name not in LABELS
    )
    return [*(counters.get(name, 0) for name in LABELS), "; ".join(tools)]
