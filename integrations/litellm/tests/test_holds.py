import asyncio
from decimal import Decimal

import openai
import pytest
from stack import eventually
from zhangfang_litellm import cashier
from zhangfang_litellm.call import Call
from zhangfang_litellm.settings import Settings

import metering


def test_zhangfang_is_asked_once_before_a_call_and_told_once_after_it(alice, link):
    alice.receipt(alice.ask(max_tokens=1000))
    routes = [route for route, body in link.requests if alice.key in body or alice.id in body]
    assert routes == ["/authorize", "/settle/batch"]


@pytest.mark.parametrize(
    ("options", "held_output"),
    [({}, 32_768), ({"max_tokens": 1000}, 1000), ({"max_completion_tokens": 1000, "n": 2}, 2000)],
)
def test_a_call_in_flight_holds_its_estimate(alice, options, held_output):
    alice.ask(prompt="pause", stream=True, **options)
    assert (1 - Decimal(alice.available)) * 10**6 == 5 * 2 + held_output * 8


@pytest.mark.parametrize(
    ("protocol", "model", "limit"),
    [("chat", "gpt", "max_tokens"), ("responses", "gpt", "max_output_tokens"), ("messages", "claude", "max_tokens")],
)
def test_the_output_limit_is_lowered_to_what_one_fen_pays_for(newcomer, upstream, protocol, model, limit):
    newcomer.top_up("0.01")
    newcomer.ask(protocol, model, **({"max_tokens": 8000} if protocol == "messages" else {}))
    assert 1240 < upstream.requests[0][limit] < 1250


def test_one_fen_does_not_buy_a_long_prompt(newcomer, upstream):
    newcomer.top_up("0.01")
    with pytest.raises(openai.APIStatusError) as refusal:
        newcomer.ask(prompt="账" * 100_000)
    assert (refusal.value.status_code, upstream.requests) == (402, [])


def test_one_fen_funds_one_call_at_a_time(newcomer, upstream):
    newcomer.top_up("0.01")
    first = newcomer.ask(prompt="pause", stream=True)
    with pytest.raises(openai.RateLimitError) as refusal:
        newcomer.ask()
    assert (refusal.value.response.headers["Retry-After"], len(upstream.requests)) == ("1", 1)
    upstream.resume.set()
    list(first.parse())
    assert newcomer.receipt(first)["charged"] == "0.010000"


def test_calls_in_a_row_are_not_refused_for_each_others_holds(newcomer):
    newcomer.top_up("0.1")
    responses = [newcomer.ask(max_tokens=100_000) for _ in range(5)]
    assert newcomer.receipt(responses[-1])["balance"] == "0.045500"


def test_a_hold_is_renewed_until_its_call_ends(alice, zhangfang, tmp_path, monkeypatch):
    monkeypatch.setattr(cashier, "HOLD_SECONDS", 1)
    monkeypatch.setattr(cashier, "RENEW_SECONDS", 0.2)
    monkeypatch.setenv("ZHANGFANG_URL", zhangfang.url)
    monkeypatch.setenv("ZHANGFANG_TOKEN", zhangfang.gateway_token)
    monkeypatch.setenv("ZHANGFANG_SPOOL_DIR", str(tmp_path))

    async def outlast_the_hold():
        till, call = cashier.Cashier(Settings()), Call()
        call.caller = {"api_key": alice.key}
        call.request = metering.read_request("/v1/completions", {"model": "gpt", "prompt": "Hi", "max_tokens": 1000})
        await till.admit(call)
        await asyncio.sleep(1.5)
        available = await asyncio.to_thread(lambda: alice.available)
        await till.finish(call)
        return available

    assert asyncio.run(outlast_the_hold()) == "0.991998"
    eventually(lambda: alice.available == "1.000000")
