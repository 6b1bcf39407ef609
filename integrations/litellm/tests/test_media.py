import io
import wave

import openai
import pytest
from stack import eventually
from test_access import refusal
from upstream import SOUND, TEXT

PICTURE = ("abacus.png", b"\x89PNG\r\n\x1a\n" + b"0" * 100, "image/png")


def recording(seconds):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(b"0" * 8000 * seconds)
    return "talk.wav", sound.getvalue(), "audio/wav"


def bill(customer, response):
    receipt = customer.receipt(response)
    assert receipt["channel"] == f"{receipt['model']}-channel"
    return receipt["charged"], receipt["flags"]


def test_a_stream_of_pictures_is_refused(alice, upstream):
    response = alice.post("/v1/images/generations", model="token-painter", prompt="An abacus", stream=True)
    assert refusal(response) == (400, "invalid_request")
    assert not upstream.requests


def test_a_picture_may_have_a_transparent_background(alice, upstream):
    paint = alice.openai.images.with_raw_response.generate
    response = paint(model="token-painter", prompt="An abacus", background="transparent")
    assert upstream.requests[0]["background"] == "transparent"
    assert bill(alice, response) == ("0.100100", [])


def test_pictures_are_billed_at_the_price_of_their_size(alice):
    paint = alice.openai.images.with_raw_response.generate
    assert bill(alice, paint(model="studio", prompt="An abacus", size="1536x1024", n=2)) == ("0.300000", [])
    with pytest.raises(openai.BadRequestError, match="no price for size=1024x1536"):
        paint(model="studio", prompt="An abacus", size="1024x1536")


def test_edited_pictures_are_billed(alice):
    edit = alice.openai.images.with_raw_response.edit
    response = edit(model="studio", prompt="In red", image=[PICTURE, PICTURE], size="1536x1024", n=2, stream=False)
    assert bill(alice, response) == ("0.300000", [])


def test_speech_is_billed_by_its_characters(alice):
    response = alice.openai.audio.speech.with_raw_response.create(model="speaker", voice="alloy", input="你好" * 50)
    assert response.content == SOUND.encode()
    assert bill(alice, response) == ("0.010000", [])


def test_speech_that_fails_is_free(alice):
    assert alice.post("/v1/audio/speech", model="speaker", voice="alloy", input="fail").status_code == 500
    eventually(lambda: alice.available == "1.000000")


@pytest.mark.parametrize(("model", "charged"), [("listener", "0.027000"), ("token-listener", "0.016800")])
def test_a_transcription_is_billed_by_its_seconds_or_its_tokens(alice, model, charged):
    response = alice.openai.audio.transcriptions.with_raw_response.create(model=model, file=recording(26))
    assert response.parse().text == TEXT
    assert bill(alice, response) == (charged, [])


@pytest.mark.parametrize("field", [{"stream": "true"}, {"fallbacks[]": "unpriced"}, {"no-log": "1"}], ids=str)
def test_a_form_cannot_steer_the_proxy(alice, proxy, upstream, field):
    form = {"data": {"model": "listener", **field}, "files": {"file": recording(1)}}
    response = proxy.http.post("/v1/audio/transcriptions", **form, headers=alice.headers)
    assert refusal(response) == (400, "invalid_request")
    assert not upstream.requests


@pytest.mark.parametrize(("model", "charged"), [("ranker", "0.030000"), ("token-ranker", "0.001500")])
def test_a_rerank_is_billed_by_its_search_units_or_its_tokens(alice, model, charged):
    response = alice.post("/v1/rerank", model=model, query="abacus", documents=["beads", "tea"])
    assert bill(alice, response) == (charged, [])
