"""The vendors' own clients drive each billed route. A plain text call to `card` costs 0.0124 yuan."""

import base64
import io
import wave

import pytest

from tests.clients.new_api import CLIP, GROUP, PICTURE, SOUND, TEXT

HELLO = [{"role": "user", "content": "你好"}]
PLAIN = ("0.012400",)
CACHED = {"input_text": "2", "output_text": "8", "cache_read": "0.2", "cache_write_5m": "2.5", "cache_write_1h": "4"}


def test_a_chat_is_billed_under_the_id_that_the_client_reads(alice):
    reply = alice.openai().chat.completions.create(model="card", messages=HELLO)
    bill = alice.only_bill()
    assert (reply.choices[0].message.content, reply.usage.total_tokens, alice.bills()) == (TEXT, 3800, [PLAIN])
    assert (bill["request_id"], bill["upstream_id"]) == (reply._request_id, alice.vendor.request_ids[0])


@pytest.mark.parametrize(
    ("options", "usages"),
    [
        ({}, []),
        ({"stream_options": {"include_obfuscation": False}}, []),
        ({"stream_options": {"include_usage": True}}, [3800]),
    ],
)
def test_a_streamed_chat_is_billed_by_its_usage_and_shows_it_only_if_asked(alice, options, usages):
    chunks = list(alice.openai().chat.completions.create(model="card", messages=HELLO, stream=True, **options))
    assert "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices) == TEXT
    assert ([chunk.usage.total_tokens for chunk in chunks if chunk.usage], alice.bills()) == (usages, [PLAIN])


def test_claude_in_the_chat_format_pays_once_for_each_cached_token(alice):
    alice.vendor.usage = {
        "prompt_tokens_details": {"cached_tokens": 1000, "cached_creation_tokens": 1500},
        "claude_cache_creation_5_m_tokens": 1000,
        "claude_cache_creation_1_h_tokens": 500,
        "usage_semantic": "openai",
        "usage_source": "anthropic",
        "billing_usage": {"estimated": False},
    }
    reply = alice.openai().chat.completions.create(model=alice.model("claude", prices=CACHED), messages=HELLO)
    assert alice.bills() == [("0.012100",)]  # 500 x 2 + 1,000 x 0.2 + 1,000 x 2.5 + 500 x 4 + 800 x 8
    assert {"usage_source", "billing_usage"}.isdisjoint(reply.usage.to_dict())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_legacy_completion(alice):
    assert alice.openai().completions.create(model="card", prompt="你好").choices[0].text == TEXT
    assert alice.bills() == [PLAIN]


def test_a_response_is_streamed_continued_and_compacted(alice):
    responses = alice.openai().responses
    with responses.stream(model="card", input="你好") as stream:
        first = stream.get_final_response()
    second = responses.create(model="card", input="Go on", previous_response_id=first.id)
    compacted = responses.compact(model="card", previous_response_id=second.id)
    assert (first.output_text, second.output_text, compacted.output[0].type) == (TEXT, TEXT, "compaction")
    assert alice.bills() == [PLAIN] * 3


def test_embeddings_and_reranking_pay_for_their_input(alice):
    client = alice.openai()
    assert client.embeddings.create(model="card", input=["你好"]).data[0].embedding == [0.5, 0.25]
    ranked = client.post("/rerank", cast_to=object, body={"model": "card", "query": "a", "documents": ["b", "a"]})
    assert (ranked["results"][0]["index"], alice.bills()) == (1, [("0.001000",)] * 2)


def test_pictures_are_made_and_edited_whole_or_streamed(alice):
    images, asked = alice.openai().images, {"model": alice.model("painter", prices={"images": "0.2"}), "prompt": "猫"}
    given = ("cat.png", PICTURE, "image/png")
    made = images.generate(**asked, n=2, size="1024x1024").data + images.edit(**asked, image=[given, given], n=3).data
    made += [*images.generate(**asked, stream=True, partial_images=1), *images.edit(**asked, image=given, stream=True)]
    assert [base64.b64decode(each.b64_json) for each in made] == [PICTURE] * 9
    assert sorted(alice.bills()) == [("0.200000",), ("0.200000",), ("0.400000",), ("0.600000",)]


def test_speech_is_billed_by_its_characters(alice):
    model = alice.model("speaker", prices={"characters": "100"})
    assert alice.openai().audio.speech.create(model=model, voice="alloy", input="你好" * 50).content == SOUND
    assert alice.bills() == [("0.010000",)]


def three_seconds_of_silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(3 * 8000 * 2))
    return "silence.wav", file.getvalue()


