import re

import pytest

from notices.models import Alert
from sales.redemption.redeeming import MAX_WRONG_GUESSES
from tests.console.signin import signed_in


def order_form(client):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', client.get("/console/vip").text))


@pytest.fixture
def alice(site):
    site.ok("POST", "/plans", {"name": "pro", "multiplier": "0.8", "price": "1200", "days": 1000})
    return signed_in(site.account("alice", "5000", email="alice@example.com"))


def test_an_order_form_sent_twice_buys_once_and_a_new_one_renews(site, alice):
    form = order_form(alice)
    for _ in range(2):
        assert "You bought 1000 days of pro for ¥1,200.00." in alice.post("/console/vip", form, follow=True).text
    assert site.balance("alice") == 3800
    alice.post("/console/vip", order_form(alice))
    assert site.balance("alice") == 2600


def test_a_page_left_open_through_a_price_change_charges_nothing(site, alice):
    form = order_form(alice)
    site.ok("PATCH", "/plans/pro", {"price": "1300"})
    assert "now costs 1300 yuan" in alice.post("/console/vip", form, follow=True).text
    assert "incomplete" in alice.post("/console/vip", {}, follow=True).text
    assert site.balance("alice") == 5000


def test_guesses_in_the_console_and_the_api_count_together(site, alice):
    for _ in range(MAX_WRONG_GUESSES):
        assert "no such code" in alice.post("/console/redeem", {"code": "wrong"}).text
    assert "Too many tries" in alice.post("/console/redeem", {"code": "wrong"}).text
    assert site.refused("POST", "/me/redeem", {"code": "wrong"}, token=site.key("alice")["key"])[0] == 429


def test_alerts_are_offered_only_where_email_works(site, alice):
    assert alice.get("/console/notices").status_code == 404


def test_only_a_teams_owner_sets_its_alert(site, alice, settings):
    settings.EMAIL_IS_SET_UP = True
    site.team("studio", owner="alice")
    bob = signed_in(site.account("bob", team="studio", email="bob@example.com"))
    form = {"wallet": "team", "team-threshold": "12.5", "team-language": "zh-hans"}
    bob.post("/console/notices", form)
    assert not Alert.objects.exists()
    assert 'value="12.5"' in alice.post("/console/notices", form, follow=True).text
    assert site.rows("/balance-alerts") == [
        {"account": None, "team": "studio", "threshold": "12.500000", "language": "zh-hans"}
    ]
    alice.post("/console/notices", form | {"team-threshold": ""})
    assert not Alert.objects.exists()
