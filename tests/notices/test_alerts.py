import pytest

from notices import alerts
from notices.models import Email
from notices.tasks import find_notices
from tests.notices.servers import one_round, skip_the_wait
from tests.sales.test_renewals import round_after
from tests.site import at_once, fresh


@pytest.fixture
def alice(site, sink):
    """The API key of a customer with 10 yuan, who wants an email below 5."""
    key = site.key(site.account("alice", "10", email="alice@example.com"))["key"]
    set_alert(site, key, "5")
    return key


def set_alert(site, key, threshold, **fields):
    return site.ok("PUT", "/balance-alerts", {"threshold": threshold, **fields}, token=key)


def crossings(site):
    return [event["detail"]["balance"] for event in reversed(site.rows("/events?type=wallet.low_balance"))]


def test_each_crossing_sends_one_email(site, sink, alice):
    for cents, emails in [(500, 0), (1, 1), (100, 1)]:
        site.spend("alice", cents)
        one_round()
        assert len(sink.messages) == emails
    [message] = sink.messages
    assert (message["To"], message["Subject"]) == ("alice@example.com", "Your balance fell below 5 yuan")
    assert "It now holds 4.99 yuan." in message.get_content() and "To top up" in message.get_content()

    site.top_up("2", account="alice")
    one_round()
    site.spend("alice", 200)
    one_round()
    assert len(sink.messages) == 2


