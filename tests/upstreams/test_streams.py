import json
import threading

from gateway.meter import cashier
from tests.upstreams.metered import LAST_PIECE, PIECE, USAGE_PIECE, eventually
from tests.upstreams.test_billed_routes import GEMINIS
from tests.upstreams.vendor import Vendor, pause
from wallets.models import Hold


def hang_up_after(response, text):
    next(line for line in response.iter_lines() if text in line)
    response.close()


def test_an_event_is_passed_on_before_the_next_is_made_and_unasked_usage_is_hidden(meter):
    first_arrived = threading.Event()
    meter.vendor.answer([PIECE, lambda: first_arrived.wait(20), LAST_PIECE, USAGE_PIECE, "[DONE]"])
    response = meter.ask(stream=True, unread=True)
    lines = filter(None, response.iter_lines())
    assert "word" in next(lines)
    assert Hold.objects.count() == 1
    first_arrived.set()
    assert list(lines) == [f"data: {json.dumps(LAST_PIECE)}", "data: [DONE]"]
    assert meter.vendor.seen[0].json["stream_options"] == {"include_usage": True}
    assert (meter.bill(response)["charged"], meter.bill(response)["flags"]) == ("0.012400", [])


def test_a_client_that_hangs_up_ends_the_upstreams_request_and_pays_for_what_was_made(meter):
    meter.vendor.answer([PIECE, pause(0.3)] * 30)
    response = meter.ask(stream=True, unread=True)
    hang_up_after(response, "word")
    bill = meter.bill(response)
    assert (bill["flags"], bill["counters"]["output_text"] in (100, 200, 300)) == (["estimated"], True)
    assert meter.vendor.was_cut.wait(10)


def test_a_client_that_hangs_up_just_before_the_usage_is_billed_by_it(meter):
    meter.vendor.answer([PIECE, LAST_PIECE, pause(0.3), USAGE_PIECE, "[DONE]"])
    response = meter.ask(stream=True, unread=True)
    hang_up_after(response, "stop")
    assert (meter.bill(response)["charged"], meter.bill(response)["flags"]) == ("0.012400", [])


def test_an_upstream_that_breaks_off_is_paid_for_its_output_and_the_client_is_told(meter):
    meter.vendor.answer([PIECE, pause(0.1), Vendor.BREAK])
    response = meter.ask(stream=True)
    assert "upstream_error" in response.text
    assert meter.bill(response)["counters"]["output_text"] == 100


def test_an_upstream_that_fails_before_any_output_is_free(meter):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 3000, "output_tokens": 1}}}
    for ending in ({"type": "error", "error": {"message": "分组 vip 下无可用渠道"}}, Vendor.BREAK):
        meter.vendor.answer([start, pause(0.05), ending])
        text = meter.ask("/v1/messages", stream=True).text
        assert ("event: error" in text, "vip" in text) == (True, False)
    meter.wait_for_holds_to_end()
    assert meter.site.balance("alice") == 10


def test_gemini_streams_as_events_or_as_one_array(meter):
    meter.vendor.answer([GEMINIS])
    path = "/v1beta/models/card:streamGenerateContent"
    events, array = meter.ask(f"{path}?alt=sse"), meter.ask(path)
    assert (json.loads(events.text.removeprefix("data:")), array.json()) == (GEMINIS, [GEMINIS])
    assert [meter.bill(response)["charged"] for response in (events, array)] == ["0.012400"] * 2


def test_the_hold_of_a_long_call_is_renewed(meter, monkeypatch):
    monkeypatch.setattr(cashier, "RENEW_SECONDS", 0)
    renewed = threading.Event()
    meter.vendor.answer([PIECE, lambda: renewed.wait(20), "[DONE]"])
    response = meter.ask(stream=True, unread=True)
    first_expiry = Hold.objects.get().expires_at
    eventually(lambda: Hold.objects.get().expires_at > first_expiry)
    renewed.set()
    response.read()
