"""LiteLLM is slow to start, so each restart here also brings up another setting."""

import openai
import pytest
from stack import eventually
from test_outages import call_during
from upstream import TEXT


def test_a_waiting_settle_outlives_a_killed_proxy_and_a_full_hold_needs_the_whole_estimate(
    alice, proxy, link, upstream
):
    path = call_during("down", alice, link, upstream)
    proxy.process.kill()
    proxy.stop()
    link.fault = None
    assert alice.balance == "1.000000"

    proxy.start(ZHANGFANG_HOLD="full", ZHANGFANG_HOLD_OUTPUT_TOKENS="1000")
    eventually(lambda: not path.exists())
    assert alice.balance == "0.989100"

    with pytest.raises(openai.APIStatusError) as refusal:
        alice.ask(max_tokens=200_000)
    assert refusal.value.status_code == 402
    assert alice.receipt(alice.ask(max_tokens=100_000))["balance"] == "0.978200"

    upstream.resume.clear()
    alice.ask(prompt="pause", stream=True)
    assert alice.available == "0.970190"


def test_a_stream_is_billed_through_a_shutdown_and_holds_can_be_switched_off(alice, proxy, upstream):
    response = alice.ask(prompt="pause", stream=True)
    proxy.process.terminate()
    eventually(lambda: "Waiting for connections to close" in proxy.log.read_text())
    upstream.resume.set()
    assert "".join(chunk.choices[0].delta.content or "" for chunk in response.parse()) == TEXT
    proxy.process.wait(60)
    proxy.stop()
    assert alice.balance == "0.989100"

    proxy.start(ZHANGFANG_HOLD="off")
    upstream.resume.clear()
    response = alice.ask(prompt="pause", stream=True)
    assert alice.available == "0.989100"
    with pytest.raises(openai.NotFoundError):
        alice.ask(model="unpriced")
    upstream.resume.set()
    list(response.parse())
    assert alice.receipt(response)["balance"] == "0.978200"
