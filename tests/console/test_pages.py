"""What each page shows and does."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from accounts.models import ApiKey
from console.templatetags import console
from pricing.definition import Segment, Tier, Window
from pricing.wording import window_text
from tests.console.pages import next_page, source, text
from tests.console.signin import signed_in

USAGE = {"prompt_tokens": 3000, "completion_tokens": 800}
PRICES = {"input_text": "2", "output_text": "8"}
ALL_DAY = {"start": "00:00", "end": "00:00"}


@pytest.fixture
def alice(site):
    return signed_in(site.account("alice", "100"))


def days_ago(days):
    return timezone.localtime() - timedelta(days=days)


def test_the_overview_shows_both_balances_the_plan_and_spending_net_of_refunds(site, alice):
    site.spend("alice", 250)
    site.spend("alice", 700, occurred_at=days_ago(40).isoformat())
    site.refund(site.spend("alice", 100)["request_id"])
    site.ok("PATCH", "/accounts/alice", {"team": site.team("studio", "1234.567891")})
    site.ok("POST", "/plans", {"name": "Gold"})
    site.ok("POST", "/memberships", {"account": "alice", "plan": "Gold"})
    site.catch_up()

    seen = text(alice.get("/console/"))

    assert "Personal wallet ¥90.50" in seen
    assert "Team wallet Pays first ¥1,234.567891" in seen
    assert "VIP plan Gold No end date" in seen
    assert "Spent this month ¥2.50 Today ¥2.50" in seen
    assert "Spending by model ¥2.50" in seen
    assert "Spending by model ¥9.50" in text(alice.get("/console/?days=90"))
    assert len(source(alice.get("/console/usage.csv?days=90")).splitlines()) == 3


def test_the_chart_stacks_the_largest_models_and_gathers_the_rest(site, alice):
    for yuan in range(1, 9):
        site.ok("POST", "/models", {"name": f"m{yuan}", "prices": {"per_call": yuan}})
        site.spend("alice", model=f"m{yuan}", occurred_at=days_ago(2).isoformat())
    site.catch_up()

    chart = alice.get("/console/?days=7").context["chart"]

    assert [part.name for part in chart.legend] == ["m8", "m7", "m6", "m5", "m4", "m3", "Others"]
    assert [day.micro for day in chart.days] == [0, 0, 0, 0, 36_000_000, 0, 0]
    assert chart.ticks[0] == 40_000_000
    assert [part.percent for part in chart.days[4].parts] == ["20.0", "17.5", "15.0", "12.5", "10.0", "7.5", "7.5"]


def test_an_empty_or_suspended_account_is_told_why_its_calls_fail(site):
    seen = text(signed_in(site.account("bob", suspended=True)).get("/console/"))

    assert "There is nothing left to spend" in seen
    assert "This account is suspended" in seen


def test_the_call_log_pages_through_every_call_once(site, alice):
    at = days_ago(1).isoformat()
    site.ok(
        "POST", "/settle/batch", {"calls": [site.call("alice", request_id=f"c{n}", occurred_at=at) for n in range(65)]}
    )

    found, path = [], "/console/calls?search="
    while path:
        response = alice.get(path)
        found += [call.request_id for call in response.context["calls"]]
        path = next_page(response)

    assert found == [f"c{n}" for n in reversed(range(65))]


def test_the_call_log_and_its_csv_take_the_same_filters(site, alice):
    key = site.key("alice")["id"]
    site.spend("alice", request_id="old", occurred_at=days_ago(3).isoformat())
    site.spend("alice", request_id="keyed", key_id=key, trace_id="old")
    site.spend("alice", request_id="tokens", model="card", usage=USAGE)
    site.catch_up()
    card = alice.get("/console/calls").context["form"].fields["model"].queryset.get(name="card").pk

    for query, wanted in {
        "search=+tokens+": ["tokens"],
        "search=old": ["keyed", "old"],
        f"key={key}": ["keyed"],
        f"model={card}": ["tokens"],
        f"start={days_ago(3).date()}&end={days_ago(3).date()}": ["old"],
    }.items():
        assert [call.request_id for call in alice.get(f"/console/calls?{query}").context["calls"]] == wanted
        rows = source(alice.get(f"/console/calls?{query}&csv=1")).splitlines()[1:]
        assert [row.split(",")[0] for row in rows] == wanted


def test_a_keys_calls_are_all_found_whether_or_not_the_daily_totals_have_them_yet(site, alice):
    key = site.key("alice")["id"]

    def found():
        return [call.request_id for call in alice.get(f"/console/calls?key={key}").context["calls"]]

    assert found() == []
    site.spend("alice", request_id="counted", key_id=key, occurred_at=days_ago(5).isoformat())
    site.catch_up()
    midnight = days_ago(0).replace(hour=0, minute=0, second=0, microsecond=0)
    late = {"late": midnight - timedelta(days=9), "new": midnight}
    calls = [site.call("alice", request_id=id, key_id=key, occurred_at=at.isoformat()) for id, at in late.items()]
    site.ok("POST", "/settle/batch", {"calls": calls})

    assert found() == ["new", "counted", "late"]
    site.catch_up()
    assert found() == ["new", "counted", "late"]


def test_a_bill_has_selling_prices_and_only_the_rows_that_were_used(site, alice):
    rules = {"tiers": [{"min_input": 1001}], "time_multipliers": [ALL_DAY | {"output": "0.5"}]}
    site.ok("POST", "/models", {"name": "m", "prices": PRICES | {"web_search": "0.01"}, "multiplier": "1.5", **rules})
    site.spend("alice", request_id="plain", model="m", usage=USAGE)
    written = {"input_tokens": 10, "cache_creation_input_tokens": 2000}
    site.spend("alice", request_id="rich", model="m", usage_format="anthropic", usage=written, web_searches=2)

    plain, rich = (text(alice.get(f"/console/calls/bill?id={id}")) for id in ("plain", "rich"))

    assert "Text input 3,000 3.00 yuan/M × 1 ¥0.009 Text output 800 12.00 yuan/M × 0.5 ¥0.0048" in plain
    assert "¥0.013800" in plain
    assert "Priced as Input > 1K Multipliers of the window Every day all day" in plain
    assert [row for row in ("Cache write", "Web search", "Estimated") if row in plain] == []
    assert "Cache write (5 min) 2,000 3.00 yuan/M ¥0.006 Web search 2 0.015 yuan/search ¥0.03" in rich


def test_estimates_refunds_and_shortfalls_are_marked_and_explained(site, alice):
    site.spend("alice", request_id="guess", model="card", input_chars=400)
    site.spend("alice", 10_100, request_id="short")
    site.refund("guess")

    assert "cent Balance ran out" in (log := text(alice.get("/console/calls")))
    assert "card Estimated Refunded" in log
    assert "¥0.0002 was refunded" in text(alice.get("/console/calls/bill?id=guess"))
    assert "¥1.0002 of this call was not charged" in text(alice.get("/console/calls/bill?id=short"))


def test_the_statement_lies_between_its_two_balances(site, alice):
    site.spend("alice", 250, request_id="r")
    tomorrow = days_ago(-1).date()

    seen = text(alice.get("/console/statement"))

    assert "Opening balance ¥0.00 Closing balance ¥97.50" in seen
    assert seen.index("-¥2.500000 ¥97.500000") < seen.index("+¥100.000000 ¥100.000000")
    assert "Opening balance ¥97.50 Closing" in text(alice.get(f"/console/statement?start={tomorrow}"))
    assert "charge,-2.500000,97.500000,r," in source(alice.get("/console/statement?csv=1"))
    assert "ends before it starts" in text(alice.get(f"/console/statement?start={tomorrow}&end=2020-01-01&csv=1"))


def test_the_catalogue_is_public_and_shows_each_viewer_their_own_price_with_no_time_multiplier(site):
    timed = {"multiplier": "1.5", "time_multipliers": [ALL_DAY | {"input": "9"}]}
    site.ok("POST", "/models", {"name": "vendor/m:1", "prices": PRICES, **timed})
    site.ok("POST", "/models", {"name": "hidden", "prices": PRICES, "listed": False})
    chinese = {"Accept-Language": "zh-CN"}
    visitor, bob = Client(headers=chinese), signed_in(site.account("bob", discount="0.5"), **chinese)

    assert "3.00 元/百万" in text(visitor.get("/console/models?search=VENDOR"))
    assert "1.50 元/百万" in text(bob.get("/console/models/vendor/m:1"))
    assert "0.010 元/次" in (listing := text(visitor.get("/console/models")))
    assert "hidden" not in listing
    assert visitor.get("/console/models/hidden").status_code == 404


def test_a_models_page_lists_its_segments_and_marks_the_window_in_force(site):
    far = timezone.localtime().hour + 12
    start, end = f"{far % 24}:00", f"{(far + 1) % 24}:00"
    model = {
        "name": "m",
        "prices": PRICES | {"cache_write_5m": "2.5"},
        "context_window": 32_000,
        "max_output_tokens": 4096,
        "segments": [{"above": 32_000, "context_window": 10**6, "prices": {"input_text": "4", "cache_read": "1"}}],
        "time_prices": [
            {"start": start, "end": end, "prices": {"input_text": "1"}},
            {"start": end, "end": start, "prices": {"input_text": "3"}},
        ],
    }
    site.ok("POST", "/models", model)

    seen = text(Client().get("/console/models/m")).replace(" yuan/M", "")

    assert "Cache write (1 hour) 2.50" in seen
    assert "Input ≤ 32K 2.00 2.00 2.50 2.50 8.00 32K 4,096" in seen
    assert "Input beyond 32K 4.00 1.00 2.50 2.50 8.00 1M 4,096" in seen
    assert f"Every day {start}–{end} 1.00" in seen and f"Every day {end}–{start} In force now 3.00" in seen


@pytest.mark.parametrize(
    ("amount", "counter", "shown"),
    [
        ("2", "input_text", "2.00"),
        ("0", "input_text", "0.00"),
        ("1224.495", "input_text", "1,224.50"),
        ("0.125", "input_text", "0.125"),
        ("0.000000041234", "input_text", "0.0000000412"),
        ("0.1", "per_call", "0.100"),
        ("0.0004", "per_call", "0.0004"),
    ],
)
def test_a_price_has_two_or_three_decimals_and_a_tiny_one_keeps_its_digits(amount, counter, shown):
    assert console.price(amount, counter).split()[0] == shown


def test_rules_are_named_as_vendors_name_them():
    assert console.lengths(Tier(min_input=32_001, max_input=128_001)) == "32K < Input ≤ 128K"
    assert console.lengths(Tier(min_total=4096, max_output=200)) == "Output < 200 · Input + output ≥ 4,096"
    assert console.lengths(Tier(min_input=0)) == "Any length"
    assert console.lengths(Segment(above=200_000)) == "Input beyond 200K"
    assert window_text(Window(start="22:00", end="06:00", days=[3, 1, 2])) == "Mon to Wed 00:00–06:00, 22:00–24:00"
    assert window_text(Window(start="00:00", end="00:00", days=[6, 7])) == "Sat / Sun all day"


def test_a_key_is_shown_once_works_within_its_cap_and_can_be_changed_and_revoked(site, alice):
    fields = {"name": "laptop", "cap_micro": "1.5", "cap_period": "daily", "last_day": days_ago(-2).date()}
    made = alice.post("/console/keys", fields)
    secret, key = made.context["secret"], ApiKey.objects.get()

    assert secret in text(made)
    assert "no-store" in made["Cache-Control"]
    assert secret not in source(alice.get("/console/keys"))
    assert site.available(api_key=secret) == 1.5
    assert timezone.localtime(key.expires_at).isoformat().startswith(f"{days_ago(-3).date()}T00:00:00")

    site.spend("alice", 25, key_id=key.pk)
    assert "¥0.250000 ¥0.25 / ¥1.50 each day" in text(alice.get("/console/keys"))
    alice.post(f"/console/keys/{key.pk}", fields | {"cap_micro": ""})
    assert site.available(api_key=secret) == 99.75
    assert ApiKey.objects.get().expires_at == key.expires_at

    alice.post(f"/console/keys/{key.pk}/revoke")
    assert site.authorize(api_key=secret).status_code == 422
    assert "the future." in text(alice.post("/console/keys", fields | {"last_day": "2020-01-01"}))


def test_invitations_show_the_rate_and_what_each_invitee_earned(site, alice):
    site.ok("PATCH", "/site", {"rebate_rate": "0.075"})
    site.spend(site.account("bob", "10", inviter="alice"), 200)
    site.catch_up()

    seen = text(alice.get("/console/invitations"))

    assert "Rebate rate 7.5% Earned so far ¥0.15" in seen
    assert f"Your invite code {site.ok('GET', '/invitation?account=alice')['invite_code']}" in seen
    assert f"bob {timezone.localdate()} ¥0.150000" in seen


def test_a_customer_edits_their_name_and_email_and_nothing_else(site, alice):
    alice.post("/console/settings", {"form": "profile", "name": "爱丽丝", "email": "a@example.com", "discount": "0"})

    alice.post("/console/settings", {"form": "email", "email": "a@example.com"})
    account = site.ok("GET", "/accounts/alice")
    assert (account["name"], account["email"], account["discount"]) == ("爱丽丝", "a@example.com", "1")
