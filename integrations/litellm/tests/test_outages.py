import json
from datetime import UTC, datetime

import openai
import pytest
from stack import eventually
from upstream import TEXT


def call_during(fault, customer, link, upstream):
    """Make a call that is admitted before the fault begins and ends after it. Gives its file in the spool."""
    upstream.resume.clear()
    response = customer.ask(prompt="pause for a secret", stream=True)
    link.fault = fault
    upstream.resume.set()
    assert "".join(chunk.choices[0].delta.content or "" for chunk in response.parse()) == TEXT
    path = customer.proxy.spool / f"{response.headers['X-Request-Id']}.json"
    eventually(path.exists)
    return path


@pytest.mark.parametrize("fault", ["down", "answers lost", "wrong token"])
def test_nothing_is_served_while_zhangfang_cannot_check_it(alice, link, upstream, fault):
    link.fault = fault
    with pytest.raises(openai.InternalServerError) as refusal:
        alice.ask()
    assert (refusal.value.status_code, refusal.value.type) == (503, "billing_unavailable")
    assert not upstream.requests


@pytest.mark.parametrize("fault", ["answers lost", "wrong token"])
def test_a_settle_is_resent_until_it_is_answered_and_charged_once(alice, link, upstream, fault):
    link.answers_under_fault = 0
    path = call_during(fault, alice, link, upstream)
    eventually(lambda: link.answers_under_fault >= 2)
    assert path.exists()
    link.fault = None
    eventually(lambda: not path.exists())
    assert alice.balance == "0.989100"


def test_a_refused_or_damaged_settle_is_kept_aside_and_stops_no_other(alice, proxy, link, upstream):
    path = call_during("down", alice, link, upstream)
    stranger = json.dumps({**json.loads(path.read_text()), "request_id": "0-stranger", "account": "nobody"})
    for name, content in (("0-stranger", stranger), ("0-damaged", "{")):
        draft = proxy.spool / name
        draft.write_text(content)
        draft.rename(draft.with_suffix(".json"))
    link.fault = None

    eventually(lambda: not proxy.waiting())
    assert alice.balance == "0.989100"
    assert {file.name: file.read_text() for file in (proxy.spool / "refused").iterdir()} == {
        "0-stranger.json": stranger,
        "0-damaged.json": "{",
    }
    assert any("0-stranger" in line and "unknown_account" in line for line in proxy.log.read_text().splitlines())


def test_a_settle_that_zhangfang_parks_is_done_with(alice, proxy, link, upstream):
    path = call_during("down", alice, link, upstream)
    draft = proxy.spool / "0-parked"
    draft.write_text(json.dumps({**json.loads(path.read_text()), "request_id": "0-parked", "model": "unpriced"}))
    draft.rename(draft.with_suffix(".json"))
    link.fault = None

    eventually(lambda: not proxy.waiting())
    assert not (proxy.spool / "refused" / "0-parked.json").exists()
    assert "0-parked is parked" in proxy.log.read_text()


def test_a_settle_that_the_first_release_left_is_delivered(alice, proxy, zhangfang):
    left = {
        "request_id": f"left-{alice.id}",
        "account": alice.id,
        "key_id": alice.key_id,
        "model": "gpt",
        "channel": "gpt-channel",
        "occurred_at": datetime.now(UTC).isoformat(),
        "duration_ms": 1200,
        "usage": {"prompt_tokens": 3000, "completion_tokens": 500, "total_tokens": 3500},
        "usage_format": "openai",
        "input_chars": 12,
        "output_chars": 80,
        "web_searches": 1,
    }
    draft = proxy.spool / left["request_id"]
    draft.write_text(json.dumps(left))
    draft.rename(draft.with_suffix(".json"))
    assert zhangfang.receipt(left["request_id"])["charged"] == "0.040000"


def test_neither_key_nor_text_reaches_the_disk(alice, proxy, link, upstream):
    on_disk = call_during("down", alice, link, upstream).read_text() + proxy.log.read_text()
    assert alice.id in on_disk
    assert [secret for secret in (alice.key, "for a secret", TEXT[:20]) if secret in on_disk] == []
    assert proxy.spool.stat().st_mode & 0o077 == 0
