"""Tiers, regions and hosted tools: refused without a price, and billed with one."""

import pytest
from test_access import CHAT, refusal
from test_billing import every_protocol, read, whole_and_streamed

ADDITIONAL_TOOLS = {"type": "additional_tools", "role": "developer", "tools": [{"type": "image_generation"}]}
CLAUDES_SEARCH = {"type": "web_search_20250305", "name": "web_search"}


@pytest.mark.parametrize(
    "dearer",
    [
        {"service_tier": "priority"},
        {"service_tier": "fast"},
        {"service_tier": "ultrafast"},
        {"service_tier": "PRIORITY"},
        {"extra_body": {"service_tier": "priority"}},
        {"model": "claude", "speed": "fast"},
        {"model": "claude", "inference_geo": "us"},
        {"model": "gemini", "imageConfig": {"imageSize": "4K"}},
        {"model": "gemini", "tools": [{"googleMaps": {}}]},
        {"model": "vllm", "enable_search": True},
        {"model": "vllm", "extra_body": {"enable_search": True}},
        {"plugins": [{"id": "web"}]},
    ],
    ids=str,
)
def test_what_has_no_price_is_not_served(alice, upstream, dearer):
    assert refusal(alice.post("/v1/chat/completions", **CHAT | dearer)) == (400, "unpriced")
    assert not upstream.requests


def test_a_tool_is_found_among_the_input_too(alice, upstream):
    response = alice.post("/v1/responses", model="gpt", input=[ADDITIONAL_TOOLS, *CHAT["messages"]])
    assert refusal(response) == (400, "unpriced")
    assert not upstream.requests


def test_the_tier_auto_does_not_become_geminis_priority(alice, upstream):
    assert alice.receipt(alice.ask(model="gemini", service_tier="auto"))["charged"] == "0.010000"
    assert "priority" not in str(upstream.requests).lower()


@every_protocol
@whole_and_streamed
@pytest.mark.parametrize(("prompt", "charged"), [("Hi", "0.021800"), ("busy", "0.010900")])
def test_the_tier_that_served_is_billed(alice, upstream, protocol, stream, prompt, charged):
    response = alice.ask(protocol, "gpt-plus", prompt, stream=stream, service_tier="priority")
    read(response, stream)
    receipt = alice.receipt(response)
    was_passed_on = upstream.requests[0].get("service_tier") == "priority"
    assert (receipt["charged"], receipt["flags"]) == (charged if was_passed_on else "0.010900", [])
    assert was_passed_on or protocol == "messages"


def test_a_region_with_a_price_is_billed(alice, upstream):
    response = alice.ask("messages", "claude-plus", extra_body={"inference_geo": "us"})
    assert upstream.requests[0]["inference_geo"] == "us"
    assert alice.receipt(response)["charged"] == "0.013695"


@whole_and_streamed
@pytest.mark.parametrize(("prompt", "uses"), [("Hi", None), ("files", 3)])
def test_each_use_of_a_hosted_tool_is_billed(alice, stream, prompt, uses):
    tools = [{"type": "file_search", "vector_store_ids": ["vs_1"]}]
    response = alice.ask("responses", "gpt-plus", prompt, stream=stream, tools=tools)
    read(response, stream)
    assert alice.receipt(response)["counters"].get("tool.file_search") == uses


@pytest.mark.parametrize(("prompt", "charged"), [("Hi", "0.010000"), ("maps", "0.110000")])
def test_google_maps_is_billed_when_it_is_used(alice, prompt, charged):
    receipt = alice.receipt(alice.ask(model="gemini-plus", prompt=prompt, tools=[{"googleMaps": {}}]))
    assert (receipt["charged"], receipt["flags"]) == (charged, [])


@whole_and_streamed
@pytest.mark.parametrize(("prompt", "searches"), [("Hi", None), ("search", 2)])
def test_an_openai_models_searches_are_billed_through_anthropics_protocol(alice, stream, prompt, searches):
    response = alice.ask("messages", "gpt", prompt, stream=stream, tools=[CLAUDES_SEARCH])
    read(response, stream)
    assert alice.receipt(response)["counters"].get("web_search") == searches


@whole_and_streamed
def test_a_model_that_always_searches_is_billed_one_search_whatever_its_public_name(alice, stream):
    response = alice.ask(model="searcher", stream=stream)
    read(response, stream)
    assert alice.receipt(response)["counters"]["web_search"] == 1


@pytest.mark.parametrize(("model", "searches"), [("claude", None), ("vllm", 1)])
def test_a_search_that_is_offered_is_billed_once_unless_the_upstream_counts_them(alice, model, searches):
    response = alice.ask(model=model, web_search_options={"search_context_size": "low"})
    assert alice.receipt(response)["counters"].get("web_search") == searches
