from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from accounts.logins import set_password
from accounts.models import Account
from notices import leaks
from notices.tasks import find_leaks
from tests.backoffice.staff import staff, text_of
from tests.notices.servers import one_round
from wallets.models import Meter


@pytest.fixture
def alice(site, sink):
    return site.account("alice", "100000", email="alice@example.com")


def spend(site, key, yuan, days_ago=0):
    when = {"occurred_at": (timezone.now() - timedelta(days=days_ago)).isoformat()} if days_ago else {}
    return site.spend(key["account"], round(yuan * 100), key_id=key["id"], **when)


def key_with_habit(site, *days, **fields):
    """It spent these amounts, the last of them yesterday."""
    key = site.key("alice", **fields)
    for days_ago, yuan in zip(range(len(days), 0, -1), days, strict=True):
        spend(site, key, yuan, days_ago)
    site.catch_up()
    return key


def told(site, type):
    """The amounts of all such events, after a round."""
    find_leaks()
    one_round()
    return [float(event["amount"]) for event in reversed(site.rows(f"/events?type=key.{type}"))]


def received(receiver, type):
    return [event for body in receiver.accepted if body["type"] == f"key.{type}" for event in body["events"]]


def test_a_surge_reaches_the_owner_the_webhook_and_the_dashboard_once(site, sink, receiver, alice):
    key = key_with_habit(site, 10, 20, 10)
    spend(site, key, 100)
    assert told(site, "surge") == []
    spend(site, key, 1)
    assert told(site, "surge") == [101]
    spend(site, key, 5000)
    assert told(site, "surge") == [101]

    [message] = sink.messages
    assert message["To"] == "alice@example.com"
    assert "has spent ¥101.00" in message.get_content() and "it spent ¥20.00" in message.get_content()
    assert f"/console/calls?key={key['id']}" in message.get_content()
    [event] = received(receiver, "surge")
    assert (event["account"], event["key_id"], event["habit"]) == ("alice", key["id"], "20.000000")
    assert "Keys that may have leaked 1" in text_of(staff().get("/admin/"))


@pytest.mark.parametrize(
    ("habit", "today"),
    [((), 900), ((1, 1), 900), ((0.1, 0.1, 0.1), 49), ((1, 200, 1, 1), 900)],
    ids=["new", "two days old", "tiny", "busy now and then"],
)
def test_no_wolf_is_cried(site, sink, alice, habit, today):
    spend(site, key_with_habit(site, *habit), today)
    assert (told(site, "surge"), sink.messages) == ([], [])


def test_a_key_that_lay_unused_keeps_its_habit(site, alice):
    key = site.key("alice")
    for days_ago in (200, 199, 198):
        spend(site, key, 1, days_ago)
    site.catch_up()
    spend(site, key, 60)
    assert told(site, "surge") == [60]


def test_a_surge_just_before_midnight_is_told_and_then_becomes_the_habit(site, alice):
    key = key_with_habit(site, 1, 1, 1, 100)
    assert told(site, "surge") == [100]
    spend(site, key, 300)
    assert told(site, "surge") == [100]


def test_a_cap_is_told_once_and_again_only_when_a_higher_one_is_reached(site, sink, receiver, alice):
    key = site.key("alice", cap="10")
    spend(site, key, 9.9)
    assert told(site, "cap_reached") == []
    spend(site, key, 0.1)
    assert told(site, "cap_reached") == [10]
    spend(site, key, 1)
    for cap in ("5", "20"):
        site.ok("PATCH", f"/keys/{key['id']}", {"cap": cap})
        assert told(site, "cap_reached") == [10]
    spend(site, key, 8.95)
    assert told(site, "cap_reached") == [10, 19.95]
    assert "has spent ¥19.95 of its cap of ¥20.00" in sink.messages[1].get_content()
    assert [event["cap"] for event in received(receiver, "cap_reached")] == ["10.000000", "20.000000"]
    assert "Keys that reached their cap in the last day 2" in text_of(staff().get("/admin/"))


@pytest.mark.parametrize(("period", "amounts"), [("daily", [10, 10]), ("lifetime", [10])])
def test_a_cap_is_told_once_in_each_of_its_periods(site, alice, period, amounts):
    key = site.key("alice", cap="10", cap_period=period)
    spend(site, key, 10)
    Meter.objects.update(day=timezone.localdate() - timedelta(days=1))
    assert told(site, "cap_reached") == [10]
    Meter.objects.update(day=timezone.localdate())
    assert told(site, "cap_reached") == amounts


def test_many_capped_keys_are_all_logged_but_do_not_flood_an_inbox(site, sink, alice, monkeypatch):
    monkeypatch.setattr(leaks, "MAX_KEYS_A_STEP", 2)
    monkeypatch.setattr(leaks, "CAP_EMAILS_A_DAY", 3)
    keys = [site.key("alice", cap="1") for _key in range(6)]
    for key in keys:
        spend(site, key, 1)
    site.ok("POST", f"/keys/{keys[0]['id']}/revoke")
    assert (len(told(site, "cap_reached")), len(sink.messages)) == (5, 3)


def test_the_email_is_in_the_language_of_the_last_sign_in(site, sink, alice):
    set_password(Account.objects.get(), "correct horse", "tests")
    form = {"id": "alice", "password": "correct horse"}
    Client().post("/console/sign-in", form, headers={"Accept-Language": "zh-CN"})
    spend(site, site.key("alice", name="<手机>", cap="1"), 1)
    told(site, "cap_reached")
    [message] = sink.messages
    assert "已达" in message["Subject"] and "<手机>" in message.get_content()


def test_closing_the_account_erases_the_keys_name_from_the_notice(site, sink):
    site.account("bob", "1", email="bob@example.com")
    spend(site, site.key("bob", name="Bob's phone", cap="1"), 1)
    assert told(site, "cap_reached") == [1]
    site.ok("POST", "/accounts/bob/close", {"reason": "asked"})
    assert "phone" not in str(site.rows("/events"))
