import re
from datetime import datetime

import pytest
from django.utils import timezone

from ledger.models import Event
from pricing.buyers import Buyer
from pricing.models import PricedModel, PriceVersion
from pricing.pricebook import current_pricebook
from pricing.services import create_model, update_model, version_at
from pricing.usage import Usage
from tests.backoffice.staff import Form, asks_first, errors_of, links_of, text_of

MODELS = "/admin/pricing/pricedmodel/"
EDITOR = f"{MODELS}card/prices/"
PRICES = {"input_text": "2", "output_text": "8"}
NIGHT = {"time_prices": "w", "w-start": "22：00", "w-end": "08:00", "w-input_text": "1"}


def at(text):
    return timezone.make_aware(datetime.fromisoformat(text))


def fields(name="card", when="2998-12-31"):
    return version_at(PricedModel.objects.get(name=name), at(when)).fields


def link_on(root, url, part):
    return next(link for link in links_of(root.get(url)) if part in link)


def test_a_scheduled_change_is_marked_moved_and_cancelled(site, root):
    Form(root, EDITOR).save(input_text="4", effective_from="2998-01-01T00:00")
    assert "Changes on 2998-01-01 00:00" in text_of(root.get(MODELS))
    assert "cent" not in text_of(root.get(f"{MODELS}?scheduled=on"))

    form = Form(root, link_on(root, f"{MODELS}card/change/", "?version="))
    for _click in range(2):
        form.save(effective_from="2998-02-01T00:00")
    assert [fields(when=day)["prices"]["input_text"] for day in ("2998-01-15", "2998-02-01")] == ["2", "4"]
    assert "changed these prices" in errors_of(form.send(effective_from="2998-03-01T00:00"))[0]

    cancelling = Form(root, link_on(root, f"{MODELS}card/change/", "/cancel/"))
    assert "Text input 2 → 4" in text_of(cancelling.response)
    assert "Scheduled" not in text_of(cancelling.save())
    assert fields()["prices"] == PRICES and "Changes on" not in text_of(root.get(MODELS))


def test_a_change_scheduled_after_another_does_not_undo_it(site, root):
    Form(root, EDITOR).save(output_text="16", effective_from="2998-01-01T00:00")
    Form(root, EDITOR).save(input_text="5", effective_from="2998-02-01T00:00")
    Form(root, EDITOR).save(input_text="3", cache_read="0.2")
    assert fields(when="2998-01-15")["prices"] == {"input_text": "3", "cache_read": "0.2", "output_text": "16"}
    assert fields()["prices"] == {"input_text": "5", "cache_read": "0.2", "output_text": "16"}


def test_friday_night_ends_on_saturday_morning(site, root):
    Form(root, EDITOR).save(NIGHT | {"w-days": ["5", "7"]})

    def due(time):
        priced = current_pricebook().price("card", Usage({"input_text": 1}), at(f"2998-01-{time}"), Buyer())
        return str(priced.quote.due_micro)

    assert at("2998-01-05").isoweekday() == 5
    assert [due(time) for time in ("05T01:00", "05T23:00", "06T01:00", "06T23:00", "08T01:00")] == list("21121")
    reopened = Form(root, EDITOR).values
    assert [reopened[name] for name in ("time_prices-0-end", "time_prices-0-days")] == [["08:00"], ["5", "7"]]
    assert len(reopened["time_prices"]) == 1


def test_an_overlap_names_the_windows_as_they_stand_on_the_page(site, root):
    typed = NIGHT | {"time_prices": ["w", "x"], "w-days": "5", "x-start": "07:00", "x-end": "09:00", "x-days": "6"}
    assert errors_of(Form(root, EDITOR).send(typed)) == ["Windows 1 and 2 overlap."]


@pytest.mark.parametrize(
    "rules",
    [
        {"time_prices": [{"start": "22:00", "end": "08:00", "days": [5], "prices": {}, "except_holidays": True}]},
        {"variants": [{"when": {"size": ["1,2", "a|b"]}, "factor": "0"}, {"min_total": 9, "prices": {"pages": "1"}}]},
        {"variants": [{"when": {"size": ["s", "m"], "quality": "hd"}, "prices": {"tool.code-run": "0.5"}}]},
        {"prices": {"seconds": "0.1", "tool.file_search": "0.02"}},
    ],
)
def test_stored_rules_survive_an_untouched_form(site, root, rules):
    create_model("rich", "tests", **{"prices": PRICES} | rules)
    logged = Event.objects.count()
    Form(root, f"{MODELS}rich/prices/").save()
    assert Event.objects.count() == logged


def test_a_hidden_tier_that_is_already_stored_blocks_no_other_edit(site, root):
    tiers = [{"min_input": 5, "prices": {"input_text": "3"}}, {"min_input": 9}]
    card = PricedModel.objects.get(name="card")
    PriceVersion.objects.create(model=card, effective_from=timezone.now(), fields=fields() | {"tiers": tiers})
    Form(root, EDITOR).save(output_text="9")
    assert (fields()["tiers"], fields()["prices"]["output_text"]) == (tiers, "9")


@pytest.mark.parametrize(
    ("typed", "field", "cause"),
    [
        ({"variants": "v", "v-when": "high"}, "v-when", "Name each option once"),
        ({"variants": "v", "v-when": ""}, "v-when", "needs an option"),
        ({"variants": "v", "v-when": "a b=c"}, "v-when", "name is up to"),
        ({"tool.two words": "1"}, None, "no tool's name"),
        ({"input_text": "", "output_text": ""}, None, "at least one price"),
    ],
)
def test_a_wrong_variant_or_tool_is_refused_where_it_is_wrong(site, root, typed, field, cause):
    response = Form(root, EDITOR).send(typed)
    assert cause in errors_of(response)[0]
    assert re.findall(r'invalid">\s*<label for="id_([^"]+)"', response.text) == ([field] if field else [])