def test_a_transcription_is_billed_by_its_usage_or_else_by_its_file(alice):
    transcribe = alice.openai().audio.transcriptions.create
    asked = {"model": alice.model("listener", prices={"seconds": "0.01"}), "file": three_seconds_of_silence()}
    assert transcribe(**asked, timestamp_granularities=["word", "segment"]).text == TEXT
    assert list(transcribe(**asked, stream=True))[-1].text == TEXT
    assert TEXT in transcribe(**asked, response_format="srt")
    assert sorted(alice.bills()) == [("0.030000", "estimated"), ("0.040000",), ("0.040000",)]


def test_subtitles_that_ignore_the_wish_for_a_stream_come_whole_and_are_billed(alice):
    transcribe = alice.openai().audio.transcriptions.with_streaming_response.create
    model = alice.model("listener", prices={"seconds": "0.01"})
    with transcribe(model=model, file=three_seconds_of_silence(), response_format="srt", stream=True) as response:
        subtitles = response.text()
    assert (alice.bills(), subtitles.endswith(f"{TEXT}\n")) == ([("0.030000", "estimated")], True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_video_is_made_polled_and_fetched_for_one_bill(alice):
    videos, model = alice.openai().videos, alice.model("film", prices={"seconds": "0.5"})
    video = videos.create_and_poll(model=model, prompt="猫", seconds="8", poll_interval_ms=10)
    assert (videos.retrieve(video.id).status, videos.download_content(video.id).content) == ("completed", CLIP)
    assert alice.bills() == [("4.000000",)]
    assert alice.vendor.url not in video.to_json(warnings=False)


def test_new_apis_own_video_route_is_billed_and_hides_the_sites_group(alice):
    client, model = alice.openai(), alice.model("film", prices={"seconds": "0.5"})
    made = client.post("/video/generations", cast_to=object, body={"model": model, "prompt": "猫", "duration": 5})
    polled = client.get(f"/video/generations/{made['task_id']}", cast_to=object)
    assert (polled["data"]["status"], alice.bills()) == ("SUCCESS", [("2.500000",)])
    assert GROUP not in str(polled)


def test_anthropics_client_whole_and_streamed(alice):
    alice.vendor.usage = {"cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 2000}
    messages, asked = alice.anthropic().messages, {"model": alice.model("claude", prices=CACHED), "messages": HELLO}
    whole = messages.create(**asked, max_tokens=1000)
    assert alice.only_bill()["request_id"] == whole._request_id
    with messages.stream(**asked, max_tokens=1000) as stream:
        streamed = stream.get_final_message()
    assert (whole.content[0].text, streamed.content[0].text, streamed.usage.output_tokens) == (TEXT, TEXT, 800)
    assert alice.bills() == [("0.019400",)] * 2


@pytest.mark.parametrize(
    ("served", "charged"),
    [({"service_tier": "standard", "speed": "fast"}, "0.074400"), ({"service_tier": "standard"}, "0.012400")],
)
def test_a_speed_that_new_api_strips_is_not_billed(alice, served, charged):
    model = alice.model("claude", prices=CACHED, variants=[{"when": {"speed": "fast"}, "factor": "6"}])
    alice.vendor.usage = served
    alice.anthropic().beta.messages.create(model=model, messages=HELLO, max_tokens=1000, speed="fast")
    assert alice.bills() == [(charged,)]


def test_googles_client_whole_and_streamed(alice):
    alice.vendor.usage = {"thoughtsTokenCount": 200, "cachedContentTokenCount": 1000, "totalTokenCount": 4000}
    models, asked = alice.gemini().models, {"model": alice.model("gemini", prices=CACHED), "contents": "你好"}
    config = {"system_instruction": "Be brief.", "max_output_tokens": 2000, "thinking_config": {"thinking_budget": 500}}
    assert models.generate_content(**asked, config=config).text == TEXT
    assert "".join(chunk.text for chunk in models.generate_content_stream(**asked)) == TEXT
    assert alice.bills() == [("0.012200",)] * 2  # 2,000 x 2 + 1,000 x 0.2 + 1,000 x 8


def test_listing_and_counting_are_free_and_never_reach_a_generation(alice):
    for client in alice.openai(), alice.anthropic():
        assert [model.id for model in client.models.list()] == ["card", "cent"]
    assert [model.name for model in alice.gemini().models.list()] == ["models/card", "models/cent"]
    assert alice.gemini().models.count_tokens(model="card", contents="word " * 80).total_tokens >= 100
    assert (alice.vendor.seen, alice.bills()) == ([], [])
