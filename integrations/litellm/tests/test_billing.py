from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import anthropic
import openai
import pytest
from stack import eventually
from upstream import FIRST_HALF, SECOND_HALF, TEXT

OPENAI_BILL = {"input_text": 2000, "cache_read": 1000, "output_text": 500, "reasoning": 300}, "0.010900"
ANTHROPIC_INPUT = {"input_text": 2000, "cache_read": 1000, "cache_write_5m": 300, "cache_write_1h": 200}
BILLS = {"gpt": OPENAI_BILL, "vllm": OPENAI_BILL, "claude": ({**ANTHROPIC_INPUT, "output_text": 800}, "0.012450")}

every_protocol = pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
every_upstream = pytest.mark.parametrize("model", BILLS)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def read(response, stream):
    """All that the client's parser made of the reply, as text."""
    return "".join(
        event.model_dump_json(warnings=False) for event in (response.parse() if stream else [response.parse()])
    )


def read_first_half(response):
    events = response.parse()
    next(event for event in events if FIRST_HALF in event.model_dump_json(warnings=False))
    return events


def test_a_customer_tops_up_runs_dry_and_goes_on_with_the_same_key(newcomer):
    with pytest.raises(openai.APIStatusError) as refusal:
        newcomer.ask()
    assert (refusal.value.status_code, refusal.value.type) == (402, "insufficient_balance")

    newcomer.top_up("0.02")
    chat = newcomer.ask()
    assert chat.parse().choices[0].message.content == TEXT
    stream = newcomer.ask(stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in stream.parse()) == TEXT
    assert newcomer.receipt(chat)["balance"] == "0.009100"
    last = newcomer.receipt(stream)
    assert (last["charged"], last["overdraw"], last["balance"]) == ("0.009100", "0.001800", "0.000000")

    with pytest.raises(anthropic.APIStatusError) as refusal:
        newcomer.ask("messages", "claude")
    assert refusal.value.status_code == 402

    newcomer.top_up("1")
    assert newcomer.receipt(newcomer.ask("messages", "claude"))["balance"] == "0.987550"


@every_protocol
@every_upstream
@whole_and_streamed
def test_every_token_is_billed_once_whatever_protocols_the_two_sides_speak(alice, protocol, model, stream):
    response = alice.ask(protocol, model, stream=stream)
    assert SECOND_HALF in read(response, stream)

    receipt = alice.receipt(response)
    assert (receipt["counters"], receipt["charged"]) == BILLS[model]
    assert (receipt["model"], receipt["channel"], receipt["flags"]) == (model, f"{model}-channel", [])
    assert Decimal(alice.available) == 1 - Decimal(receipt["charged"])


@every_protocol
def test_a_call_that_litellm_does_not_report_is_billed_from_its_reply(alice, protocol):
    responses = [alice.ask(protocol, "unlogged", stream=False)]
    usage = {"stream_options": {"include_usage": True}} if protocol == "chat" else {}
    responses.append(alice.ask(protocol, "unlogged", stream=True, **usage))
    read(responses[1], stream=True)
    assert [alice.receipt(response)["charged"] for response in responses] == ["0.010900", "0.010900"]


def test_embeddings_are_billed(alice):
    response = alice.openai.embeddings.with_raw_response.create(model="embedder", input="x", encoding_format="float")
    assert response.parse().data[0].embedding == [0.25, 0.5]
    receipt = alice.receipt(response)
    assert (receipt["counters"], receipt["charged"]) == ({"input_text": 3000}, "0.001500")


@whole_and_streamed
def test_text_completions_are_billed(alice, stream):
    response = alice.openai.completions.with_raw_response.create(model="claude", prompt="Once", stream=stream)
    assert SECOND_HALF in read(response, stream)
    assert alice.receipt(response)["charged"] == "0.012450"


def test_pictures_are_billed_by_their_number(alice):
    response = alice.openai.images.with_raw_response.generate(model="painter", prompt="An abacus", n=3)
    receipt = alice.receipt(response)
    assert (receipt["counters"]["per_call"], receipt["charged"], receipt["flags"]) == (3, "0.600000", [])


def test_pictures_priced_by_tokens_are_billed_as_image_output(alice):
    receipt = alice.receipt(alice.openai.images.with_raw_response.generate(model="token-painter", prompt="An abacus"))
    assert receipt["counters"] == {"input_text": 50, "output_image": 1000, "images": 1}
    assert receipt["charged"] == "0.100100"


def test_pictures_priced_by_tokens_that_come_without_usage_are_billed_at_their_estimate(alice):
    receipt = alice.receipt(alice.openai.images.with_raw_response.generate(model="token-painter", prompt="silent"))
    assert (receipt["charged"], receipt["flags"]) == ("0.416004", ["estimated"])


@pytest.mark.parametrize(("protocol", "model"), [("responses", "gpt"), ("messages", "claude"), ("chat", "claude")])
@whole_and_streamed
def test_web_searches_are_billed(alice, protocol, model, stream):
    response = alice.ask(protocol, model, "search", stream=stream)
    read(response, stream)
    assert alice.receipt(response)["counters"]["web_search"] == 2


