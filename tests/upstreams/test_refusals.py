"""What the meter does not serve, and what it does not show."""

import socket
from decimal import Decimal

import pytest

from gateway.meter import front
from tests.backoffice.staff import staff
from tests.upstreams.metered import ANSWER, CHAT, eventually
from tests.upstreams.test_billed_routes import RESPONSE_USAGE
from tests.upstreams.vendor import KEY


def test_a_site_with_no_channel_has_no_meter(site, monkeypatch):
    monkeypatch.setattr(front, "REMEMBERED_SECONDS", 0)
    assert site.http.post(site.url + CHAT, json={}).status_code == 404


@pytest.mark.parametrize(
    "route",
    ["GET /v1/responses/resp_1", "POST /v1/files", "GET /v1/videos", "POST /v1beta/models/card:batchGenerateContent"],
)
def test_every_other_route_is_closed(meter, route):
    assert (meter.send(*route.split()).status_code, meter.vendor.seen) == (403, [])


def test_an_error_has_the_shape_of_the_protocol_that_was_called(meter):
    openais, anthropics, geminis = (
        meter.ask(path, key="sk-wrong") for path in (CHAT, "/v1/messages", "/v1beta/models/card:generateContent")
    )
    assert (openais.status_code, openais.json()["error"]["type"]) == (401, "invalid_api_key")
    assert (anthropics.json()["type"], anthropics.json()["error"]["type"]) == ("error", "authentication_error")
    assert (geminis.json()["error"]["code"], geminis.json()["error"]["status"]) == (401, "UNAUTHENTICATED")
    assert openais.headers["x-request-id"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"model": "unpriced"}, 404),
        ({"Model": "cent"}, 400),
        ({"service_tier": "priority"}, 400),
        ({"inference_geo": "us"}, 400),
        ({"enable_search": True}, 400),
        ({"tools": [{"googleMaps": {}}]}, 400),
        ({"imageConfig": {"imageSize": "4K"}}, 400),
        ({"messages": [{"role": "user", "content": [{"type": "file", "file": {"file_id": "file-1"}}]}]}, 400),
    ],
)
def test_nothing_is_served_that_could_not_be_billed(meter, fields, status):
    assert (meter.ask(**fields).status_code, meter.vendor.seen) == (status, [])


def test_a_key_is_held_to_its_models_and_addresses(meter):
    key = meter.site.key("alice", models=["ca*"], addresses=["203.0.113.0/24"])["key"]

    def status(forwarded_for, model="card"):
        return meter.ask(key=key, model=model, headers={"X-Forwarded-For": forwarded_for}).status_code

    assert [status("203.0.113.7"), status("203.0.113.7", "cent"), status("203.0.113.7, 198.51.100.1")] == [
        200,
        403,
        403,
    ]
    assert meter.send("GET", "/v1/models", key=key).status_code == 403


def test_a_stored_response_is_its_makers_alone(meter):
    bobs = meter.customer("bob", "10")
    response = {"id": "resp_1", "output": [{"type": "reasoning", "id": "rs_1"}], "usage": RESPONSE_USAGE}
    meter.vendor.answer([{"type": "response.completed", "response": response}])
    meter.ask("/v1/responses", stream=True)
    meter.vendor.answer({"usage": RESPONSE_USAGE})
    for naming in {"previous_response_id": "resp_1"}, {"input": [{"type": "reasoning", "id": "rs_1"}]}:
        assert [meter.ask("/v1/responses", key=key, **naming).status_code for key in (meter.key, bobs)] == [200, 400]
    assert meter.ask("/v1/responses", previous_response_id="resp_unknown").status_code == 400
    assert meter.ask("/v1/responses", input=[{"type": "reasoning", "id": "rs_never_stored"}]).status_code == 200


def test_a_fen_buys_a_fen(meter):
    key = meter.customer("bob", "0.01")
    meter.vendor.answer(ANSWER | {"usage": {"prompt_tokens": 1}})
    assert meter.ask(key=key, messages=[{"role": "user", "content": "长文" * 4000}]).status_code == 402
    assert meter.ask("/v1/images/generations", key=key, model="cent", n=2).status_code == 402
    for fields in {"max_tokens": 100_000}, {}, {"max_tokens": 1000, "n": 2}:
        meter.bill(meter.ask(key=key, **fields))
    assert [seen.json["max_tokens"] for seen in meter.vendor.seen] == pytest.approx([1250, 1250, 625], abs=5)
    assert meter.site.balance("bob") == Decimal("0.009946")


def test_a_call_that_is_short_only_through_other_holds_is_told_to_retry(meter):
    meter.site.authorize("alice", request_id="other", hold="10")
    response = meter.ask()
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")


@pytest.mark.parametrize(
    ("status", "code", "shown_status", "alerts"),
    [
        (401, "x", 502, 1),
        (403, "x", 502, 1),
        (429, "insufficient_quota", 502, 1),
        (503, "x", 503, 0),
        (302, "x", 502, 0),
    ],
)
def test_an_upstreams_own_trouble_is_free_and_hidden(meter, monkeypatch, status, code, shown_status, alerts):
    monkeypatch.setattr(front, "REMEMBERED_SECONDS", 0)
    body = {"error": {"code": code, "message": f"{KEY} in the group vip has $41.77"}}
    meter.vendor.answer(body, status, x_new_api_version="v1", Location=meter.vendor.url)
    responses = [meter.ask(), meter.ask()]
    assert [response.status_code for response in responses] == [shown_status] * 2
    assert "41.77" not in responses[0].text
    assert not {"x-new-api-version", "location"} & set(responses[0].headers)
    meter.wait_for_holds_to_end()
    assert meter.site.balance("alice") == 10
    if alerts:
        (event,) = eventually(lambda: meter.site.rows("/events?type=channel.refused"))
        assert ("41.77" in event["detail"]["reason"], KEY in str(event)) == (True, False)
        assert "An upstream refuses" in staff().get("/admin/").text


def test_an_upstreams_refusal_of_the_request_passes_unchanged(meter):
    body = {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}
    meter.vendor.answer(body, 429, retry_after="7", x_should_retry="true")
    response = meter.ask("/v1/messages")
    assert (response.status_code, response.json(), response.headers["retry-after"]) == (429, body, "7")


def test_an_upstream_that_is_away_or_serves_a_page_is_free_and_unnamed(meter):
    meter.vendor.answer(b"<title>New API</title>", Content_Type="text/html")
    page = meter.ask()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        meter.site.ok("PATCH", f"/channels/{meter.channel['id']}", {"url": url, "key": KEY})
        away = meter.ask()
    assert (page.status_code, away.status_code, page.json()) == (502, 502, away.json())
    meter.wait_for_holds_to_end()
    assert meter.site.balance("alice") == 10
