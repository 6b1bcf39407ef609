"""Each refusal reaches the customer as their own client's exception, and costs nothing."""

import anthropic
import openai
import pytest
from google.genai import errors as google

from tests.clients.new_api import GROUP, NO_CHANNEL, OUT_OF_QUOTA, error

HELLO = [{"role": "user", "content": "你好"}]
CLASS_NAMES = {
    400: "BadRequestError",
    401: "AuthenticationError",
    402: "APIStatusError",
    403: "PermissionDeniedError",
    404: "NotFoundError",
    429: "RateLimitError",
    502: "InternalServerError",
    503: "InternalServerError",
}


def chat(alice, key, model):
    return list(alice.openai(key).chat.completions.create(model=model, messages=HELLO, stream=True))


def responses(alice, key, model):
    with alice.openai(key).responses.stream(model=model, input="你好") as stream:
        return stream.get_final_response()


def messages(alice, key, model):
    with alice.anthropic(key).messages.stream(model=model, messages=HELLO, max_tokens=1000) as stream:
        return stream.get_final_message()


def gemini(alice, key, model):
    return list(alice.gemini(key).models.generate_content_stream(model=model, contents="你好"))


def refusal(call, alice, status, key=None, model="card"):
    """The message, as the client's own exception gives it."""
    if call is gemini:
        expected = google.ClientError if status < 500 else google.ServerError
    else:
        expected = getattr(anthropic if call is messages else openai, CLASS_NAMES[status])
    with pytest.raises(expected) as raised:
        call(alice, key, model)
    if call is gemini:
        assert raised.value.code == status
        return raised.value.message
    assert raised.value.status_code == status
    return (raised.value.body["error"] if call is messages else raised.value.body)["message"]


@pytest.mark.parametrize("call", [chat, responses, messages, gemini])
def test_the_meters_own_refusals(alice, call):
    assert "not known" in refusal(call, alice, 401, key="sk-wrong")
    assert "Top up" in refusal(call, alice, 402, key=alice.customer("bob", None))
    assert "card" in refusal(call, alice, 403, key=alice.customer("carol", "10", models=["cent"]))
    assert "gpt-9" in refusal(call, alice, 404, model="gpt-9")
    alice.site.authorize("alice", request_id="another", hold="10")
    assert "Try again" in refusal(call, alice, 429)
    assert (alice.vendor.seen, alice.bills()) == ([], [])


@pytest.mark.parametrize("call", [chat, responses, messages, gemini])
def test_new_apis_refusals_pass_only_if_they_are_about_the_request(alice, call):
    for alice.vendor.failure, status in (OUT_OF_QUOTA, 502), (NO_CHANNEL, 503):
        message = refusal(call, alice, status)
        assert "provider" in message and "41.77" not in message and GROUP not in message
    alice.vendor.failure = error(400, "", "prompt is too long")
    assert "prompt is too long" in refusal(call, alice, 400)
    assert alice.bills() == []


def test_a_base_url_with_a_version_too_few_or_too_many_says_so(alice):
    with pytest.raises(openai.NotFoundError, match="Add /v1"):
        alice.openai().with_options(base_url=alice.site.url).chat.completions.create(model="card", messages=HELLO)
    doubled = alice.anthropic().with_options(base_url=f"{alice.site.url}/v1")
    with pytest.raises(anthropic.NotFoundError, match="adds the version itself"):
        doubled.messages.create(model="card", messages=HELLO, max_tokens=100)
    assert alice.vendor.seen == []


@pytest.mark.parametrize(
    ("call", "events", "expected"),
    [
        (chat, 2, openai.APIError),
        (responses, 5, openai.APIError),
        (messages, 5, anthropic.APIStatusError),
        (gemini, 2, google.ServerError),
    ],
)
def test_a_stream_that_breaks_off_raises_and_is_billed_for_what_came(alice, call, events, expected):
    alice.vendor.breaks_after = events
    with pytest.raises(expected, match="provider could not serve"):
        call(alice, None, "card")
    bill = alice.only_bill()
    assert (bill["flags"], bill["counters"]["output_text"]) == (["estimated"], 2)
