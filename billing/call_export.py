"""The call log as CSV. It says what `receipts.logged_call` says, but a file can have millions of calls.

So it builds no object for a call. It works down each column of some thousand calls, and words a repeated value once.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from operator import add, sub
from typing import Any, NamedTuple

import msgspec
from django.db.models import Field, Func, QuerySet, TextField, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from billing import call_log, columns
from billing.models import Call
from billing.receipts import selling_price, terms_of
from billing.visibility import visible
from common import db, keyset
from common.decimals import EXACT
from common.export import rows_of, text_cells, written_cell
from ledger.money import format_yuan, plain
from pricing.quote import Terms, bill
from pricing.units import LABELS, TOOL_PREFIX, Counters

CALLS_A_PIECE = 2500
MOST_RATES_REMEMBERED = 4096

UNIT_COLUMNS = (*LABELS, "tools")
_BEFORE_UNITS = (
    *("request_id", "trace_id", "occurred_at", "account", "team", "key_id", "model", "channel"),
    *("multiplier_source", "multiplier", "discount", "cost", "due", "charged", "overdraw", "refunded", "rebate"),
    *("paid_team", "paid_personal", "paid_credit"),
)
_AFTER_UNITS = ("flags", "lines", "options", "unpriced", "line", "upstream_id")

# Fields of a call. An amendment can change all but the first list.
_OF_THE_CALL = ("id", "request_id", "trace_id", "account_id", "team_id", "key_id", "model__name", "line", "upstream_id")
_OF_THE_LATEST = ("channel", "cost_micro", "rebate_micro")
_OF_THE_BILL = (
    "due_micro",
    "paid_team_micro",
    "paid_personal_micro",
    "paid_credit_micro",
    "lines",
    "flags",
    "unpriced",
)
_OF_THE_TERMS = ("multiplier", "multiplier_source", "discount", "line_factor")  # only the last can be null

# As text or whole numbers, which are much quicker to load and to compare than decimals, times and JSON.
_SELECTED = {
    **{name: name for name in (*_OF_THE_CALL, *_OF_THE_LATEST, *_OF_THE_BILL)},
    "terms": Func(Value(" "), *_OF_THE_TERMS, function="concat_ws", output_field=TextField()),
    "options": Cast("options", TextField()),
    "second": Func("occurred_at", template="floor(date_part('epoch', %(expressions)s))::bigint", output_field=Field()),
}
_AMENDED = "SELECT call_id FROM billing_amendment WHERE call_id = ANY(%s::bigint[])"

Stored = dict[str, list[Any]]  # by field, a value for each call
Cells = dict[str, Sequence[str]]  # by column, a cell for each call


class _Wording(NamedTuple):
    """What the bill's lines of one unit and price share."""

    unit: str
    rate: str
    amount_of_one: Decimal


def call_columns(*, for_customer: bool) -> list[str]:
    before, after = (visible(names, for_customer=for_customer) for names in (_BEFORE_UNITS, _AFTER_UNITS))
    return [*before, *UNIT_COLUMNS, *after]


def call_pieces(calls: QuerySet[Call], *, for_customer: bool) -> Iterator[str]:
    names = call_columns(for_customer=for_customer)

    def piece(stored: Stored) -> str:
        _amend(stored)
        cells = _facts(stored) | _amounts(stored) | _bills(stored["lines"], stored["terms"], for_customer)
        return rows_of(cells[name] for name in names)

    return map(piece, keyset.stream_columns(calls, _SELECTED, CALLS_A_PIECE))


def unit_cells(counters: Counters) -> list[Any]:
    """A cell for each unit of the table, and one for all hosted tools."""
    return [*(counters.get(name, 0) for name in LABELS), _tools(counters)]


def _amend(stored: Stored) -> None:
    """Bring the calls that were refunded or corrected up to date."""
    ids = stored["id"]
    stored["refunded_micro"] = [0] * len(ids)
    amended = call_log.calls().filter(pk__in=RawSQL(_AMENDED, [db.array(ids)])).order_by()
    places = dict(zip(ids, range(len(ids)), strict=True))
    for call in amended:
        place, billed, latest = places[call.pk], call.billed, call.latest
        stored["refunded_micro"][place] = call.refunded_micro
        for name in _OF_THE_LATEST:
            stored[name][place] = getattr(latest, name)
        for name in _OF_THE_BILL:
            stored[name][place] = getattr(billed, name)
        terms = (getattr(billed, name) for name in _OF_THE_TERMS)
        stored["terms"][place] = " ".join(str(each) for each in terms if each is not None)


