"""Totals, who paid, and how long the money lasts."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.owners import find_account, find_team
from billing.spending import runway
from common.days import start_of
from tests.console.pages import next_page, text
from tests.console.signin import signed_in


@pytest.fixture
def alice(site):
    return signed_in(site.account("alice", "100"))


def midnight(days_ago):
    return start_of(timezone.localdate() - timedelta(days=days_ago))


def test_a_short_call_log_has_its_totals_at_once_and_says_which_wallet_paid(site, alice):
    site.refund(site.spend("alice", 50)["request_id"])
    site.ok("PATCH", "/accounts/alice", {"team": site.team("studio", "3")})
    site.spend("alice", 100), site.spend("alice", 500)

    seen = text(alice.get("/console/calls"))

    assert "Calls found 3 Total charged ¥6.500000 Total refunded ¥0.500000" in seen
    assert "Team wallet ¥2.00 + Personal wallet ¥3.00 ¥5.000000" in seen
    assert "Team wallet ¥1.000000" in seen
    assert "Personal wallet ¥0.500000" in seen


@pytest.mark.parametrize("query", ["search=long", "key={key}", "start={today}"])
def test_a_long_call_log_totals_all_that_match_on_each_page(site, alice, query):
    key = site.key("alice")["id"]
    site.ok("POST", "/settle/batch", {"calls": [site.call("alice", trace_id="long", key_id=key) for _ in range(35)]})
    site.spend("alice", 700, occurred_at=midnight(3).isoformat())
    site.catch_up()

    first = alice.get("/console/calls?" + query.format(key=key, today=timezone.localdate()))

    for page in first, alice.get(next_page(first)):
        assert "Calls found 35 Total charged ¥0.350000" in text(page)


def test_the_statement_totals_each_kind(site, alice):
    site.top_up("20", account="alice")
    site.spend("alice", 250)
    site.refund(site.spend("alice", 100)["request_id"])

    assert "Top-up +¥120.000000 Charge -¥3.500000 Refund +¥1.000000" in text(alice.get("/console/statement"))


def test_each_wallet_lasts_by_what_it_paid_in_the_last_week(site, alice):
    site.spend("alice", 5000, occurred_at=midnight(20).isoformat())
    site.spend("alice", 1400, occurred_at=midnight(5).isoformat())
    site.ok("PATCH", "/accounts/alice", {"team": site.team("studio", "50")})
    site.spend("alice", 400, occurred_at=midnight(2).isoformat())
    site.spend(site.account("bob", team="studio"), 600, occurred_at=midnight(1).isoformat())
    site.catch_up()

    assert runway(find_account("alice"), 36_000_000, midnight(0)) == (2_000_000, 18)
    assert runway(find_team("studio"), 40_000_000, midnight(0)) == (5_000_000, 8)


def test_the_overview_takes_a_newcomers_first_day_as_a_whole_one(site, alice):
    assert "Enough for" not in text(alice.get("/console/"))
    site.spend("alice", 2000)
    site.catch_up()

    assert "Enough for about 4 days · lately ¥20.00 a day" in text(alice.get("/console/"))
    site.ok("POST", "/credits", {"account": "alice", "amount": "40", "reference": "gift"})
    assert "Enough for about 6 days" in text(alice.get("/console/"))


def test_credit_is_shown_beside_cash_with_its_end_and_a_warning_before_much_of_it_lapses(site, alice):
    soon = timezone.localtime() + timedelta(days=1)
    for reference, amount, end in ("large", "8", soon), ("small", "0.5", soon), ("lasting", "20", None):
        terms = {"reference": reference, "amount": amount, "expires_at": end and end.isoformat()}
        site.ok("POST", "/credits", {"account": "alice", **terms})
    site.spend("alice", 300)

    overview, statement = text(alice.get("/console/")), text(alice.get("/console/statement"))

    assert "¥100.00 and ¥25.50 of credit" in overview
    assert f"Gift ¥5.00 {soon:%Y-%m-%d %H:%M} Gift ¥0.50 {soon:%Y-%m-%d %H:%M} Gift ¥20.00 No end date" in overview
    assert (overview.count("of credit lapses"), "¥5.00 of credit lapses" in overview) == (1, True)
    assert "Personal wallet (Credit ¥3.00) ¥3.000000" in overview
    assert "Closing balance ¥100.00 and ¥25.50 of credit" in statement
    assert "Top-up +¥100.000000 Charge Credit -¥3.000000 Credit granted Credit +¥28.500000" in statement
    assert "Credit -¥3.000000 Credit ¥25.500000" in statement
