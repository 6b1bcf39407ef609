"""Each protocol, from a customer's request through the meter to its bill."""

import gzip
import json
import zlib

import brotli
import pytest

from gateway.meter.bodies import MAX_BODY_BYTES, zstd
from metering.forms import parse_form
from pricing.models import ServiceLine
from tests.site import at_once
from tests.upstreams.metered import ANSWER, CHAT, USAGE
from tests.upstreams.vendor import KEY

TOKENS = {"input_text": "2", "output_text": "8"}
RESPONSE_USAGE = {"input_tokens": 3000, "output_tokens": 800}
GEMINIS = {
    "candidates": [{"content": {"parts": [{"text": "hello"}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 3000, "candidatesTokenCount": 800},
}


@pytest.mark.parametrize(
    ("path", "answer", "charged"),
    [
        (CHAT, ANSWER, "0.012400"),
        ("/v1/completions", {"choices": [{"text": "hello"}], "usage": USAGE}, "0.012400"),
        ("/v1/responses", {"id": "resp_1", "output": [], "usage": RESPONSE_USAGE}, "0.012400"),
        ("/v1/responses/compact", {"output": [], "usage": RESPONSE_USAGE}, "0.012400"),
        ("/v1/messages", {"content": [], "usage": RESPONSE_USAGE}, "0.012400"),
        ("/v1beta/models/card:generateContent", GEMINIS, "0.012400"),
        ("/v1/embeddings", {"data": [{"embedding": [0.1]}], "usage": {"prompt_tokens": 500}}, "0.001000"),
        ("/v1/rerank", {"results": [], "usage": {"total_tokens": 500}}, "0.001000"),
        ("/v1/rerank", {"results": [], "meta": {"tokens": {"input_tokens": 500}}}, "0.001000"),
    ],
)
def test_a_call_is_forwarded_and_billed_by_its_usage(meter, path, answer, charged):
    meter.vendor.answer(answer, x_oneapi_request_id="theirs")
    response = meter.ask(path)
    bill = meter.bill(response)
    assert (response.json(), meter.vendor.seen[0].path) == (answer, path)
    assert (bill["charged"], bill["flags"], bill["channel"], bill["upstream_id"]) == (charged, [], "main", "theirs")


@pytest.mark.parametrize(
    ("answer", "headers", "kept"),
    [
        (ANSWER | {"id": "gen-1"}, {}, "gen-1"),
        ([{"id": "gen-1", "choices": []}, {"id": "gen-2", "choices": [], "usage": USAGE}, "[DONE]"], {}, "gen-1"),
        (ANSWER | {"id": "gen\x00"}, {}, None),
        (ANSWER, {"x_generation_id": "gen-1", "x_request_id": "a-proxys"}, "gen-1"),
        (ANSWER | {"id": "gen-1"}, {"x_generation_id": "gen-1", "x_oneapi_request_id": "a-relays"}, "a-relays"),
    ],
)
def test_a_call_keeps_the_id_by_which_its_upstream_bills_it(meter, answer, headers, kept):
    meter.vendor.answer(answer, **headers)
    assert meter.bill(meter.ask(stream=isinstance(answer, list))).get("upstream_id") == kept


def test_calls_at_once_are_each_billed_once(meter):
    responses = at_once(lambda _: meter.ask(max_tokens=1000), range(48))
    meter.wait_for_holds_to_end()
    assert {response.status_code for response in responses} == {200}
    assert str(meter.site.balance("alice")) == "9.404800"


@pytest.mark.parametrize("place", ["x-api-key", "x-goog-api-key", "query"])
def test_the_customers_key_may_come_anywhere_and_never_goes_upstream(meter, place):
    headers = {"Authorization": "", place: meter.key, "Cookie": "session=1", "User-Agent": meter.key, "x-app": "cli"}
    response = meter.ask(CHAT + (f"?key={meter.key}" if place == "query" else ""), headers=headers)
    seen = meter.vendor.seen[0]
    assert (response.status_code, seen.headers["authorization"], seen.headers["x-app"]) == (200, f"Bearer {KEY}", "cli")
    assert meter.key not in str(seen)
    assert "cookie" not in seen.headers


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("zstd", zstd.compress),
        ("br", lambda b: brotli.compress(b, quality=1)),
    ],
)
def test_a_compressed_body_is_read_within_the_limit(meter, encoding, compress):
    def post(content):
        return meter.send("POST", CHAT, headers={"Content-Encoding": encoding}, content=content).status_code

    body = json.dumps({"model": "card", "messages": [{"role": "user", "content": "word " * 30_000}]}).encode()
    assert (post(compress(body)), meter.vendor.seen[0].body) == (200, body)
    assert (post(compress(bytes(MAX_BODY_BYTES + 1))), post(b"\xffnot compressed")) == (413, 400)


def test_the_upstream_gets_its_own_name_for_the_model_and_the_customer_never_sees_it(meter):
    meter.site.ok("PATCH", f"/channels/{meter.channel['id']}", {"upstream_models": {"card": "ep-123"}})
    meter.vendor.answer(ANSWER | {"model": "ep-123"})
    response = meter.ask()
    meter.vendor.answer(GEMINIS)
    meter.ask("/v1beta/models/card:generateContent")
    assert (meter.vendor.seen[0].json["model"], meter.vendor.seen[1].path) == (
        "ep-123",
        "/v1beta/models/ep-123:generateContent",
    )
    assert (response.json()["model"], meter.bill(response)["model"]) == ("card", "card")


def test_a_key_with_a_line_is_served_and_priced_by_that_line_alone(meter):
    ServiceLine.objects.create(name="economy", factor="0.5")
    key = meter.site.key("alice", line="economy")["key"]
    assert meter.ask(key=key).status_code == 404
    meter.site.ok(
        "POST", "/channels", {"name": "cheap", "url": meter.vendor.url, "models": ["card"], "line": "economy"}
    )
    bills = [meter.bill(meter.ask(key=each)) for each in (key, meter.key)]
    assert [(bill["channel"], bill["charged"]) for bill in bills] == [("cheap", "0.006200"), ("main", "0.012400")]


def test_the_tier_that_was_served_is_billed_and_not_the_one_asked_for(meter):
    model = meter.model("tiered", prices=TOKENS, variants=[{"when": {"service_tier": "priority"}, "factor": "2"}])
    charged = []
    for served in ("priority", "default"):
        meter.vendor.answer(ANSWER | {"service_tier": served})
        charged.append(meter.bill(meter.ask(model=model, service_tier="fast"))["charged"])
    assert charged == ["0.024800", "0.012400"]


def test_a_priced_tool_is_served_and_billed_for_each_use(meter):
    model = meter.model("searcher", prices=TOKENS | {"tool.file_search": "0.02"})
    meter.vendor.answer({"output": [{"type": "file_search_call"}] * 2, "usage": RESPONSE_USAGE})
    response = meter.ask("/v1/responses", model=model, tools=[{"type": "file_search", "vector_store_ids": ["vs_1"]}])
    assert meter.bill(response)["charged"] == "0.052400"


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0}, {"inputTokens": 5}, {"prompt_tokens": -5, "x": 1}])
def test_a_reply_without_usage_that_can_be_read_is_billed_at_its_estimate(meter, usage):
    meter.vendor.answer({"choices": [{"message": {"content": "账房" * 500}}], "usage": usage})
    bill = meter.bill(meter.ask())
    assert (bill["flags"], bill["counters"]["output_text"]) == (["estimated"], 700)


