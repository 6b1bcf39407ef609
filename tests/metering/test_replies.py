"""What the customer sees of a reply, and the bill that follows."""

import json

import pytest

from tests.metering.test_requests import CHAT, GEMINI, IMAGES, MESSAGES, RESPONSES, VIDEOS, read

USAGE = {"prompt_tokens": 30, "completion_tokens": 8}
PIECE = {"choices": [{"index": 0, "delta": {"content": "账房先生" * 25}}]}


def events(*values, newline="\n"):
    lines = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return "".join(f"data: {line}{newline}{newline}" for line in lines).encode()


def whole(body, path=CHAT, **fields):
    reply = read(path, **fields).reply()
    return reply, json.loads(reply.relay_whole(json.dumps(body).encode()))


def streamed(values, path=CHAT, **fields):
    reply = read(path, stream=True, **fields).reply()
    return reply, reply.relay(events(*values)) + reply.finish()


def test_the_upstreams_cost_is_taken_out_and_the_served_tier_is_billed():
    body = {"choices": [], "provider": "Azure", "service_tier": "default", "usage": USAGE | {"cost_in_usd_ticks": 9}}
    reply, shown = whole(body, service_tier="priority")
    assert shown == {"choices": [], "service_tier": "default", "usage": USAGE}
    assert reply.bill() == {
        "model": "m",
        "options": {"service_tier": "default"},
        "usage": USAGE,
        "usage_format": "openai",
    }


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_stream_is_read_however_it_is_cut_and_unasked_usage_is_hidden(size, newline):
    stream = b": PING\n\n" + events(PIECE, {"choices": [], "usage": USAGE}, "[DONE]", newline=newline)
    reply = read(stream=True).reply()
    sent = b"".join(reply.relay(stream[start : start + size]) for start in range(0, len(stream), size))
    assert sent + reply.finish() == b": PING\n\n" + events(PIECE, "[DONE]")
    assert reply.bill() == {"model": "m", "usage": USAGE, "usage_format": "openai"}


def test_usage_is_shown_to_a_client_that_asked():
    _, sent = streamed([{"choices": [], "usage": USAGE}, "[DONE]"], stream_options={"include_usage": True})
    assert b"prompt_tokens" in sent


def test_a_broken_stream_is_billed_for_its_output_so_far():
    reply, _ = streamed([PIECE, PIECE])
    assert (reply.served, reply.bill()["usage"]["output_text"], reply.bill()["estimated"]) == (True, 140, True)

    start = {"type": "message_start", "message": {"usage": {"input_tokens": 30, "output_tokens": 1}}}
    reply, _ = streamed([start, {"type": "content_block_delta", "delta": {"text": "word " * 80}}], MESSAGES)
    assert reply.bill()["usage"] == [{"input_tokens": 30, "output_tokens": 1}, {"output_tokens": 100}]


def test_a_failure_before_any_output_is_free_and_its_words_are_replaced():
    role = {"choices": [{"delta": {"role": "assistant"}}]}
    reply, sent = streamed([role, {"error": {"type": "invalid_request_error", "message": "quota left: $41.77"}}])
    assert (reply.served, b"41.77" in sent) == (False, False)
    _, sent = streamed([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}], MESSAGES)
    assert b"Overloaded" in sent


def test_a_web_page_is_not_a_served_reply():
    reply = read().reply()
    reply.relay_whole(b"<html>New API</html>")
    assert not reply.served


def test_hosted_tools_are_billed_by_the_uses_that_the_reply_shows():
    searches = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
    items = [*searches, {"type": "file_search_call", "id": "fs_1"}]
    response = {"id": "resp_1", "output": items, "usage": {"input_tokens": 3, "output_tokens": 4}}
    stream = [{"type": "response.output_item.done", "item": item} for item in items]
    asked = [{"type": name} for name in ("web_search", "file_search", "code_interpreter")]
    reply, _ = streamed([*stream, {"type": "response.completed", "response": response}], RESPONSES, tools=asked)
    assert (reply.bill()["web_searches"], reply.bill()["units"]) == (2, {"tool.file_search": 1})
    assert reply.stored_ids == {"resp_1", "fs_1"}


