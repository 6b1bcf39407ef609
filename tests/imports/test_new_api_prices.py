from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from pricing.models import PriceVersion
from tests.imports.new_api import MODEL, without
from tests.imports.running import quoted

MILLION = 1_000_000
NOT_PRICES = [
    *("", "p *", "p * c", "len * 2", "max(p, 1) * 2", "p * 2 - cr", "p / 0", "(" * 2000 + "p" + ")" * 2000),
    *("+".join("p" * 2000), "len * 2 > 9 ? p : p * 2", 'header("x") == "y" ? p : p * 2', "p ||| when(true) * 2"),
    *('hour("UTC") < 8 && len < 9 ? p : p * 2', 'hour("Mars") < 8 ? p : p * 2', "hour(1) < 8 ? p : p * 2"),
]
BY_RESOLUTION = 'u("resolution") == "1080P" ? tier("high", u("seconds") * 0.3) : tier("low", u("seconds") * 0.1)'
THINKING = 'len <= 100 ? p + c * (param("enable_thinking") == true ? 8 : 2) : p * 3 + c * 9'


def imported():
    return without(PriceVersion.objects.get(model__name="chat").fields, "chars_per_token")


def expression(text):
    return MODEL | {"billing_mode": "tiered_expr", "billing_expr": text}


def old_dollars(model="chat", at=None, options=None, **counters):
    priced = quoted(model, at, options, **counters)
    assert priced.flags == []
    return Decimal(priced.cost_micro) / 7_300_000


def test_ratios_become_yuan_for_a_million_tokens(move):
    move(
        "--quota-per-unit",
        "250000",
        models=[MODEL | {"cache_ratio": 0.1, "audio_ratio": 2, "audio_completion_ratio": 3}],
    )
    assert imported()["prices"] == {
        "input_text": "36.5",
        "output_text": "146",
        "cache_read": "3.65",
        "cache_write_5m": "45.625",
        "cache_write_1h": "73",
        "input_audio": "73",
        "output_audio": "219",
    }


def test_a_price_for_a_call_is_in_dollars(move):
    move(models=[MODEL | {"quota_type": 1, "model_price": 0.04}])
    assert imported() == {"prices": {"per_call": "0.292"}}


def test_an_expression_by_length_becomes_tiers(move):
    expression = 'v1:len <= 200000 ? tier("short", p * 1 + c * 10) : tier("long", p * 2 + c * 20)'
    move(models=[MODEL | {"billing_mode": "tiered_expr", "billing_expr": expression}])
    assert imported() == {
        "prices": {"input_text": "7.3", "output_text": "73"},
        "tiers": [{"min_input": 200_001, "prices": {"input_text": "14.6", "output_text": "146"}}],
    }


@pytest.mark.parametrize(
    "model",
    [
        MODEL | {"model_ratio": 37.5},
        MODEL | {"model_name": "chat-*"},
        without(MODEL, "completion_ratio"),
        *(MODEL | {"billing_mode": "tiered_expr", "billing_expr": expression} for expression in NOT_PRICES),
    ],
)
def test_a_price_that_cannot_be_carried_over_is_never_guessed(move, model):
    assert move(models=[model]).status == 3
    assert not PriceVersion.objects.filter(model__name__startswith="chat").exists()