@pytest.mark.parametrize("step", [1, 2, alerts.TRANSFERS_A_STEP])
def test_dips_between_two_rounds_are_neither_missed_nor_doubled(site, sink, alice, monkeypatch, step):
    monkeypatch.setattr(alerts, "TRANSFERS_A_STEP", step)
    for cents in (600, 700):
        site.ok("POST", "/settle/batch", {"calls": [site.call("alice", cents), site.call("alice", 100)]})
        site.top_up(str(cents // 100 + 1), account="alice")
    at_once(lambda _: alerts.find_crossings(), range(4))
    one_round()
    assert crossings(site) == ["4.000000", "3.000000"]
    assert ["To top up" in message.get_content() for message in sink.messages] == [False, False]


def test_a_transfer_is_judged_by_the_threshold_of_its_time(site, alice):
    site.spend("alice", 200)
    set_alert(site, alice, "9")
    site.top_up("2", account="alice")
    site.spend("alice", 300)
    set_alert(site, alice, None)
    site.spend("alice", 600)
    set_alert(site, alice, "5")
    find_notices()
    assert crossings(site) == ["7.000000"]


def test_a_teams_owner_alone_sets_and_hears_its_alert_in_their_language(site, sink, alice):
    site.team("studio", "10", owner="alice", name="R&D")
    bob = site.key(site.account("bob", team="studio", email="bob@example.com"))["key"]
    for other in ({"team": "studio"}, {"account": "alice"}):
        assert site.refused("PUT", "/balance-alerts", {"threshold": "1", **other}, token=bob)[0] == 404
    site.http.headers["Accept-Language"] = "zh-CN"
    assert set_alert(site, alice, "8", team="studio")["language"] == "zh-hans"
    assert [len(site.rows("/balance-alerts", token=key)) for key in (alice, bob)] == [2, 0]

    site.spend("bob", 300)
    one_round()
    [message] = sink.messages
    assert (message["To"], message["Subject"]) == ("alice@example.com", "团队钱包余额已低于 8 元")
    assert "R&D" in message.get_content()


def test_an_address_that_is_refused_is_retried_and_holds_up_no_other(site, sink, alice):
    set_alert(site, site.key(site.account("bob", "10", email="bob@example.com"))["key"], "5")
    sink.refuses.append(b"alice")
    site.spend("alice", 600)
    site.spend("bob", 600)
    one_round()
    one_round()
    assert [message["To"] for message in sink.messages] == ["bob@example.com"]
    assert "try later" in Email.objects.get(state="pending").error

    sink.refuses.clear()
    skip_the_wait()
    one_round()
    assert [message["To"] for message in sink.messages] == ["bob@example.com", "alice@example.com"]


def test_a_customer_cannot_set_an_alert_that_would_not_arrive(site, alice, settings):
    def refusal(key, threshold="5"):
        return site.send("PUT", "/balance-alerts", {"threshold": threshold}, token=key).json()["error"]["message"]

    assert "above zero" in refusal(alice, "0")
    assert "no email address" in refusal(site.key(site.account("bob"))["key"])
    settings.EMAIL_IS_SET_UP = False
    assert "does not send email" in refusal(alice)
    assert set_alert(site, alice, None)["threshold"] is None


def test_without_email_an_operators_threshold_still_reaches_the_webhook(site, receiver):
    set_alert(site, ..., "5", team=site.team("studio", "10"))
    site.spend(site.account("bob", team="studio"), 600)
    one_round()
    [[event]] = [body["events"] for body in receiver.accepted if body["type"] == "wallet.low_balance"]
    assert (event["team"], event["threshold"], event["balance"]) == ("studio", "5.000000", "4.000000")
    assert not Email.objects.exists()


@pytest.mark.parametrize(("address", "state"), [("new@example.com", "sent"), ("", "failed")])
def test_a_retried_alert_goes_to_the_present_address_or_to_none(site, sink, alice, address, state):
    sink.refuses.append(b"alice")
    site.spend("alice", 600)
    one_round()
    site.ok("PATCH", "/accounts/alice", {"email": address})
    sink.refuses.clear()
    skip_the_wait()
    one_round()
    assert [message["To"] for message in sink.messages] == ([address] if address else [])
    assert Email.objects.values_list("state", "recipient").get() == (state, address)


def give(site, amount, **fields):
    return site.ok("POST", "/credits", {"account": "alice", "amount": amount, "reference": fresh(), **fields})


def test_credit_counts_with_cash_when_it_is_given_spent_and_ended(site, sink, alice):
    set_alert(site, alice, "15")
    give(site, "10")
    site.spend("alice", 600)
    one_round()
    [event] = site.rows("/events?type=wallet.low_balance")
    assert (event["detail"]["balance"], event["detail"]["credit"]) == ("10.000000", "4.000000")
    assert "It now holds 14 yuan." in sink.messages[0].get_content()
    gift = give(site, "20")
    site.ok("POST", "/adjustments", {"account": "alice", "amount": "-9", "reference": "r", "reason": "test"})
    one_round()
    assert len(sink.messages) == 1
    site.ok("POST", f"/credits/{gift['id']}/void", {"reason": "abuse"})
    one_round()
    assert crossings(site) == ["10.000000", "1.000000"]


def test_cash_that_buys_a_larger_allowance_is_no_low_balance_until_that_is_used(site, alice):
    site.ok("POST", "/plans", {"name": "coder", "price": "10", "allowance": "8", "allowance_seconds": 86400})
    site.ok("POST", "/me/purchases", {"plan": "coder", "price": "10", "reference": "r"}, token=alice)
    find_notices()
    assert crossings(site) == []
    site.spend("alice", 400)
    find_notices()
    assert crossings(site) == ["0.000000"]


def test_a_renewal_that_fails_is_emailed_once_and_again_when_it_is_given_up(site, sink, alice):
    terms = {"plan": "pro", "price": "8"}
    site.ok("POST", "/plans", {"name": "pro", "price": "8"})
    set_alert(site, alice, None)
    site.ok("POST", "/me/purchases", terms | {"reference": "r"}, token=alice)
    site.http.headers["Accept-Language"] = "zh-CN"
    site.ok("PUT", "/me/renewal", terms, token=alice)
    for duration in ({"days": 29, "hours": 1}, {"hours": 1}, {"days": 1}):
        round_after(**duration)
        one_round()
    first, last = (message.get_content() for message in sink.messages)
    assert "现金余额不足" in first and "会继续尝试" in first and "自动续费已关闭" in last
