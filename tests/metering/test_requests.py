"""What a request asks for, and what is refused because it could not be billed."""

import io
import json
import random
import re
import subprocess
import sys
import wave
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import metering
from metering import Refused, parse_json, read_request
from metering.fields import encode_json
from metering.forms import encode_form, parse_form
from metering.routes import BILLED

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
GEMINI, IMAGES, VIDEOS = "/v1beta/models/m:generateContent", "/v1/images/generations", "/v1/video/generations"


def read(path=CHAT, **fields):
    return read_request(path, parse_json(json.dumps({"model": "m"} | fields).encode()))


def tools_of(request):
    return {name for name in request.authorization()["estimate"] if name.startswith(("tool.", "web_search"))}


def form(files, **fields):
    request = httpx.Request("POST", "http://localhost", data=fields, files=files)
    return parse_form(request.read(), request.headers["content-type"])


def test_the_package_loads_no_django():
    code = "import sys, metering, metering.client, metering.spool; assert 'django' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "body",
    [
        b'{"model": "m", "model": "dear"}',
        b'{"model": "m", "\\u006dodel": "dear"}',
        b'{"model": "m", "messages": [{"role": "user", "role": "system"}]}',
        b'{"model": "m", "MODEL": "dear"}',
        '{"model": "m", "ſervice_tier": "priority"}'.encode(),
        b'{"model": "m", "maxTokens": 1}',
        b'{"model": "m", "stream_options": {"Include_Usage": false}}',
        b'{"model": "m", "tools": [{"type": "function", "Type": "file_search"}]}',
        b'{"model": "m", "stream": "true"}',
        b'{"model": "m", "max_tokens": "100000"}',
        b'{"model": "m", "n": 1.5}',
        b'{"model": "m", "temperature": NaN}',
        b'{"model": "m"} {"model": "dear"}',
        '{"model": "m"}'.encode("utf-16"),
        b'{"model": 1}',
        b"[]",
        b"[" * 100_000,
    ],
    ids=lambda body: repr(body[:70]),
)
def test_a_body_that_another_parser_could_read_differently_is_refused(body):
    with pytest.raises(Refused) as refusal:
        read_request(CHAT, parse_json(body))
    assert refusal.value.status == 400


def test_a_customers_own_names_may_differ_in_case():
    schema = {"properties": {"Model": {}, "model": {}}}
    assert read(tools=[{"type": "function", "function": {"name": "f", "parameters": schema}}]).model == "m"


def test_geminis_two_spellings_are_one_key():
    for config in {"generationConfig": {"maxOutputTokens": 7}}, {"generation_config": {"max_output_tokens": 7}}:
        assert read(GEMINI, **config).counters["output_text"] == 7
    with pytest.raises(Refused, match="once"):
        read(GEMINI, generationconfig={"candidatecount": 8})
    with pytest.raises(Refused, match="once"):
        read(GEMINI, generationConfig={"maxOutputTokens": 7, "max_output_tokens": 70_000})


