from decimal import Decimal

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from billing import call_export, call_log, restating, visibility
from billing.exports import calls_csv
from billing.models import Call
from billing.receipts import logged_call
from common.export import csv_response, rows_of, text_cells
from pricing.units import LABELS

NUMBERS = {"multiplier", "discount", "cost", "due", "charged", "overdraw", "refunded", "rebate", "paid_credit"}
VIDEO = {
    "name": '=video, "new"',
    "prices": {"seconds": "0.5", "tool.upscale": "0.1"},
    "variants": [{"when": {"resolution": "1080p"}, "factor": "2"}],
    "multiplier": "1.5",
}
TINY = {"name": "tiny", "prices": {"input_text": "0.01", "output_text": "0"}, "multiplier": "0.0000001"}
SEGMENTED = {
    "name": "segmented",
    "prices": {"input_text": "2", "output_text": "8"},
    "segments": [{"above": 100, "prices": {"input_text": "3"}}],
    "time_multipliers": [{"start": "00:00", "end": "00:00", "input": "1.2"}],
}


@pytest.fixture
def varied(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    for model in VIDEO, SEGMENTED, TINY:
        site.ok("POST", "/models", model)
    site.ok("POST", "/deals", {"channel": "north", "factor": "0.4", "starts_at": "2020-01-01T00:00:00Z"})
    alice = site.account("+爱丽丝", "30", team=site.team("007", "1"), inviter=site.account("bob", "0.02"))
    site.give("0.5", account=alice)
    site.spend(alice, 200, request_id="123456789012", trace_id="a,b", key_id=site.key(alice)["id"])
    site.spend(alice, 7, request_id="refunded", channel="north", upstream_id="1e5")
    site.spend(alice, 9, request_id="moved")
    site.spend("bob", 5)
    site.spend(alice, model="card", usage={"prompt_tokens": 0})
    for model in "card", "segmented", "tiny":
        site.spend(alice, model=model, usage={"prompt_tokens": 333, "completion_tokens": 7})
    units = {"seconds": "8.5", "tool.upscale": 1, "tool.dub": 2, "pages": 3}
    site.spend(alice, model=VIDEO["name"], units=units, options={"resolution": "1080P", "seed": "7"})
    site.ok("POST", "/calls/refunded/refund", {"reason": "slow", "amount": "0.03", "reference": "part"})
    site.ok("PATCH", "/models/card", {"prices": {"input_text": "1", "output_text": "3"}, "multiplier": "0.9"})
    assert site.correct(model="card")["calls"]
    restating.restate({Call.objects.get(request_id="moved").pk: "north"}, "log", "the log", "tests")
    for _ in range(3):
        site.spend(alice, occurred_at="2024-02-29T23:59:59.999999+08:00")
    return site


def cell_of(logged, column):
    if column in NUMBERS:
        return Decimal(getattr(logged, column))
    if column in LABELS:
        return logged.counters.get(column, 0)
    tools = {name[5:]: count for name, count in logged.counters.items() if name.startswith("tool.")}
    worded = {
        "paid_team": Decimal(logged.paid.team),
        "paid_personal": Decimal(logged.paid.personal),
        "tools": "; ".join(f"{name}: {count}" for name, count in tools.items()),
        "flags": " ".join(logged.flags),
        "lines": "; ".join(
            f"{x.category}: {x.quantity} at {x.unit_price} x {x.time_multiplier} = {x.amount}" for x in logged.lines
        ),
        "options": "; ".join(f"{name}={value}" for name, value in logged.options.items()),
        "unpriced": "; ".join(logged.unpriced),
    }
    return worded[column] if column in worded else getattr(logged, column)


def test_the_file_says_what_the_call_log_says_however_it_is_cut_into_pieces(varied, monkeypatch):
    for for_customer in False, True:
        header = call_export.call_columns(for_customer=for_customer)
        logged = [logged_call(call, for_customer=for_customer) for call in call_log.calls()]
        expected = csv_response("x.csv", header, ([cell_of(each, name) for name in header] for each in logged))
        text = expected.getvalue().decode()
        assert len(text.splitlines()) == 13
        for size in 1, 2, 5, 100:
            monkeypatch.setattr(call_export, "CALLS_A_PIECE", size)
            assert calls_csv(call_log.calls(), for_customer=for_customer).getvalue().decode() == text


def test_a_customers_file_has_only_allowed_columns_and_quantities():
    columns = set(call_export.call_columns(for_customer=True))
    assert columns - visibility.CUSTOMERS_SEE == set(call_export.UNIT_COLUMNS)


def test_no_transaction_is_open_between_pieces_and_no_calls_give_a_header_alone(site, monkeypatch):
    assert len(calls_csv(call_log.calls(), for_customer=False).getvalue().splitlines()) == 1
    monkeypatch.setattr(call_export, "CALLS_A_PIECE", 1)
    site.account("alice", "1")
    site.spend("alice")
    site.spend("alice")
    pieces = call_export.call_pieces(call_log.calls(), for_customer=False)
    assert [connection.connection.info.transaction_status.name for _ in pieces] == ["IDLE", "IDLE"]


@given(st.lists(st.none() | st.text(' =+-@＝,"\r\n\t01eE甲', max_size=5), min_size=1))
def test_a_column_of_text_is_written_as_each_row_would_be(texts):
    by_rows = csv_response("x.csv", ["a", "b"], ([text, text] for text in texts)).getvalue().decode()
    assert by_rows == "\ufeffa,b\r\n" + rows_of([text_cells(texts)] * 2)
