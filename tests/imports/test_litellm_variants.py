"""LiteLLM's prices for media, service tiers and regions."""

from decimal import Decimal

import pytest

from pricing.models import PricedModel
from pricing.services import update_model
from tests.imports.running import CHAT, dollars, quoted

MILLION = 1_000_000
PRIORITY = {"service_tier": "priority"}
VIDEO = {"mode": "video_generation", "output_cost_per_second": 0.1, "output_cost_per_second_1080p": 0.25}
CLIPS = {"mode": "video_generation", "output_cost_per_video_clip": {"5s": {"720p": 0.2}, "8s": {"720p": 0.4}}}
PICTURE = {"mode": "image_generation", "output_cost_per_image": 0.04}
BY_PIXEL = PICTURE | {"litellm_provider": "fal_ai", "output_cost_per_pixel": 0.04 / 2**20}
PAGES = {"mode": "ocr", "ocr_cost_per_page": 0.004, "ocr_cost_per_page_batches": 0.002}
HEARD = {"mode": "audio_transcription", "input_cost_per_second": 0.001}


@pytest.mark.parametrize(
    ("entry", "used", "options", "cost"),
    [
        (VIDEO, {"seconds": 4}, {}, "0.4"),
        (VIDEO, {"seconds": 4}, {"resolution": "720p"}, "0.4"),
        (VIDEO, {"seconds": 4}, {"resolution": "1080p"}, "1"),
        (VIDEO, {"seconds": 4}, {"size": "1080x1920"}, "1"),
        (CLIPS, {"seconds": 5}, {"resolution": "720p", "duration": "5"}, "0.2"),
        (CLIPS, {"seconds": 8}, {"resolution": "720p"}, "0.4"),
        (PICTURE | {"input_cost_per_image": 0.01}, {"images": 2, "input_images": 3}, {}, "0.11"),
        (PICTURE | {"input_cost_per_image": 0.04}, {"images": 2, "input_images": 3}, {}, "0.08"),
        (PICTURE | {"output_cost_per_image_4K": 0.15}, {"images": 2}, {"size": "4k"}, "0.3"),
        (BY_PIXEL, {"images": 1}, {"size": "1536x1024"}, "0.08"),
        ({"mode": "audio_speech", "input_cost_per_character": 1.5e-5}, {"characters": 2000}, {}, "0.03"),
        (HEARD, {"seconds": 90}, {}, "0.09"),
        (CHAT | HEARD, {"seconds": 90, "input_text": 1000}, {}, "0.002"),
        (PAGES, {"pages": 10}, {"service_tier": "batch"}, "0.02"),
        (CHAT | {"cache_read_input_audio_token_cost": 3e-7}, {"cache_read_audio": MILLION}, {}, "0.3"),
        (CHAT | {"input_cost_per_token_flex": 1e-6}, {"input_text": MILLION}, {"service_tier": "flex"}, "1"),
        (
            CHAT | {"regional_processing_uplift_multiplier_eu": 1.1},
            {"input_text": MILLION},
            {"inference_geo": "eu"},
            "2.2",
        ),
        (
            CHAT | {"provider_specific_entry": {"us": 1.1, "fast": 2}},
            {"input_text": MILLION},
            {"inference_geo": "us", "speed": "fast"},
            "4.4",
        ),
    ],
)
def test_an_imported_call_costs_what_the_entry_says(take, entry, used, options, cost):
    assert take({"m": {"litellm_provider": "acme"} | entry}).status == 0
    assert (dollars("m", options=options, **used), quoted("m", options=options, **used).flags) == (Decimal(cost), [])


def test_a_resolution_above_all_that_the_file_prices_is_unpriced(take):
    take({"m": {"litellm_provider": "acme"} | VIDEO})
    assert quoted("m", options={"resolution": "4k"}, seconds=1).unpriced == ["resolution=4k"]


def test_a_size_in_the_name_turns_a_price_for_a_pixel_into_one_for_a_picture(take):
    take({"hd/1000-x-2000/m": {"litellm_provider": "acme", "mode": "image_generation", "input_cost_per_pixel": 4e-8}})
    assert dollars("hd/1000-x-2000/m", images=1) == Decimal("0.08")


def test_a_service_tier_follows_the_length_of_the_call_and_covers_reasoning(take):
    long = {"input_cost_per_token_above_200k_tokens": 4e-6, "output_cost_per_token_above_200k_tokens": 12e-6}
    priority = {"input_cost_per_token_priority": 4e-6, "output_cost_per_token_priority": 16e-6}
    stated_for_long = {"input_cost_per_token_above_200k_tokens_priority": 7e-6}
    take({"m": CHAT | long | priority | stated_for_long | {"output_cost_per_reasoning_token": 8e-6}})
    assert dollars("m", options=PRIORITY, input_text=1000, reasoning=1000) == Decimal("0.02")
    assert dollars("m", options=PRIORITY, input_text=MILLION, output_text=MILLION) == 7 + 24


def test_qwens_thinking_price_covers_the_whole_answer_and_its_explicit_cache_is_cheaper(take):
    caches = {"cache_read_input_token_cost": 4e-7, "explicit_cache_read_input_token_cost": 2e-7}
    take({"m": CHAT | caches | {"litellm_provider": "dashscope", "output_cost_per_reasoning_token": 2e-5}})
    assert dollars("m", output_text=MILLION) == 8
    assert dollars("m", output_text=MILLION, reasoning=MILLION) == 40
    assert dollars("m", cache_read=MILLION) == Decimal("0.4")
    assert dollars("m", options={"cache_type": "ephemeral"}, cache_read=MILLION) == Decimal("0.2")


def test_later_files_replace_their_own_variants_and_keep_the_operators(take):
    take({"m": CHAT | {"input_cost_per_token_flex": 1e-6}})
    model = PricedModel.objects.get()
    stored = model.versions.get().fields
    variants = [*stored["variants"], {"when": {"speed": "fast"}, "factor": "3"}]
    update_model(model, "tests", variants=variants, prices=stored["prices"] | {"tool.shell": "0.5"})
    take({"m": CHAT | {"input_cost_per_token_priority": 3e-6}})
    assert (
        "m: [service_tier=priority] input_text 3 -> 5\n"
        in take({"m": CHAT | {"input_cost_per_token_priority": 5e-6}}).text
    )
    assert dollars("m", options=PRIORITY | {"speed": "fast"}, input_text=MILLION, **{"tool.shell": 2}) == 16
    assert quoted("m", options={"service_tier": "flex"}, input_text=1).unpriced == ["service_tier=flex"]


def test_a_model_that_has_left_the_file_is_named_and_keeps_its_prices(take):
    take({"acme/gone": CHAT, "acme/stays": CHAT}, "*", "--drop-prefix", "acme/")
    result = take({"other/gone": CHAT, "acme/stays": CHAT}, "other/*")
    assert "  gone: It is no longer in the file" in result.text
    assert "stays" not in result.text
    assert dollars("gone", input_text=MILLION) == 2