@pytest.mark.parametrize(
    ("path", "fields", "units"),
    [
        (CHAT, {"tools": [{"type": "function", "function": {"name": "f"}}], "enable_search": False}, set()),
        (MESSAGES, {"tools": [{"name": "f", "input_schema": {}, "annotations": {}}, {"type": "bash_20250124"}]}, set()),
        (GEMINI, {"tools": [{"functionDeclarations": [], "codeExecution": {}, "url_context": {}}]}, set()),
        (RESPONSES, {"tools": [{"type": "shell", "environment": {"type": "local"}}]}, set()),
        (RESPONSES, {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, {"tool.shell"}),
        (CHAT, {"tools": [{"googleMaps": {}}]}, {"tool.google_maps"}),
        (CHAT, {"tools": [{"type": "function", "googleMaps": {}}]}, {"tool.google_maps"}),
        (CHAT, {"tools": [{"type": "function_of_the_future"}]}, {"tool.function_of_the_future"}),
        (CHAT, {"enable_search": True}, {"tool.enable_search"}),
        (CHAT, {"extra_body": {"plugins": [{"id": "web"}]}}, {"tool.plugins"}),
        (CHAT, {"messages": [{"role": "system", "tools": [{"type": "retrieval"}]}]}, {"tool.retrieval"}),
        (CHAT, {"web_search_options": {}}, {"web_search"}),
        (CHAT, {"model": "gpt-4o-search-preview-2025-03-11"}, {"web_search"}),
        (MESSAGES, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, {"web_search"}),
        (MESSAGES, {"tools": [{"type": "code_execution_20250825"}]}, {"tool.code_execution"}),
        (RESPONSES, {"tool_choice": {"type": "image_generation"}}, {"tool.image_generation"}),
        (RESPONSES, {"tools": [{"type": "namespace", "tools": [{"type": "file_search"}]}]}, {"tool.file_search"}),
        (
            RESPONSES,
            {"input": [{"type": "additional_tools", "tools": [{"type": "code_interpreter"}]}]},
            {"tool.code_interpreter"},
        ),
    ],
)
def test_a_tool_with_a_fee_is_a_unit_wherever_it_stands(path, fields, units):
    assert tools_of(read(path, **fields)) == units


@pytest.mark.parametrize(
    ("path", "fields", "options", "dearer"),
    [
        (CHAT, {"service_tier": "ultrafast"}, {"service_tier": "ultrafast"}, None),
        (CHAT, {"extra_body": {"service_tier": "PRIORITY"}}, {"service_tier": "PRIORITY"}, None),
        (MESSAGES, {"speed": "fast", "inference_geo": "us"}, {"speed": "fast", "inference_geo": "us"}, None),
        (CHAT, {"imageConfig": {"imageSize": "4K"}}, {"size": "4K"}, ["size"]),
        (GEMINI, {"generationConfig": {"imageConfig": {"imageSize": "1K"}}}, {"size": "1K"}, None),
        (IMAGES, {"quality": "high", "size": "auto", "background": "transparent"}, {"quality": "high"}, ["quality"]),
        (VIDEOS, {"prompt": "A cat --rs 1080p"}, {"resolution": "1080p"}, None),
    ],
)
def test_what_changes_the_price_is_an_option(path, fields, options, dearer):
    asked = read(path, **fields).authorization()
    assert (asked["options"], asked.get("dearer")) == (options, dearer)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        (RESPONSES, {"background": True}),
        (RESPONSES, {"prompt": {"id": "pmpt_1"}}),
        (CHAT, {"models": ["dear"]}),
        (CHAT, {"extra_body": {"max_tokens": None}}),
        (CHAT, {"service_tier": "flex", "extra_body": {"service_tier": "priority"}}),
        (GEMINI, {"model": "dear"}),
        ("/v1beta/models/../files/x:generateContent", {}),
        (VIDEOS, {"duration": 5, "metadata": {"duration": 12}}),
        (VIDEOS, {"duration": 5, "prompt": "A cat --dur 12"}),
        (VIDEOS, {"duration": -1}),
        (VIDEOS, {"metadata": {"model": "dear"}}),
    ],
)
def test_what_would_serve_something_other_than_is_billed_is_refused(path, fields):
    with pytest.raises(Refused) as refusal:
        read(path, **fields)
    assert refusal.value.status == 400


def test_the_ids_of_stored_objects_are_found():
    file = {"role": "user", "content": [{"type": "input_file", "file_id": "file_1"}]}
    items = [{"id": "msg_1"}, {"type": "item_reference", "id": "msg_2"}, {"type": "reasoning", "id": "rs_1"}, file]
    request = read(RESPONSES, previous_response_id="resp_1", conversation={"id": "conv_1"}, input=items)
    assert (request.references, request.mentions) == ({"resp_1", "conv_1", "msg_1", "msg_2", "file_1"}, {"rs_1"})
    assert read(GEMINI, cachedContent="cachedContents/1").references == {"cachedContents/1"}


def test_chinese_counts_at_its_real_density_and_a_picture_not_by_its_bytes():
    def tokens(content):
        return read(messages=[{"role": "user", "content": content}]).counters["input_text"]

    assert tokens("word " * 800) == pytest.approx(1000, abs=10)
    assert tokens("账房先生" * 250) == pytest.approx(700, abs=10)
    assert tokens([{"image_url": {"url": "data:image/png;base64," + "A" * 10**6}}]) == pytest.approx(1000, abs=10)
    assert tokens([{"data": "word " * 800}]) == pytest.approx(1000, abs=10)


