import json
import re

from django.test import Client

from tests.console.pages import text
from tests.console.signin import signed_in

PRICES = {"input_text": "2", "output_text": "8"}
ALL_DAY = {"start": "00:00", "end": "00:00"}


def seen(client, path=""):
    return re.sub(r" yuan/M\b", "", text(client.get(f"/console/models{path}")))


def test_a_card_shows_the_price_of_the_window_in_force_beside_the_usual_one(site):
    timed = {
        "time_prices": [ALL_DAY | {"prices": {"input_text": "1"}}],
        "time_multipliers": [ALL_DAY | {"output": "0.5"}],
    }
    site.ok("PATCH", "/models/card", {"multiplier": "2", **timed})
    card = seen(Client(), "?search=card")
    assert "Prices at this hour Text input usually 4.00 2.00" in card and "Text output usually 16.00 8.00" in card
    assert "Prices at this hour" not in seen(Client(), "?search=cent")
    assert "In force now 2.00 8.00" in seen(Client(), "/card")
    assert site.rows("/catalogue")[0]["prices_now"] == {"input_text": "2", "output_text": "8"}


def test_the_week_shows_that_a_time_price_replaces_a_tiers(site):
    rules = {
        "tiers": [{"min_input": 1000, "prices": {"input_text": "4", "output_text": "16"}}],
        "time_prices": [{"start": "01:00", "end": "02:00", "days": [1], "prices": {"input_text": "1"}}],
    }
    site.ok("PATCH", "/models/card", rules)
    page = seen(Client(), "/card").replace(" In force now", "")
    assert "1 Other hours 2.00 8.00 1 Input ≥ 1K 4.00 16.00 2 Mon 01:00–02:00 1.00 8.00 2 Input ≥ 1K 1.00 16.00" in page


def test_units_tools_and_variants_are_shown_at_their_selling_prices(site):
    variants = [
        {"when": {"quality": "hd"}, "factor": "2"},
        {"when": {"quality": "hd", "size": "l"}, "prices": {"images": "3"}},
    ]
    prices = {"images": "1", "seconds": "0.5", "tool.file_search": "0.1"}
    site.ok("POST", "/models", {"name": "art", "prices": prices, "variants": variants, "multiplier": "2"})
    page = seen(Client(), "/art")
    assert "quality=hd × 2 2.000 yuan/second 4.000 yuan/picture 0.200 yuan/use" in page
    assert "quality=hd, size=l 2.000 yuan/second 12.000 yuan/picture" in page
    assert site.rows("/catalogue")[0]["variants"][1]["prices"] == {"images": "6"}


def test_a_customer_sees_their_own_deal_and_each_line_and_nothing_of_cost(site):
    site.ok("PATCH", "/models/card", {"multiplier": "1.37", "group": "secret-group"})
    site.ok("POST", "/lines", {"name": "economy", "description": "Slower", "factor": "0.5"})
    site.ok("POST", "/deals", {"channel": "secret-relay", "factor": "0.123"})
    site.ok("POST", "/deals", {"account": site.account("bob"), "factor": "0.777"})
    own = {"prices": {"input_text": "1.5", "output_text": "6"}}
    site.ok("POST", "/deals", {"account": site.account("alice"), "model": "card", "definition": own})
    key = site.key("alice")["key"]

    card, cent = site.rows("/catalogue", token=key)
    assert (card["prices"], card["deal"], cent["deal"]) == (own["prices"], {"ends_at": None}, None)
    on_line = {"input_text": "1.37", "output_text": "5.48"}
    assert card["lines"] == [{"name": "economy", "description": "Slower", "prices": on_line, "deal": None}]
    assert site.rows("/catalogue?line=economy", token=key)[0]["prices"] == on_line
    assert site.send("GET", "/catalogue?line=nothing", token=key).status_code == 400
    assert set(card) == {
        *("name", "description", "aliases", "prices", "prices_now", "context_window", "max_output_tokens", "tiers"),
        *("segments", "time_prices", "time_multipliers", "variants", "current_time_prices", "current_time_multipliers"),
        *("deal", "lines"),
    }
    alice = signed_in("alice")
    pages = seen(alice) + seen(alice, "/card")
    assert "your contract prices" in pages and "economy Slower 1.37 5.48" in pages
    assert "contract" not in seen(alice, "/card?line=economy") + seen(Client(), "/card")
    assert not re.search("secret|0.123|0.777", pages + json.dumps(card))


def test_models_are_compared_by_the_request_at_the_customers_own_mix(site):
    other = {"prices": {"input_text": "1", "cache_read": "0.1", "output_text": "20", "per_call": "0.001"}}
    site.ok("POST", "/models", {"name": "other", **other})
    assert "Blended price 3.50" in seen(Client(), "?search=card")
    assert "Blended price 4.77" in seen(Client(), "?search=other&ratio=4&cached=50&length=2400")
    assert "Blended price 3.50" in seen(Client(), "?search=card&ratio=0&like=x")

    usage = {
        "prompt_tokens": 900_000,
        "completion_tokens": 100_000,
        "prompt_tokens_details": {"cached_tokens": 450_000},
    }
    site.account("alice", "99")
    for _call in range(10):
        site.spend("alice", model="card", usage=usage)
    site.spend("alice")
    site.spend(site.account("bob", "99"), model="card", usage={"completion_tokens": 10**6})
    site.catch_up()
    page = seen(signed_in("alice"))
    assert "Input to output 9 : 1, with 50% from cache" in page and "came to ¥26.00" in page
    assert "Blended price 2.60 Your last 30 days ≈ ¥26.00" in page
    assert "Blended price 2.50 Your last 30 days ≈ ¥24.96" in page


def test_a_blended_price_weighs_each_window_by_its_hours(site):
    site.ok(
        "PATCH", "/models/card", {"time_multipliers": [{"start": "00:00", "end": "06:00", "input": "0", "output": "0"}]}
    )
    assert "Blended price 2.63" in seen(Client(), "?search=card")