def test_a_search_that_the_usage_omits_is_still_billed():
    assert whole({"usage": USAGE}, model="gpt-4o-search-preview")[0].bill()["web_searches"] == 1
    assert whole({"usage": USAGE}, enable_search=True)[0].bill()["units"] == {"tool.enable_search": 1}
    body = {"content": [{"type": "server_tool_use", "name": "web_search"}], "usage": {"input_tokens": 3}}
    assert whole(body, MESSAGES)[0].bill()["web_searches"] == 1
    body["usage"]["server_tool_use"] = {"web_search_requests": 2}
    assert "web_searches" not in whole(body, MESSAGES)[0].bill()


def test_a_gemini_stream_can_be_passed_on_as_one_array():
    grounded = {"finishReason": "STOP", "groundingMetadata": {"webSearchQueries": ["a", "b", "a", ""]}}
    chunks = [{"candidates": [{}]}, {"candidates": [grounded], "usageMetadata": {"promptTokenCount": 3}}]
    reply = read(GEMINI).reply()
    reply.as_array = True
    assert json.loads(reply.relay(events(*chunks)) + reply.finish()) == chunks
    assert (reply.bill()["web_searches"], "estimated" in reply.bill()) == (2, False)


def test_pictures_are_billed_as_they_were_made():
    reply, _ = whole({"data": [{"url": "a"}, {"error": {}, "url": "b"}], "quality": "high"}, IMAGES, n=4)
    assert (reply.bill()["units"], reply.bill()["options"]) == ({"images": 2}, {"quality": "high"})
    assert not whole({"data": []}, IMAGES)[0].served


def test_a_poll_shows_nothing_of_the_site_and_bills_the_suppliers_figures():
    suppliers = {"duration": 8, "resolution": "1080p", "usage": {"completion_tokens": 900}}
    task = {
        "task_id": "t",
        "status": "SUCCESS",
        "quota": 5,
        "group": "vip",
        "result_url": "http://up/t",
        "data": suppliers,
    }
    reply, shown = whole({"code": "success", "data": task}, VIDEOS)
    assert shown == {"code": "success", "data": {"task_id": "t", "status": "SUCCESS", "result_url": None}}
    bill = reply.bill()
    assert (reply.succeeded, bill["units"], bill["usage"]["completion_tokens"]) == (True, {"seconds": "8.0"}, 900)


@pytest.mark.parametrize("path", [CHAT, RESPONSES, MESSAGES, GEMINI, IMAGES, VIDEOS, "/v1/rerank"])
@pytest.mark.parametrize("value", [None, 1, "x", [1, None], {"x": []}, [{"content": 1, "type": 2}]])
def test_a_reply_of_any_shape_is_read(path, value):
    names = ("choices", "usage", "usageMetadata", "output", "content", "candidates", "data", "type", "delta", "meta")
    body = dict.fromkeys(names, value)
    assert whole(body, path)[0].bill()["model"] == streamed([body], path)[0].bill()["model"] == "m"


def test_a_failure_that_is_answered_with_200_is_free():
    assert not whole({"success": False, "message": "No channel"})[0].served


def test_usage_that_a_gateway_left_in_another_protocols_words_is_read_as_such():
    claudes = {"input_tokens": 30, "output_tokens": 8, "cache_read_input_tokens": 0}
    assert whole({"usage": claudes})[0].bill()["usage_format"] == "anthropic"
    assert whole({"usage": USAGE}, MESSAGES)[0].bill()["usage_format"] == "openai"
    assert whole({"usage": USAGE | {"input_tokens": 30}})[0].bill()["usage_format"] == "openai"


def test_thoughts_that_gemini_shows_are_not_billed_twice():
    candidate = {"content": {"parts": [{"text": "word " * 80, "thought": True}]}}
    usage = {"promptTokenCount": 3, "thoughtsTokenCount": 120}
    assert whole({"candidates": [candidate], "usageMetadata": usage}, GEMINI)[0].bill()["usage"] == usage


def test_a_reranks_tokens_are_found_among_its_billed_units():
    reply, _ = whole({"meta": {"tokens": {"input_tokens": None}, "billed_units": {"total_tokens": 50}}}, "/v1/rerank")
    assert reply.bill()["usage"] == {"prompt_tokens": 50}
