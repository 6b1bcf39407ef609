import pytest

from ledger.models import Event
from pricing.models import ExchangeRate, Plan
from tests.backoffice.staff import Form, asks_first, text_of
from upstreams.channels import create_channel
from upstreams.models import Channel

CHANNELS = "/admin/upstreams/channel/"
NOWHERE = "http://127.0.0.1:9"
RATES = "/admin/pricing/exchangerate/"


@pytest.mark.parametrize(
    ("url", "field", "who"),
    [
        ("/admin/pricing/plan/add/", "multiplier", "Members of the plan new"),
        ("/admin/pricing/plan/{plan}/edit/", "multiplier", "Members of the plan new"),
        ("/admin/accounts/site/edit/", "multiplier", "Customers with no plan"),
        ("/admin/accounts/account/alice/discount/", "discount", "The account alice"),
    ],
)
def test_a_save_below_cost_says_for_whom_and_waits_for_a_yes(site, root, url, field, who):
    site.account("alice")
    plan = Plan.objects.create(name="old")
    logged = Event.objects.count()
    asked = Form(root, url.format(plan=plan.pk)).previewed({field: "0.8"}, name="new")
    assert f"{who} would pay as little as 80% of cost for card" in text_of(asked.response)
    assert Event.objects.count() == logged
    assert asks_first(asked.send({field: "0.08"}, name="new"))
    assert not asks_first(asked.send(name="new"))
    assert Event.objects.count() == logged + 1


def test_a_rate_far_from_the_last_is_asked_about_and_a_rate_can_be_deleted(site, root):
    assert not asks_first(Form(root, f"{RATES}add/").send(day="2026-03-01", usd_cny="7.2"))
    asked = Form(root, f"{RATES}add/").previewed(day="2026-03-02", usd_cny="0.14")
    assert "far from 7.2" in text_of(asked.response) and ExchangeRate.objects.count() == 1
    asked.save()
    deletion = Form(root, f"{RATES}2026-03-02/delete/")
    assert "will take 7.2" in text_of(deletion.response)
    deletion.save()
    assert [str(rate) for rate in ExchangeRate.objects.all()] == ["2026-03-01"]


def test_deleting_a_rate_says_who_would_then_pay_less_than_cost(site, root):
    for day, rate in ("2026-03-01", "7.2"), ("2026-03-02", "6"):
        site.ok("PUT", f"/exchange-rates/{day}", {"usd_cny": rate})
    site.ok("POST", "/models", {"name": "usd", "currency": "USD", "prices": {"per_call": "1"}})
    site.ok("POST", "/deals", {"account": site.account("alice"), "factor": "1", "usd_cny": "6.48"})
    assert "alice would pay as little as 90% of cost for usd" in text_of(root.get(f"{RATES}2026-03-02/delete/"))


def test_sending_a_model_to_a_channel_that_costs_more_than_it_sells_for_waits_for_a_yes(site, root):
    site.ok("PATCH", "/site", {"multiplier": "0.6"})
    site.ok("POST", "/deals", {"channel": "relay", "factor": "0.3"})
    relay = create_channel("tests", name="relay", url=NOWHERE, models=["*"])
    warning = "Customers with no plan would pay as little as 60% of cost for card"

    asked = Form(root, f"{CHANNELS}add/").previewed(name="official", url=NOWHERE, key="its-key", models="card")
    assert warning in text_of(asked.response) and Channel.objects.count() == 1
    assert not asks_first(asked.send())
    official = Channel.objects.get(name="official", key="its-key")

    Form(root, f"{CHANNELS}{official.pk}/edit/").save(models="*")
    Form(root, f"{CHANNELS}{relay.pk}/edit/").save(models="card")
    assert warning in text_of(Form(root, f"{CHANNELS}{relay.pk}/edit/").previewed(paused="on").response)
    deletion = Form(root, f"{CHANNELS}{relay.pk}/delete/")
    assert warning in text_of(deletion.response) and Channel.objects.count() == 2
    assert deletion.save().text.count("The channel is deleted.") == 1