@every_protocol
@pytest.mark.parametrize(("model", "stream"), [("gpt", False), ("claude", False), ("claude", True)])
def test_a_reply_without_usage_is_billed_by_its_characters(alice, protocol, model, stream):
    response = alice.ask(protocol, model, "silent" * 10, stream=stream)
    read(response, stream)
    receipt = alice.receipt(response)
    prompt_tokens = 15 if protocol == "responses" else 19  # the others wrap it in a message
    assert (receipt["counters"], receipt["flags"]) == ({"input_text": prompt_tokens, "output_text": 20}, ["estimated"])


@every_protocol
def test_a_stream_without_usage_is_billed_by_litellms_own_count(alice, protocol):
    response = alice.ask(protocol, "gpt", "silent", stream=True)
    read(response, stream=True)
    assert alice.receipt(response)["counters"] == {"input_text": 8, "output_text": 22}


def test_an_attached_picture_counts_as_a_thousand_tokens_whatever_its_bytes(alice):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 40_000}}
    response = alice.ask(prompt=[{"type": "text", "text": "silent" * 10}, picture])
    assert alice.receipt(response)["counters"]["input_text"] == 28 + 1000


def assert_half_is_billed(receipt, model):
    counters = receipt["counters"]
    assert 0 < counters["output_text"] <= len(FIRST_HALF)
    assert receipt["flags"] == ["estimated"]
    if model == "claude":  # which states its input at the start of a stream
        assert (counters["input_text"], counters["cache_read"]) == (2000, 1000)
    else:
        assert 0 < counters["input_text"] < 20


@every_protocol
@every_upstream
def test_a_stream_that_the_upstream_breaks_is_billed_for_what_was_sent(alice, upstream, protocol, model):
    response = alice.ask(protocol, model, "pause, then break", stream=True)
    events = read_first_half(response)
    upstream.resume.set()
    with suppress(openai.APIError, anthropic.APIError):
        list(events)
    assert_half_is_billed(alice.receipt(response), model)


@pytest.mark.parametrize(
    ("protocol", "model"),
    [(protocol, model) for protocol in ("chat", "messages") for model in BILLS] + [("responses", "claude")],
)
def test_a_stream_that_the_client_leaves_is_billed_for_what_was_sent(alice, protocol, model):
    response = alice.ask(protocol, model, "pause", stream=True)
    read_first_half(response).close()
    assert_half_is_billed(alice.receipt(response), model)


def test_a_stream_that_litellm_reads_on_after_the_client_left_is_billed_in_full(alice, upstream):
    response = alice.ask("responses", "gpt", "pause", stream=True)
    read_first_half(response).close()
    upstream.resume.set()
    receipt = alice.receipt(response)
    assert (receipt["counters"], receipt["charged"], receipt["flags"]) == (*OPENAI_BILL, [])


def test_a_whole_reply_that_the_client_did_not_wait_for_is_billed(alice, upstream):
    with pytest.raises(openai.APITimeoutError):
        alice.ask(prompt="pause", timeout=0.5)
    eventually(lambda: upstream.requests)
    upstream.resume.set()
    eventually(lambda: alice.balance == "0.989100")


@every_protocol
@pytest.mark.parametrize("model", ["gpt", "claude"])
def test_a_client_that_leaves_before_the_first_token_still_pays(alice, upstream, protocol, model):
    with suppress(openai.APITimeoutError, anthropic.APITimeoutError):
        alice.ask(protocol, model, "ponder", stream=True, timeout=0.5).parse().close()
    eventually(lambda: upstream.requests)
    upstream.resume.set()
    eventually(lambda: alice.available == alice.balance < "1")


@every_protocol
@whole_and_streamed
def test_a_failed_call_is_free_and_its_hold_is_released(alice, upstream, protocol, stream):
    with pytest.raises((openai.InternalServerError, anthropic.InternalServerError)):
        alice.ask(protocol, "gpt", "fail", stream=stream)
    assert upstream.requests
    eventually(lambda: alice.available == "1.000000")


@every_protocol
@whole_and_streamed
def test_after_a_fallback_the_model_that_served_is_billed_once(alice, protocol, stream):
    response = alice.ask(protocol, "flaky", stream=stream, metadata={"model_group": "free"})
    read(response, stream)
    receipt = alice.receipt(response)
    assert (receipt["model"], receipt["channel"], receipt["balance"]) == ("gpt", "gpt-channel", "0.989100")


@whole_and_streamed
def test_a_reply_from_litellms_cache_is_billed_like_the_first(alice, upstream, stream):
    for _ in range(2):
        response = alice.ask(prompt=alice.id, stream=stream, extra_body={"cache": {"use-cache": True}})
        read(response, stream)
        receipt = alice.receipt(response)
        assert (receipt["counters"], receipt["charged"]) == OPENAI_BILL
    assert len(upstream.requests) == 1


def test_calls_at_once_are_each_billed_to_their_own_customer(alice, newcomer):
    newcomer.top_up("1")

    def call(customer, model):
        response = customer.ask(model=model, stream=True, max_tokens=1000)
        read(response, stream=True)
        return customer.receipt(response)["account"] == customer.id

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(call, [alice, newcomer] * 10, ["gpt", "claude"] * 10))
    assert (alice.balance, newcomer.balance) == ("0.891000", "0.875500")


def test_a_free_model_is_recorded_at_zero(alice):
    assert alice.receipt(alice.ask(model="free"))["due"] == "0.000000"
