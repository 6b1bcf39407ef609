import io
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from billing.reports import report
from billing.requests import SettleRequest
from billing.settlement import settle_many
from billing.tasks import build_daily_totals
from tests.conftest import without_triggers
from tests.site import at_once

FIRST, SECOND = "2026-03-01T15:59:59Z", "2026-03-01T16:00:00Z"


def totals(site, query, *columns):
    at_once(lambda _: build_daily_totals(), range(3))
    return [tuple(row[name] for name in columns) for row in site.rows(f"/usage/daily?limit=1&{query}")]


def test_days_are_the_sites_and_late_calls_and_refunds_count_on_the_calls_day(site):
    site.account("alice", "3.5")
    site.spend("alice", 100, occurred_at=FIRST)
    second = site.spend("alice", 200, occurred_at=SECOND)
    assert totals(site, "", "date", "calls") == [("2026-03-01", 1), ("2026-03-02", 1)]
    site.spend("alice", 100, occurred_at=FIRST)
    site.refund(second["request_id"])
    assert totals(site, "account=alice", "calls", "charged", "overdraw", "refunded", "margin", "counters") == [
        (2, "1.500000", "0.500000", "0.000000", "-0.500000", {"per_call": 200}),
        (1, "2.000000", "0.000000", "2.000000", "-2.000000", {"per_call": 200}),
    ]
    assert totals(site, "from=2026-03-02&to=2026-03-02", "calls") == [(1,)]


def test_a_commit_that_lands_after_a_later_one_is_still_counted(site):
    site.account("alice", "1"), site.account("bob", "1")
    settled, commit = threading.Event(), threading.Event()

    def slowly():
        with transaction.atomic():
            settle_many([msgspec.convert(site.call("alice"), SettleRequest)])
            settled.set()
            commit.wait()
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(slowly)
        settled.wait()
        site.spend("bob")
        counted_first = totals(site, "group_by=account", "account")
        commit.set()
    assert (counted_first, totals(site, "group_by=account", "account")) == ([("bob",)], [("alice",), ("bob",)])


@pytest.fixture
def traffic(site):
    site.ok("PATCH", "/site", {"multiplier": "2", "rebate_rate": "0.1"})
    site.account("bob", "9")
    site.key_id = site.key(site.account("alice", "9", team=site.team("acme", "1"), inviter="bob"))["id"]
    site.spend("alice", 100, occurred_at=FIRST, key_id=site.key_id, channel="east")
    site.spend("bob", 50, occurred_at=SECOND, channel="west")
    site.spend("bob", model="card", usage={"prompt_tokens": 1_000_000}, occurred_at=SECOND, channel="east")
    return site


def test_reports_group_and_filter_by_each_dimension(traffic):
    assert totals(traffic, "group_by=team", "team", "team_spent") == [(None, "0.000000"), ("acme", "1.000000")]
    assert totals(traffic, "group_by=key_id", "key_id", "calls") == [(None, 2), (traffic.key_id, 1)]
    assert totals(traffic, "group_by=channel,model", "channel", "model") == [
        ("east", "card"),
        ("east", "cent"),
        ("west", "cent"),
    ]
    assert totals(traffic, "group_by=account&channel=east&model=cent", "account", "cost", "rebate", "margin") == [
        ("alice", "1.000000", "0.200000", "0.800000")
    ]
    assert (
        totals(traffic, "team=acme", "charged")
        == totals(traffic, f"key_id={traffic.key_id}", "charged")
        == [("2.000000",)]
    )
    assert traffic.refused("GET", "/usage/daily?acount=bob") == (400, "invalid_request", "acount")
    with CaptureQueriesContext(connection) as queries:
        list(report(["account"], {"team": "acme"}))
    assert "billing_call" not in str(queries.captured_queries)


@pytest.mark.parametrize("group", ["team", "key_id"])
def test_the_row_for_no_team_or_key_reads_no_accounts_totals_and_follows_amendments(traffic, group):
    traffic.spend("alice", 10, occurred_at=SECOND, channel="west")
    traffic.refund(traffic.spend(traffic.account("carol", "1"), 20, occurred_at=SECOND)["request_id"])
    expected = {
        "team": [(3, "0.400000", {"input_text": 1_000_000, "per_call": 70}), (2, "0.000000", {"per_call": 110})],
        "key_id": [(4, "0.400000", {"input_text": 1_000_000, "per_call": 80}), (1, "0.000000", {"per_call": 100})],
    }
    traffic.catch_up()
    without_triggers("DELETE FROM billing_dailytotal WHERE key_id = 0")
    assert totals(traffic, f"group_by={group}", "calls", "refunded", "counters") == expected[group]
    assert totals(traffic, f"group_by=model,{group}&channel=west&team=acme", "model", "calls") == [("cent", 1)]
    call_command("rebuild_totals", stdout=io.StringIO())


def test_dollars_are_stated_at_each_days_rate(traffic):
    traffic.catch_up()
    traffic.ok("PUT", "/exchange-rates/2026-03-02", {"usd_cny": "3"})
    assert traffic.refused("GET", "/usage/daily?currency=USD") == (422, "no_exchange_rate", "currency")
    traffic.ok("PUT", "/exchange-rates/2026-02-01", {"usd_cny": "8"})
    assert totals(traffic, "group_by=model&currency=USD", "charged") == [("1.333333",), ("0.583333",)]


def test_a_rebuild_repairs_its_range_and_counts_nothing_twice(traffic):
    before = totals(traffic, "group_by=date,account", "date", "charged")
    without_triggers("UPDATE billing_dailytotal SET charged_micro = 1; DELETE FROM billing_sitetotal")
    call_command("rebuild_totals", "--to=2026-03-01", stdout=io.StringIO())
    assert totals(traffic, "group_by=date,account", "date", "charged") == [before[0], ("2026-03-02", "0.000002")]
    traffic.refund(traffic.spend("bob", occurred_at=SECOND)["request_id"])
    call_command("rebuild_totals", stdout=io.StringIO())
    assert totals(traffic, "group_by=date", "calls", "refunded") == [(1, "0.000000"), (3, "0.020000")]


def test_overdraws_are_totalled_filtered_and_reviewed(site):
    site.account("alice", team=site.team("acme")), site.account("bob")
    for account, cents, at in ("alice", 10, FIRST), ("alice", 20, SECOND), ("bob", 40, SECOND):
        site.spend(account, cents, 402, occurred_at=at)

    def overdraws(query, column):
        return [
            (row[column], row["amount"]) for row in site.rows(f"/events/totals?type=billing.overdraw&limit=1&{query}")
        ]

    assert overdraws("group_by=date", "date") == [("2026-03-01", "0.100000"), ("2026-03-02", "0.600000")]
    assert overdraws("group_by=account,model&team=acme&from=2026-03-02", "account") == [("alice", "0.200000")]
    ids = [event["id"] for event in site.rows("/events?type=billing.overdraw&account=alice")]
    assert [site.ok("POST", "/events/review", {"ids": ids, "note": note})["reviewed"] for note in "ab"] == [2, 0]
    assert overdraws("reviewed=false", "events") == [(1, "0.400000")]
    assert {(e["reviewed_by"], e["review_note"]) for e in site.rows("/events?reviewed=true")} == {("token:tests", "a")}
