import csv
import io
import threading
from decimal import Decimal
from urllib.parse import quote

import pytest

from billing import exports
from common import keyset
from common.export import csv_response

USAGE = {
    "prompt_tokens": 3000,
    "completion_tokens": 800,
    "prompt_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 5},
}


def sheet(site, path, **options):
    response = site.send("GET", path, **options)
    assert response.content.startswith(b"\xef\xbb\xbf"), "Excel needs the mark to read Chinese"
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def test_a_trace_lists_its_services_in_order_of_settlement(site):
    site.account("alice", "5")
    site.ok("POST", "/models", {"name": "vendor/demo", "prices": {"input_text": "2", "output_text": "8"}})
    first = {"model": "vendor/demo", "usage": USAGE, "duration_ms": 812, "occurred_at": "2026-09-01T10:00:00+08:00"}
    site.spend("alice", 3, trace_id="t")
    receipt = site.spend("alice", request_id="t", include_service_usages=True, **first)
    by_call, by_token = site.ok("GET", "/trace/t/billing")
    assert (by_call["usage_unit"], by_call["usage_amount"], by_call["bill_amount"]) == ("calls", 3, Decimal("0.03"))
    assert receipt["service_usages"] == [by_token]
    assert by_token == {
        "deployment_name": "vendor/demo",
        "service_name": "demo",
        "service_provider": "vendor",
        "usage_unit": "tokens",
        "usage_amount": 3800,
        "usage_detail": {
            "usage_type": "tokens",
            "prompt_tokens": 3000,
            "completion_tokens": 800,
            "prompt_tokens_details": {
                "text_tokens": 1995,
                "cached_tokens": 1000,
                "cache_creation_tokens": 5,
                "cache_creation_token_details": {"ephemeral_5m_input_tokens": 5},
            },
            "completion_tokens_details": {"text_tokens": 800},
        },
        "bill_amount": Decimal("0.0124"),
        "bill_currency": "CNY",
        "time_stats": {"duration_ms": 812, "end_timestamp": 1788228000},
    }
    assert len(sheet(site, "/calls.csv?trace_id=t")) == 2


def test_paging_and_export_miss_none_of_the_calls_that_share_an_instant(site, monkeypatch):
    monkeypatch.setattr(keyset, "CHUNK_ROWS", 4)
    calls = [site.call(site.account("alice", "1") if n == 0 else "alice") for n in range(11)]
    site.ok("POST", "/settle/batch", {"calls": calls})
    newest_first = [call["request_id"] for call in reversed(calls)]
    assert [row["request_id"] for row in site.rows("/calls?limit=3")] == newest_first
    assert [row["request_id"] for row in sheet(site, "/calls.csv")] == newest_first
    assert site.refused("GET", "/calls?cursor=forged") == (400, "invalid_request", "cursor")


@pytest.mark.parametrize(
    "query",
    [
        "account=bob",
        "team=acme",
        "model=card",
        "channel=east",
        "flag=estimated",
        "request_id=it",
        "trace_id=t",
        "to=2026-03-01",
        "from=2026-03-01T23:00:00+08:00&to=2026-03-01T16:00:00Z",
    ],
)
def test_the_call_log_filters(site, query):
    site.spend(site.account("alice", "1"), occurred_at="2026-03-01T16:00:00Z")
    marks = {
        "request_id": "it",
        "trace_id": "t",
        "channel": "east",
        "model": "card",
        "input_chars": 9,
        "web_searches": 1,
    }
    site.spend(site.account("bob", "1", team=site.team("acme")), occurred_at="2026-03-01T15:00:00Z", **marks)
    assert [row["request_id"] for row in site.rows(f"/calls?{query}")] == ["it"]


def test_a_statement_runs_from_its_opening_balance_to_its_closing_one(site):
    site.account("alice", "5")
    site.refund(site.spend("alice", 100, request_id="first")["request_id"])
    site.spend("alice", 30)
    whole = site.rows("/statement?account=alice&limit=1")
    assert [(row["kind"], row["amount"], row["request_id"]) for row in whole[:3]] == [
        ("topup", "5.000000", None),
        ("charge", "-1.000000", "first"),
        ("refund", "1.000000", "first"),
    ]
    period = f"account=alice&from={quote(whole[2]['time'])}&to={quote(whole[3]['time'])}"
    assert site.ok("GET", f"/statement?{period}") == {
        "opening_credit": "0.000000",
        "closing_credit": "0.000000",
        "opening_balance": "4.000000",
        "closing_balance": "5.000000",
        "results": whole[2:3],
        "next": None,
    }
    assert [row["balance"] for row in sheet(site, f"/statement.csv?{period}")] == ["4.000000", "5.000000", "5.000000"]
    quiet = site.ok("GET", "/statement?account=alice&from=2099-01-01")
    assert (quiet["opening_balance"], quiet["closing_balance"], quiet["results"]) == ("4.700000", "4.700000", [])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "20260301123456789", "007"])
def test_no_cell_becomes_a_formula_or_loses_digits(site, text):
    site.spend(site.account(text, "0.01"), 5, request_id=text, channel='华东, "一"')
    site.catch_up()
    account = f"account={quote(text, safe='')}"
    (call,) = sheet(site, "/calls.csv")
    assert (call["request_id"], call["channel"], call["overdraw"]) == (f"'{text}", '华东, "一"', "0.040000")
    assert (
        sheet(site, f"/statement.csv?{account}")[2].items() >= {"request_id": f"'{text}", "amount": "-0.010000"}.items()
    )
    assert sheet(site, "/usage/daily.csv?group_by=account")[0]["account"] == f"'{text}"
    assert sheet(site, "/events.csv?type=billing.overdraw")[0]["account"] == f"'{text}"


def test_nothing_that_a_customer_reads_gives_the_cost_away(site):
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "0.0731"}, "multiplier": "1.913"})
    key = site.key(site.account("alice", "5", discount="0.5"))["key"]
    site.spend("alice", request_id="r", channel="upstream-east")
    site.catch_up()
    paths = [
        "/calls",
        "/calls/r",
        "/calls.csv",
        "/usage/daily",
        "/usage/daily.csv",
        "/trace/r/billing",
        "/statement",
        "/statement.csv",
        "/catalogue",
        "/me",
    ]
    for path in paths:
        response = site.send("GET", path, token=key)
        assert response.status_code == 200
        leaks = ["0.0731", "1.913", "upstream-east", "cost", "margin", '"multiplier"', "multiplier_source", "token:"]
        assert [leak for leak in leaks if leak in response.text] == [], path
    assert site.ok("GET", "/calls/r", token=key)["lines"][0]["unit_price"] == "0.06992015"
    for path in "/calls?channel=upstream-east", "/usage/daily?group_by=channel", "/usage/daily.csv?channel=x":
        assert site.refused("GET", path, token=key) == (400, "invalid_request", "channel")


def test_an_export_is_made_as_it_is_read_and_stops_when_its_reader_leaves(site, monkeypatch):
    stopped = threading.Event()

    def endless_rows():
        try:
            while True:
                yield ["x" * 1000]
        finally:
            stopped.set()

    monkeypatch.setattr(exports, "events_csv", lambda events: csv_response("endless.csv", ["x"], endless_rows()))
    with site.http.stream("GET", "/events.csv", headers={"Authorization": f"Bearer {site.operator}"}) as download:
        assert next(download.iter_lines()) == "\ufeffx"
    assert stopped.wait(10)
