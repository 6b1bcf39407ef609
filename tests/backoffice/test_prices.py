import re
from decimal import Decimal

import pytest

from accounts.models import Site
from accounts.site import update_site
from ledger.models import Event
from pricing.models import Membership, Plan, PricedModel, PriceVersion
from pricing.services import create_model, save_plan, update_model
from tests.backoffice.staff import Form, errors_of, text_of

CARD = "/admin/pricing/pricedmodel/card/"
RICH = {
    "prices": {"input_text": "2", "output_text": "8", "reasoning": "0", "web_search": "0.03"},
    "group": "flagship",
    "multiplier": "1.5",
    "chars_per_token": "1.6",
    "context_window": 200_000,
    "time_prices": [{"start": "22:00", "end": "24:00", "days": [6, 7], "prices": {"input_audio": "0.000000000001"}}],
    "time_multipliers": [{"start": "00:00", "end": "00:00", "output": "0.5"}],
}
TIERS = [{"max_input": 1000, "prices": {}}, {"min_input": 1000, "prices": {"input_text": "4"}, "context_window": 9}]


def newest(name="card"):
    return PriceVersion.objects.filter(model__name=name).latest("id")


@pytest.mark.parametrize("rules", [{"tiers": TIERS}, {"segments": [{"above": 0, "prices": {"cache_read": "1"}}]}])
def test_saving_an_untouched_form_changes_nothing(site, root, rules):
    create_model("rich", "tests", aliases=["a", "b"], description="x", listed=False, currency="USD", **RICH, **rules)
    logged = Event.objects.count()
    Form(root, "/admin/pricing/pricedmodel/rich/prices/").save()
    assert Event.objects.count() == logged


def test_tiers_are_added_reordered_and_removed_with_a_history(site, root):
    update_model(PricedModel.objects.get(name="card"), "tests", tiers=TIERS)
    typed = {"tiers": ["tiers-9", "tiers-1"], "tiers-9-min_output": "50", "tiers-9-output_text": "9"}
    history = text_of(Form(root, f"{CARD}prices/").save(typed, output_text="10"))
    assert newest().fields["tiers"] == [{"min_output": 50, "prices": {"output_text": "9"}}, TIERS[1]]
    assert "In force root" in history and "Price Text output 8 → 10" in history


@pytest.mark.parametrize(
    ("typed", "field", "cause"),
    [
        ({"output_text": ""}, "output_text", "This price is required"),
        ({"input_text": "-1"}, "input_text", "greater than or equal to 0"),
        ({"tiers": "t", "t-min_input": "5", "t-max_input": "5"}, "t-max_input", "upper bound"),
        ({"time_multipliers": "w", "w-start": "25:00", "w-end": "01:00"}, "w-start", "HH:MM"),
        ({"time_prices": ["w", "w"], "w-start": "08:00", "w-end": "09:00"}, None, "overlap"),
        ({"tiers": "t", "segments": "s", "s-above": "1"}, None, "tiers or segments"),
        ({"tiers": ["t"] * 60}, None, "50"),
        ({"aliases": "cent"}, "aliases", "already a model's name"),
        ({"effective_from": "2001-01-01T00:00"}, "effective_from", "in the past"),
    ],
)
def test_a_wrong_definition_is_refused_where_it_is_wrong(site, root, typed, field, cause):
    response = Form(root, f"{CARD}prices/").send(typed, description="lost with the rest")
    assert cause in errors_of(response)[0]
    marked = re.findall(r'invalid">\s*<label for="id_([^"]+)"', response.text)
    assert marked == ([field] if field else [])
    assert newest().actor == "tests" and not PricedModel.objects.get(name="card").description


def test_a_stale_price_form_is_refused_but_a_double_click_is_not(site, root):
    ours, theirs = Form(root, f"{CARD}prices/"), Form(root, f"{CARD}prices/")
    theirs.save(input_text="3")
    theirs.save(input_text="3")
    assert "root changed these prices" in errors_of(ours.send(output_text="9"))[0]
    assert newest().fields["prices"] == {"input_text": "3", "output_text": "8"}


def test_a_change_can_be_scheduled_and_an_old_version_brought_back(site, root):
    first = newest()
    Form(root, f"{CARD}prices/").save(input_text="3")
    Form(root, f"{CARD}prices/?version={first.pk}").save()
    assert newest().fields == first.fields and newest() != first
    assert "Scheduled" in text_of(Form(root, f"{CARD}prices/").save(input_text="5", effective_from="2999-01-01T00:00"))


def test_the_calculator_quotes_what_a_settle_would_charge_and_saves_nothing(site, root):
    site.account("alice", "1", discount="0.5")
    form, typed = Form(root, f"{CARD}prices/"), {"input_text": "4", "multiplier": "3", "sample-account": "alice"}
    assert "Due ¥0.0276 Cost ¥0.0184 Margin ¥0.0092" in text_of(form.save(typed, quote=""))
    assert newest().actor == "tests"
    form.save(typed)
    usage = {"prompt_tokens": 3000, "completion_tokens": 800}
    assert site.spend("alice", model="card", usage=usage)["due"] == "0.027600"


def test_a_call_explains_its_bill_after_prices_have_changed(site, root):
    model = create_model("rich", "tests", tiers=TIERS, **RICH)
    usage = {"prompt_tokens": 3000, "completion_tokens": 800}
    site.spend(site.account("alice", "1"), model="rich", usage=usage, web_searches=2, request_id="r")
    update_model(model, "tests", tiers=[], time_multipliers=[])
    page = text_of(root.get("/admin/billing/call/r/change/"))
    assert "Text output 800 × ¥8.00 / million tokens × 0.5 × 1.5 × 1 ¥0.0048" in page
    assert "Web search 2 × ¥0.03 / search × 1 × 1.5 × 1 ¥0.09" in page
    assert "Tier 2: 1,000 ≤ input" in page and "Every day all day" in page and "the model's own" in page


def test_a_plan_prices_its_members_until_the_membership_ends(site, root):
    update_model(PricedModel.objects.get(name="cent"), "tests", group="cheap")
    Form(root, "/admin/pricing/plan/add/").save({"group:cheap": "0.5"}, name="Pro", price_micro="9.9")
    plan = Plan.objects.get()
    stale = Form(root, f"/admin/pricing/plan/{plan.pk}/edit/")
    save_plan(plan, "tests", groups={"cheap": Decimal("0.4")})
    stale.save(days="7")
    assert Plan.objects.values_list("groups", "days", "price_micro").get() == ({"cheap": "0.4"}, 7, 9_900_000)

    Form(root, f"/admin/accounts/account/{site.account('alice', '9')}/vip/").save(plan=plan.pk)
    Form(root, "/admin/accounts/account/alice/discount/").save(discount="0.5")
    assert site.spend("alice", 100)["due"] == "0.200000"
    Form(root, f"/admin/pricing/membership/{Membership.objects.get().pk}/end/").save()
    assert site.spend("alice", 100)["due"] == "0.500000"


def test_site_settings_are_logged_and_a_stale_form_keeps_the_others(site, root):
    form = Form(root, "/admin/accounts/site/edit/")
    update_site("tests", signup_open=True, rebate_rate=Decimal("0.1"))
    form.save(multiplier="1.2")
    assert Site.objects.values_list("multiplier", "rebate_rate", "signup_open").get() == (
        Decimal("1.2"),
        Decimal("0.1"),
        True,
    )
    assert Event.objects.values_list("type", "actor").latest("id") == ("site.changed", "root")