@pytest.mark.parametrize(
    ("text", "used", "options", "dollars"),
    [
        ('tier("request", fixed(0.02))', {"input_text": 5}, {}, "0.02"),
        ('tier("picture", fixed(0.02)) * image_count', {"images": 3}, {}, "0.06"),
        ('(tier("a", p * 2 + 0.5 * cr + p)) * 2', {"input_text": MILLION, "cache_read": MILLION}, {}, "7"),
        ("len < 9 ? fixed(0.5) : p * 2", {"input_text": 8}, {}, "0.5"),
        ("len < 9 ? fixed(0.5) : p * 2", {"input_text": MILLION}, {}, "2"),
        (
            'p * (param("service_tier") == "priority" ? 4 : 2)',
            {"input_text": MILLION},
            {"service_tier": "priority"},
            "4",
        ),
        (BY_RESOLUTION, {"seconds": 5}, {"resolution": "1080p"}, "1.5"),
        (BY_RESOLUTION, {"seconds": 5}, {"resolution": "720p"}, "0.5"),
        ('u("tokens") * 9 / 1000000', {"output_text": MILLION}, {}, "9"),
        (THINKING, {"output_text": MILLION}, {}, "2"),
        (THINKING, {"reasoning": MILLION}, {}, "8"),
        (THINKING, {"input_text": MILLION, "reasoning": MILLION}, {}, "12"),
    ],
)
def test_a_call_costs_what_its_expression_comes_to(move, text, used, options, dollars):
    assert move(models=[expression(text)]).status == 0
    assert old_dollars(options=options, **used) == Decimal(dollars)


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "UTC"])
def test_peak_hours_hold_at_every_hour_of_a_week(move, zone):
    weekday, hour = f'weekday("{zone}")', f'hour("{zone}")'
    peak = f"{weekday} >= 1 && {weekday} <= 5 && (({hour} >= 9 && {hour} < 12) || ({hour} >= 14 && {hour} < 18))"
    move(models=[expression(f'{peak} ? tier("peak", p * 2 + c * 8) : tier("off_peak", p * 1 + c * 4)')])
    for hours in range(7 * 24):
        at = (datetime.now(UTC) + timedelta(hours=hours)).astimezone(ZoneInfo(zone))
        is_peak = at.isoweekday() <= 5 and at.hour in (9, 10, 11, 14, 15, 16, 17)
        assert old_dollars(at=at, input_text=MILLION) == (2 if is_peak else 1)


def test_cached_pictures_keep_their_own_price(move):
    result = move(models=[expression('tier("standard", p * 5 + cr * 1.25 + img * 8 + img_cr * 2 + c * 30)')])
    assert "left out" not in result.text
    assert old_dollars(cache_read_image=MILLION) == 2
    assert old_dollars(input_image=MILLION, cache_read=MILLION, output_image=MILLION) == Decimal("39.25")


def test_writes_for_twelve_hours_take_another_price_and_the_preview_says_so(move):
    result = move(models=[expression('tier("standard", p * 5 + cc12h * 9 + c * 30)')])
    assert "chat: The price of cc12h is left out. Those tokens are billed as cache_write_1h." in result.text


def test_video_is_priced_by_the_second_unless_the_old_site_billed_the_clip(move):
    flat = MODEL | {"quota_type": 1, "model_price": 0.3}
    names = ["sora-2", "sora-2-clip", "veo-3.1", "kling-v2"]
    relayed = flat | {"model_name": "relayed", "supported_endpoint_types": ["openai-video"]}
    move("--per-call", "*-clip", models=[relayed, *(flat | {"model_name": name} for name in names)])
    assert [old_dollars(name, seconds=10) * 10 for name in [*names, "relayed"]] == [30, 3, 30, 3, 30]
    assert round(old_dollars("sora-2", options={"size": "1792x1024"}, seconds=10), 4) == 5


def test_dall_e_keeps_the_factors_for_size_and_quality(move):
    move(models=[MODEL | {"model_name": "dall-e-3", "quota_type": 1, "model_price": 1}])
    choices = [
        {"size": size, "quality": quality} for size in ("1024x1024", "1024x1792") for quality in ("standard", "hd")
    ]
    assert [old_dollars("dall-e-3", options=each, images=1) for each in choices] == [1, 2, 2, 3]


def test_charges_that_the_answer_does_not_show_are_noted(move):
    text = move(models=[MODEL | {"model_name": name} for name in ("gpt-5", "gemini-2.5-flash", "chat")]).text
    assert "gpt-5: new-api also charges for web searches" in text
    assert "gemini-2.5-flash: new-api has a price of its own for Gemini's audio" in text
    assert "chat: new-api" not in text