def test_pictures_are_billed_by_number_and_quality(meter):
    variants = [{"when": {"quality": "high"}, "factor": "3"}, {"when": {"quality": "low"}}]
    model = meter.model("painter", prices={"images": "0.2"}, variants=variants)
    meter.vendor.answer({"data": [{"b64_json": "AA"}] * 2})
    bill = meter.bill(meter.ask("/v1/images/generations", model=model, n=3, quality="high", background="transparent"))
    assert (bill["charged"], bill["flags"]) == ("1.200000", [])
    assert meter.ask("/v1/images/generations", model=model, quality="ultra").status_code == 400
    assert meter.ask("/v1/images/generations", model="cent", size="4096x4096").status_code == 400

    meter.vendor.answer([{"type": "image_edit.completed", "b64_json": "AA", "quality": "high"}])
    form = {"data": {"model": model, "stream": "true"}, "files": {"image": ("a.png", b"\x89PNG", "image/png")}}
    assert meter.bill(meter.send("POST", "/v1/images/edits", **form))["charged"] == "0.600000"
    seen = meter.vendor.seen[-1]
    assert parse_form(seen.body, seen.headers["content-type"])["image"][0].content == b"\x89PNG"


def test_a_picture_from_gemini_is_billed_as_one(meter):
    model = meter.model("gemini-image", prices={"images": "0.3"})
    picture = {"content": {"parts": [{"inlineData": {"mimeType": "image/png", "data": "AA"}}]}}
    meter.vendor.answer(GEMINIS | {"candidates": [picture]})
    assert meter.bill(meter.ask(f"/v1beta/models/{model}:generateContent", model=model))["charged"] == "0.300000"


def test_speech_is_billed_by_its_characters(meter):
    model = meter.model("speaker", prices={"characters": "100"})
    meter.vendor.answer(b"ID3 sound", Content_Type="audio/mpeg")
    response = meter.ask("/v1/audio/speech", model=model, input="你好" * 50, speed=1.5)
    assert (response.content, response.headers["content-type"]) == (b"ID3 sound", "audio/mpeg")
    assert (meter.bill(response)["charged"], meter.bill(response)["flags"]) == ("0.010000", [])


@pytest.mark.parametrize(
    ("answer", "kind", "charged", "flags"),
    [
        ({"text": "hi", "usage": {"type": "duration", "seconds": 27}}, "application/json", "0.270000", []),
        (b"1\n00:00:00,000 --> 00:00:01,000\nhi\n", "text/plain", "0.100000", ["estimated"]),
    ],
)
def test_a_transcription_is_billed_by_its_length(meter, answer, kind, charged, flags):
    model = meter.model("listener", prices={"seconds": "0.01"})
    meter.vendor.answer(answer, Content_Type=kind)
    response = meter.send("POST", "/v1/audio/transcriptions", data={"model": model}, files={"file": b"\1" * 160_000})
    assert (meter.bill(response)["charged"], meter.bill(response)["flags"]) == (charged, flags)


def test_the_list_of_models_is_what_this_key_may_call_even_with_an_empty_wallet(meter):
    meter.model("cat-unlisted", prices=TOKENS, listed=False)
    keys = meter.key, meter.customer("bob", None, models=["ca*"])
    listed = [[model["id"] for model in meter.send("GET", "/v1/models", key=key).json()["data"]] for key in keys]
    assert listed == [["card", "cent"], ["card"]]


def test_counting_tokens_is_free_and_cannot_be_made_to_generate(meter):
    meter.vendor.answer({"input_tokens": 12, "content": "a free reply"})
    assert meter.ask("/v1/messages/count_tokens").json() == {"input_tokens": 12}
    counted = meter.ask("/v1beta/models/card:countTokens", contents=[{"parts": [{"text": "word " * 80}]}])
    assert counted.json()["totalTokens"] == pytest.approx(100, abs=5)
    assert (len(meter.vendor.seen), meter.site.balance("alice")) == (1, 10)