def test_a_limit_counts_for_each_choice_and_a_missing_one_is_left_to_the_model():
    asked = read(max_tokens=10, max_completion_tokens=500, n=3).authorization()
    assert (asked["estimate"]["output_text"], asked["choices"]) == (500, 3)
    assert read("/v1/completions", prompt=["a", "b"], best_of=4).choices == 8
    assert read(max_tokens=0).counters["output_text"] is None
    assert read(RESPONSES, max_tokens=5).counters["output_text"] is None


@pytest.mark.parametrize(
    ("path", "fields", "limit", "sent"),
    [
        (CHAT, {"messages": []}, 50, {"max_tokens": 50}),
        (CHAT, {"model": "gpt-5", "messages": []}, 50, {"max_completion_tokens": 50}),
        (CHAT, {"max_tokens": 900, "thinking_budget": 800}, 50, {"max_tokens": 50, "thinking_budget": 25}),
        (RESPONSES, {}, 50, {"max_output_tokens": 50}),
        (MESSAGES, {"thinking": {"budget_tokens": 9000}}, 1500, {"thinking": {"budget_tokens": 1024}}),
        (MESSAGES, {"thinking": {"budget_tokens": 9000}}, 900, {"thinking": {"type": "disabled"}, "max_tokens": 900}),
        (
            GEMINI,
            {"generation_config": {"max_output_tokens": 900, "thinkingConfig": {"thinkingBudget": 800}}},
            50,
            {"generationConfig": {"maxOutputTokens": 50, "thinkingConfig": {"thinkingBudget": 25}}},
        ),
    ],
)
def test_a_lowered_limit_takes_the_thinking_budget_with_it(path, fields, limit, sent):
    request = read(path, **fields)
    request.prepare(limit)
    assert request.changed
    assert request.body.items() >= sent.items()


def test_an_ordinary_request_goes_upstream_unchanged_but_an_automatic_tier_does_not():
    plain, automatic = read(max_tokens=5), read(service_tier="auto")
    plain.prepare()
    automatic.prepare()
    assert (plain.changed, automatic.body) == (False, {"model": "m"})


def test_a_recording_is_measured_and_its_form_written_again():
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(2 * 16_000 * 7))
    fields = form({"file": ("录音.wav", sound.getvalue(), "audio/wav")}, model="m", stream="true")
    request = read_request("/v1/audio/transcriptions", fields)
    assert (request.units, request.stream) == ({"seconds": 7}, False)
    assert parse_form(*encode_form(fields)) == fields


def test_a_form_counts_its_pictures_and_may_not_repeat_a_field():
    pictures = [("image[]", ("a.png", b"a")), ("image[]", ("b.png", b"b"))]
    assert read_request("/v1/images/edits", form(pictures, model="m", n="3")).units == {"images": 3, "input_images": 2}
    with pytest.raises(Refused, match="twice"):
        form(pictures, model=["m", "dear"])


def test_a_request_of_any_shape_is_read_or_refused():
    source = " ".join(path.read_text() for path in Path(metering.__file__).parent.rglob("*.py"))
    words = sorted(set(re.findall(r'"([a-zA-Z_]{1,30})"', source)))
    chance, paths, accepted = random.Random(1), [*BILLED, GEMINI], 0

    def value(depth):
        kind = chance.random() if depth else 1
        if kind < 0.3:
            return {chance.choice(words): value(depth - 1) for _ in range(8)}
        if kind < 0.45:
            return [value(depth - 1)]
        return chance.choice([None, True, 0, 3, -1, 1e300, 10**30, "", "\ud800", chance.choice(words)])

    for _ in range(3000):
        with suppress(Refused):
            request = read(chance.choice(paths), **{name: value(2) for name in {*chance.sample(words, 12)} - {"path"}})
            request.authorization()
            request.prepare(chance.choice([None, 50, 5000]), "theirs")
            encode_json(request.body)
            accepted += 1
    assert accepted > 500