def _facts(stored: Stored) -> Cells:
    request_ids = text_cells(stored["request_id"])
    trace_ids = zip(text_cells(stored["trace_id"]), request_ids, strict=True)
    as_stored = ("channel", "flags", "line", "upstream_id")
    return {
        **{name: text_cells(stored[name]) for name in as_stored},
        "request_id": request_ids,
        "trace_id": [trace_id or request_id for trace_id, request_id in trace_ids],
        "occurred_at": _worded(stored["second"], lambda second: datetime.fromtimestamp(second, UTC)),
        "account": text_cells(stored["account_id"]),
        "team": text_cells(stored["team_id"]),
        "key_id": [str(key_id) if key_id else "" for key_id in stored["key_id"]],
        "model": text_cells(stored["model__name"]),
        "multiplier_source": _worded(stored["terms"], lambda each: _terms(each).multiplier_source),
        "multiplier": _worded(stored["terms"], lambda each: Decimal(_terms(each).multiplier)),
        "discount": _worded(stored["terms"], lambda each: Decimal(_terms(each).discount)),
        "options": _worded(stored["options"], _options),
        "unpriced": text_cells([names and "; ".join(names) for names in stored["unpriced"]]),
    }


def _amounts(stored: Stored) -> Cells:
    names = ("cost", "due", "refunded", "rebate", "paid_team", "paid_personal", "paid_credit")
    micros = {name: stored[f"{name}_micro"] for name in names}
    micros["charged"] = list(map(add, micros["paid_team"], micros["paid_personal"]))
    micros["overdraw"] = list(map(sub, micros["due"], micros["charged"]))
    yuan = {micro: format_yuan(micro or 0) for micro in set(chain(*micros.values()))}
    return {name: list(map(yuan.__getitem__, column)) for name, column in micros.items()}


def _bills(packed_lines: list[str], terms: list[str], for_customer: bool) -> Cells:
    """The columns of the units, and each bill in words. Most of an export's time is spent in this loop."""
    quantities = {name: ["0"] * len(terms) for name in LABELS}
    tools, bills = [""] * len(terms), []
    multiply = EXACT.multiply
    for place, (packed, its_terms) in enumerate(zip(packed_lines, terms, strict=True)):
        lines = []
        is_simple = True  # each entry is billed, is no hosted tool, and is the only one of its unit
        for entry in packed.split(","):
            try:
                code, count, prices = entry.split(" ", 2)
            except ValueError:
                is_simple = False
                continue
            unit, rate, amount_of_one = _wording(code, prices, its_terms, for_customer)
            lines.append(f"{unit}: {count} at {rate} = {plain(multiply(amount_of_one, Decimal(count)))}")
            if (column := quantities.get(unit)) and column[place] == "0":
                column[place] = count
            else:
                is_simple = False
        bills.append("; ".join(lines))
        if not is_simple:
            counters = columns.read_counters(packed)
            tools[place] = _tools(counters)
            for unit in counters.keys() & quantities.keys():
                quantities[unit][place] = str(counters[unit])
    return {**quantities, "tools": text_cells(tools), "lines": text_cells(bills)}


@lru_cache(MOST_RATES_REMEMBERED)
def _wording(code: str, prices: str, stored_terms: str, for_customer: bool) -> _Wording:
    terms = _terms(stored_terms)
    [line], _cost, amount_of_one = bill(columns.read_pieces(f"{code} 1 {prices}"), terms)
    unit_price = selling_price(line, terms) if for_customer else line.unit_price
    return _Wording(line.category, f"{unit_price} x {line.time_multiplier}", amount_of_one)


@lru_cache(MOST_RATES_REMEMBERED)
def _terms(stored_terms: str) -> Terms:
    charge = Call()
    for name, text in zip(_OF_THE_TERMS, stored_terms.split(), strict=False):
        setattr(charge, name, Call._meta.get_field(name).to_python(text))  # type: ignore[union-attr]
    return terms_of(charge)


def _worded(values: Sequence[Any], word: Callable[[Any], Any]) -> list[str]:
    cells = {value: written_cell(word(value)) for value in set(values)}
    return list(map(cells.__getitem__, values))


def _options(as_json: str | None) -> str:
    return "; ".join(f"{name}={value}" for name, value in msgspec.json.decode(as_json or "{}").items())


def _tools(counters: Counters) -> str:
    return "; ".join(
        f"{name.removeprefix(TOOL_PREFIX)}: {quantity}" for name, quantity in counters.items() if name not in LABELS
    )
