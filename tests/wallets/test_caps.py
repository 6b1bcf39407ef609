import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from wallets.funds import Funds
from wallets.meters import Reading
from wallets.payers import Payer
from wallets.snapshots import Snapshot
from wallets.sources import Shares


@pytest.mark.parametrize(("period", "left"), [("daily", "0.7"), ("monthly", "0.7"), ("lifetime", "0.2")])
def test_a_cap_counts_its_own_period_even_from_before_it_was_set(site, period, left):
    key = site.key(site.account("alice", "9"))
    site.spend("alice", 30, key_id=key["id"])
    site.spend("alice", 50, key_id=key["id"], occurred_at=(datetime.now(UTC) - timedelta(days=40)).isoformat())
    site.ok("PATCH", f"/keys/{key['id']}", {"cap": "1", "cap_period": period})
    assert site.available(api_key=key["key"]) == Decimal(left)


def test_a_key_at_its_cap_gets_402_and_holds_and_refunds_count(site):
    key = site.key(site.account("alice", "9"), cap="1")
    assert site.available(api_key=key["key"], request_id="r", hold="5", partial=True) == 0
    assert "spending cap" in site.authorize(api_key=key["key"]).json()["error"]["message"]
    assert site.spend("alice", 150, key_id=key["id"], request_id="r")["charged"] == "1.500000"
    assert (site.available(api_key=key["key"]), site.available("alice")) == (0, Decimal("7.5"))
    site.refund("r")
    assert site.available(api_key=key["key"]) == 1


def test_a_member_at_the_cap_pays_from_the_personal_wallet(site):
    site.account("alice", "1", team=site.team("acme", "9"), team_cap="0.5")
    assert site.available("alice") == Decimal("1.5")
    assert site.spend("alice", 80)["paid"] == {"team": "0.500000", "personal": "0.300000"}
    assert site.spend("alice", 100)["paid"] == {"team": "0.300000", "personal": "0.700000"}, "a served call is paid for"
    assert site.authorize("alice").status_code == 402


@given(st.lists(st.tuples(st.dates(date(2026, 11, 28), date(2027, 1, 3)), st.integers(1, 9))), st.integers(0, 40))
def test_a_meter_equals_the_sums_whatever_order_the_days_arrive_in(spending, days_later):
    reading = Reading("key 1")
    for day, micro in spending:
        reading.add(micro, day)
    today = max((day for day, _ in spending), default=date(2027, 1, 1)) + timedelta(days_later)
    starts = {"daily": today, "monthly": today.replace(day=1), "lifetime": date.min}
    for period, start in starts.items():
        assert reading.spent(period, today) == sum(micro for day, micro in spending if day >= start)


def test_a_gateways_clock_that_runs_ahead_does_not_start_tomorrows_count():
    now = datetime(2027, 1, 1, 15, 59, tzinfo=UTC)
    funds = Funds(Snapshot(now, {1: 0}, [], [], [], [Reading("key 7", date(2027, 1, 1), 30, 30, 30)], []))
    funds.count_spending(Payer(1), 7, Shares(personal=5), date(2027, 1, 2))
    assert funds.meters.spent("key 7", "daily", funds.today) == 35


def test_rebuilding_after_a_change_of_time_zone_counts_the_caps_again(settings, site):
    key = site.key(site.account("alice", "9", team=site.team("acme", "9")))
    for cents, at in (10, "2026-03-31T15:00:00Z"), (20, "2026-03-31T17:00:00Z"):
        site.spend("alice", cents, key_id=key["id"], occurred_at=at)
    settings.TIME_ZONE = "UTC"
    assert "Each spending cap's counters are the sums of its calls" in site.audit()
    call_command("rebuild_totals", stdout=io.StringIO())
    assert site.audit() == []
