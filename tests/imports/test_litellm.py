from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import Invalid
from imports.litellm.off_peak import local_windows
from pricing.definition import Window, second_of_week
from pricing.models import Alias, PricedModel, PriceVersion
from pricing.services import create_model, update_model, version_at
from pricing.tariff import Timetable
from tests.imports.running import CHAT, dollars, run, write_json

NEXT_YEAR = datetime.now(UTC) + timedelta(days=365)


def fields(name, at=None):
    stored = version_at(PricedModel.objects.get(name=name), at or datetime.now(UTC)).fields
    return {name: value for name, value in stored.items() if name != "chars_per_token"}


def test_a_price_for_one_token_becomes_one_for_a_million_without_float_noise(take):
    search = {"search_context_cost_per_query": {"search_context_size_medium": 0.01}}
    assert take({"m": CHAT | search | {"cache_read_input_token_cost": 4.0000000000000003e-07}}).status == 0
    assert fields("m") == {
        "currency": "USD",
        "prices": {"input_text": "2", "output_text": "8", "cache_read": "0.4", "web_search": "0.01"},
    }
    assert PriceVersion.objects.get().source.startswith("LiteLLM prices.json (sha256 ")


def test_nothing_changes_without_consent(books, tmp_path):
    result = run("import_litellm", write_json(tmp_path / "p.json", {"m": CHAT}), "m")
    assert "m: new model, currency USD, input_text 2, output_text 8" in result.text
    assert "--yes" in result.text
    assert not PricedModel.objects.exists()


def test_patterns_choose_models_and_bring_their_aliases(take):
    entries = {"acme/a": CHAT, "acme/latest": {"alias_of": "acme/a"}, "other/b": CHAT, "old": {"alias_of": "other/b"}}
    result = take(entries, "ACME/a", "typo*", "--drop-prefix", "acme/")
    assert (result.status, "typo*: No name in the file matches" in result.text) == (3, True)
    assert list(PricedModel.objects.values_list("name", flat=True)) == ["a"]
    assert dollars("latest", input_text=1_000_000) == 2


def test_an_alias_moves_only_when_told_to(take):
    take({"a": CHAT, "b": CHAT, "latest": {"alias_of": "a"}})
    moved = {"a": CHAT, "b": CHAT, "latest": {"alias_of": "b"}}
    assert (take(moved).status, Alias.objects.get().model.name) == (3, "a")
    assert (take(moved, "*", "--overwrite").status, Alias.objects.get().model.name) == (0, "b")


@pytest.mark.parametrize(("provider", "at_the_edge"), [("acme", "0.4"), ("xai", "0.8")])
def test_a_threshold_in_a_key_reprices_the_whole_call(take, provider, at_the_edge):
    above = {"input_cost_per_token_above_200k_tokens": 4e-6, "output_cost_per_token_above_512k_tokens": 2e-5}
    take({"m": CHAT | above | {"litellm_provider": provider}})
    assert dollars("m", input_text=200_000) == Decimal(at_the_edge)
    assert dollars("m", input_text=200_001) == Decimal("0.800004")
    assert dollars("m", input_text=600_000, output_text=1000) == Decimal("2.42")


def test_ranges_include_their_upper_end_and_inherit_nothing_from_each_other(take):
    short = {"range": [0, 32000.0], "input_cost_per_token": 1e-6, "cache_read_input_token_cost": 1e-7}
    long = {"range": [32000.0, 64000.0], "input_cost_per_token": 3e-6}
    take({"m": {"litellm_provider": "acme", "output_cost_per_token": 8e-6, "tiered_pricing": [long, short]}})
    assert dollars("m", input_text=2000, cache_read=30_000) == Decimal("0.005")
    assert dollars("m", input_text=2001, cache_read=30_000) == Decimal("0.096003")
    assert dollars("m", input_text=100_000) == Decimal("0.3")


def test_off_peak_hours_land_on_the_sites_clock_and_weekdays(take):
    friday_evening = {"windows": [{"hours_utc": "15:00-18:00", "weekdays": [5]}], "input_cost_per_token": 1e-6}
    take({"m": CHAT | {"off_peak_pricing": friday_evening}})
    assert [(each["days"], each["start"], each["end"]) for each in fields("m")["time_prices"]] == [
        ([5], "23:00", "00:00"),
        ([6], "00:00", "02:00"),
    ]


@settings(max_examples=25)
@given(
    st.integers(0, 23),
    st.integers(0, 23),
    st.sets(st.integers(1, 7), min_size=1),
    st.sampled_from(["UTC", "Asia/Shanghai"]),
    st.sampled_from(["Asia/Shanghai", "Asia/Kolkata", "Pacific/Honolulu"]),
)
def test_local_windows_cover_just_the_instants_that_the_file_means(start, end, weekdays, weekday_zone, site_zone):
    window = {"hours_utc": f"{start:02}:00-{end:02}:00", "weekdays": sorted(weekdays)}
    local = local_windows({"windows": [window], "weekday_timezone": weekday_zone}, ZoneInfo(site_zone))
    timetable = Timetable([Window(**each) for each in local])
    for step in range(7 * 48):
        at = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * step)
        in_hours = start <= at.hour < end if start < end else at.hour >= start or at.hour < end
        meant = in_hours and at.astimezone(ZoneInfo(weekday_zone)).isoweekday() in weekdays
        assert (timetable.at(second_of_week(at.astimezone(ZoneInfo(site_zone)))) is not None) == meant