def test_a_link_adds_the_missing_price(site, root):
    Form(root, f"{EDITOR}?add=service_tier=priority").save({"variants-0-factor": "2"})
    form = Form(root, f"{EDITOR}?add=tool.file_search")
    assert form.values["tool.file_search"] == [""]
    form.save({"tool.file_search": "0.02"})
    assert Form(root, f"{EDITOR}?add=service_tier=priority").values["variants"] == ["variants-0"]
    assert fields()["variants"] == [{"when": {"service_tier": "priority"}, "factor": "2"}]
    assert fields()["prices"] == PRICES | {"tool.file_search": "0.02"}


def test_the_editor_lists_what_no_variant_covers(site, root):
    variants = [{"when": {"quality": "high", "size": ["s", "l"]}}, {"when": {"quality": "low", "size": "s"}}]
    update_model(PricedModel.objects.get(name="card"), "tests", variants=variants)
    assert re.findall("data-uncovered>(.*?)<", root.get(EDITOR).text) == ["quality=low, size=l"]


def test_the_calculator_takes_options_units_a_channel_an_account_and_a_line(site, root):
    site.ok("POST", "/lines", {"name": "fast", "factor": "3"})
    site.ok("POST", "/deals", {"channel": "relay", "factor": "0.5"})
    site.ok("POST", "/deals", {"account": site.account("alice", "9"), "factor": "0.9"})
    form = Form(root, EDITOR)
    typed = {"seconds": "0.01", "variants": "v", "v-when": "service_tier=priority", "v-factor": "2", "quote": ""}
    typed |= {"sample-seconds": "8.5", "sample-options": "service_tier=fast", "sample-channel": "relay"}
    bill = text_of(form.save(typed | {"sample-account": "alice"}))
    assert "Due ¥0.17532 Cost ¥0.0974" in bill and "Options that changed the price service_tier=priority" in bill
    assert "8.5 × ¥0.02 / second" in bill and "8.5 × ¥0.01 / second ¥0.085" in bill
    assert "Due ¥0.5844" in text_of(form.save(typed | {"sample-account": "alice", "sample-line": "fast"}))
    assert "Served with no price service_tier=flex" in text_of(
        form.save(typed | {"sample-options": "service_tier=flex"})
    )


def test_a_price_below_cost_is_asked_about_in_the_editor(site, root):
    asked = Form(root, EDITOR).previewed(multiplier="0.5")
    assert "50% of cost for card" in text_of(asked.response) and "multiplier" not in fields()
    asked.save()
    assert fields()["multiplier"] == "0.5"
    assert asks_first(Form(root, f"{MODELS}add/").send(name="new", per_call="1", multiplier="0"))


def test_a_models_page_draws_the_week_with_the_resulting_prices(site, root):
    night = {"start": "22:00", "end": "08:00", "days": [5], "prices": {"output_text": "6"}}
    rules = {"time_prices": [night], "time_multipliers": [{"start": "23:00", "end": "24:00", "output": "0.5"}]}
    update_model(PricedModel.objects.get(name="card"), "tests", **rules)
    page = text_of(root.get(f"{MODELS}card/change/"))
    assert "Fri 00:00–08:00 3 Fri 08:00–22:00 1 Fri 22:00–23:00 3 Fri 23:00–24:00 4" in page
    assert "4 Fri 00:00–08:00, 22:00–24:00 + Every day 23:00–24:00 ¥2.00 ¥3.00" in page


@pytest.mark.parametrize("text", ["CARD", "old-na", "quick"])
def test_a_model_is_found_by_name_alias_or_description(site, root, text):
    update_model(PricedModel.objects.get(name="card"), "tests", aliases=["old-name"], description="A quick one")
    for found in text_of(root.get(MODELS, {"name": text})), root.get("/console/models", {"search": text}).text:
        assert re.search(r"[ >]card[ <]", found) and not re.search(r"[ >]cent[ <]", found)


def test_a_filtered_set_of_models_is_changed_in_one_previewed_action(site, root):
    for name, group in ("a", "1"), ("b", "1"), ("c", "2"):
        create_model(name, "tests", prices=PRICES, group=group, multiplier="2")
    url = link_on(root, f"{MODELS}?group=1", "/many/")
    asked = Form(root, url).previewed(multiplier="0.9", group="cheap")
    assert "2 models will change" in (page := text_of(asked.response)) and "90% of cost for a, b" in page
    create_model("d", "tests", prices=PRICES, group="1")
    again = asked.previewed()
    assert "3 models will change" in text_of(again.response) and fields("a")["multiplier"] == "2"
    again.save()
    assert [(fields(name)["group"], fields(name)["multiplier"]) for name in "acd"] == [
        ("cheap", "0.9"),
        ("2", "2"),
        ("cheap", "0.9"),
    ]
    Form(root, f"{MODELS}many/?group=cheap").save(clear_multiplier="on")
    assert "multiplier" not in fields("a") and fields("a")["group"] == "cheap"


def test_a_form_opened_before_a_scheduled_change_came_into_force_does_not_undo_it(site, root, monkeypatch):
    Form(root, EDITOR).save(output_text="16", effective_from="2998-01-01T00:00")
    form = Form(root, EDITOR)
    monkeypatch.setattr("common.db.now", lambda: at("2998-01-02"))
    assert "came into force" in errors_of(form.send(input_text="3"))[0]
    assert fields()["prices"]["output_text"] == "16"
