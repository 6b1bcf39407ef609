import pytest

from ledger.models import Event
from pricing.models import ExchangeRate, Plan
from tests.backoffice.staff import Form, asks_first, text_of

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