def test_off_peak_hours_are_refused_on_a_clock_with_summer_time():
    with pytest.raises(Invalid, match="changing clock"):
        local_windows({"hours_utc": "14:00-00:00"}, ZoneInfo("Europe/Berlin"))


def test_scheduled_prices_start_on_time_and_past_ones_are_in_force(take):
    schedule = [
        {"effective_at": NEXT_YEAR.isoformat(), "output_cost_per_token": 9e-6},
        {"effective_at": "2020-01-01T00:00:00Z", "input_cost_per_token": 3e-6},
    ]
    for _ in range(2):
        take({"m": CHAT | {"scheduled_pricing": schedule}})
    assert PriceVersion.objects.count() == 2
    assert fields("m")["prices"] == {"input_text": "3", "output_text": "8"}
    assert fields("m", NEXT_YEAR)["prices"] == {"input_text": "3", "output_text": "9"}
    take({"m": CHAT})
    assert fields("m", NEXT_YEAR)["prices"] == {"input_text": "2", "output_text": "8"}


def test_a_new_file_changes_prices_and_keeps_the_operators_terms(take):
    take({"m": CHAT | {"input_cost_per_token_above_200k_tokens": 4e-6}})
    own = {"group": "chat", "multiplier": "1.5", "time_multipliers": [{"start": "01:00", "end": "02:00", "input": "2"}]}
    update_model(
        PricedModel.objects.get(),
        "tests",
        aliases=["mine"],
        prices=fields("m")["prices"] | {"web_search": "0.5"},
        **own,
    )
    result = take({"m": CHAT | {"input_cost_per_token": 1e-6}})
    assert "input_text 2 -> 1" in result.text
    prices = {"input_text": "1", "output_text": "8", "web_search": "0.5"}
    assert fields("m") == own | {"currency": "USD", "prices": prices}
    assert Alias.objects.get().name == "mine"
    assert "0 to change, 1 already done" in take({"m": CHAT | {"input_cost_per_token": 1e-6}}).text


def test_prices_set_by_hand_stand_unless_overwritten(take):
    create_model("m", "tests", prices={"input_text": "5", "output_text": "6"}, multiplier="2")
    assert "set by hand" in take({"m": CHAT}).text
    assert fields("m")["prices"]["input_text"] == "5"
    take({"m": CHAT}, "m", "--overwrite")
    assert (fields("m")["prices"]["input_text"], fields("m")["multiplier"]) == ("2", "2")


def test_pictures_are_priced_by_the_call_and_embeddings_have_free_output(take):
    picture = {"litellm_provider": "acme", "mode": "image_generation", "output_cost_per_image": 0.04}
    take({"picture": picture, "vectors": CHAT | {"mode": "embedding", "output_cost_per_token": 0}})
    assert dollars("picture", per_call=2) == Decimal("0.08")
    assert fields("vectors")["prices"] == {"input_text": "2", "output_text": "0"}


def test_a_search_price_for_a_whole_prompt_is_not_charged_for_each_query(take):
    gemini = CHAT | {
        "litellm_provider": "gemini",
        "search_context_cost_per_query": {"search_context_size_medium": 0.03},
    }
    result = take({"old": gemini, "new": gemini | {"web_search_billing_unit": "per_query"}})
    assert "old: Search costs 0.03 USD a prompt" in result.text
    assert [fields(name)["prices"].get("web_search") for name in ("old", "new")] == [None, "0.03"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (CHAT | {"input_cost_per_token": 0}, "can mean unknown"),
        (CHAT | {"input_cost_per_token_above_128k_tokens": 0}, "can mean unknown"),
        (CHAT | {"input_cost_per_token": -1e-6}, "must be a number"),
        (CHAT | {"input_cost_per_token": float("nan")}, "must be a number"),
        (CHAT | {"output_cost_per_token": None}, "no output_cost_per_token"),
        ({"mode": "ocr", "ocr_cost_per_credit": 0.01}, "no counter here: ocr_cost_per_credit"),
        (CHAT | {"tiered_pricing": [{"max_results_range": [0, 5]}]}, "not by the length"),
        (CHAT | {"off_peak_pricing": {"hours_utc": "night"}}, "not HH:MM-HH:MM"),
        (CHAT | {"scheduled_pricing": [{"effective_at": "soon"}]}, "datetime"),
        ({"alias_of": "bad"}, "which was not taken"),
        ([], "Expected `object`"),
    ],
)
def test_an_entry_that_cannot_be_taken_is_listed_and_the_rest_go_in(take, entry, cause):
    result = take({"bad": entry, "good": CHAT})
    assert (result.status, cause in result.text.partition("Not taken\n  bad: ")[2]) == (3, True), result.text
    assert list(PricedModel.objects.values_list("name", flat=True)) == ["good"]


def test_zero_is_free_when_the_operator_says_so(take):
    take({"m": CHAT | {"input_cost_per_token": 0}}, "m", "--zero-is-free")
    assert fields("m")["prices"]["input_text"] == "0"


@pytest.mark.parametrize("content", ["", "[" * 100_000, "[1]", '{"data": []}'], ids=["empty", "deep", "list", "other"])
def test_another_kind_of_file_is_refused(books, tmp_path, content):
    (tmp_path / "x.json").write_text(content)
    status, text = run("import_litellm", tmp_path / "x.json", "*", "--yes")
    assert (status, text.startswith("x.json is not")) == (1, True)
