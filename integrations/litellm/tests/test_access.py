import anthropic
import openai
import pytest
from upstream import TEXT
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

CHAT = {"model": "gpt", "messages": [{"role": "user", "content": "Good morning"}]}


def refusal(response):
    return response.status_code, response.json()["error"]["type"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer sk-unknown"}, {"x-api-key": "k" * 500}])
@pytest.mark.parametrize(("method", "route"), [("POST", "/v1/chat/completions"), ("GET", "/v1/models")])
def test_a_missing_or_unknown_key_gets_401(proxy, upstream, headers, method, route):
    assert refusal(proxy.http.request(method, route, json=CHAT, headers=headers)) == (401, "invalid_api_key")
    assert not upstream.requests


def test_a_key_stops_at_its_cap_and_for_good_once_revoked(alice, zhangfang):
    zhangfang.http.patch(f"/keys/{alice.key_id}", json={"cap": "0.01"}).raise_for_status()
    alice.receipt(alice.ask())
    with pytest.raises(openai.APIStatusError, match=r"402.*spending cap"):
        alice.ask()
    zhangfang.post(f"/keys/{alice.key_id}/revoke")
    with pytest.raises(openai.AuthenticationError, match="revoked"):
        alice.ask()


def test_a_suspended_account_gets_403(alice, zhangfang):
    zhangfang.http.patch(f"/accounts/{alice.id}", json={"suspended": True}).raise_for_status()
    with pytest.raises(openai.PermissionDeniedError, match="suspended"):
        alice.ask()


@pytest.mark.parametrize("model", ["unpriced", "gpt,claude", "gpt-channel"])
def test_a_model_without_a_price_is_not_served(alice, upstream, model):
    with pytest.raises(openai.NotFoundError, match="No price"):
        alice.ask(model=model)
    assert not upstream.requests


@pytest.mark.parametrize("body", [b"{", b"{}", b'{"model": 1}', b'{"model": "gpt"}', b'{"model": "%s"}' % (b"m" * 500)])
def test_a_malformed_request_is_refused_and_costs_nothing(alice, proxy, body):
    response = proxy.http.post("/v1/chat/completions", content=body, headers=alice.headers)
    assert response.status_code in (400, 404)
    assert alice.balance == "1.000000"


def test_a_body_that_could_be_read_in_two_ways_is_refused(alice, proxy, upstream):
    repeated = '{"model": "claude", "model": "free", "messages": [{"role": "user", "content": "Hi"}]}'
    also_a_form = '{"model": "free", "input": "&model=embedder&input=x&"}'
    for route, body, content_type in (
        ("/v1/chat/completions", repeated, "application/json"),
        ("/v1/embeddings", also_a_form, "application/x-www-form-urlencoded"),
    ):
        response = proxy.http.post(route, content=body, headers=alice.headers | {"Content-Type": content_type})
        assert refusal(response) == (400, "invalid_request")
    assert not upstream.requests


def test_a_key_is_held_to_its_models_and_addresses(alice, proxy):
    alice.limit_key(models=["claude*"], addresses=["203.0.113.0/24"])

    def ask(model, headers):
        return proxy.http.post("/v1/chat/completions", json=CHAT | {"model": model}, headers=alice.headers | headers)

    through_nginx = {"X-Forwarded-For": "203.0.113.7"}
    assert refusal(ask("claude", {})) == (403, "forbidden")
    assert refusal(ask("gpt", through_nginx)) == (403, "forbidden")
    assert ask("claude", through_nginx).status_code == 200


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
def test_a_key_with_a_line_is_served_by_that_lines_deployments_at_its_price(alice, protocol):
    alice.limit_key(line="economy")
    for _ in range(3):
        receipt = alice.receipt(alice.ask(protocol))
        assert (receipt["channel"], receipt["charged"]) == ("economy-channel", "0.005450")
    with pytest.raises((openai.NotFoundError, anthropic.NotFoundError), match="not offered on the line 'economy'"):
        alice.ask(protocol, "claude")


@pytest.mark.parametrize(("prompt", "status"), [("fail", 500), ("locked", 502), ("spent", 429)])
def test_an_upstreams_own_trouble_is_not_told_to_the_customer(alice, prompt, status):
    response = alice.post("/v1/chat/completions", model="gpt", messages=[{"role": "user", "content": prompt}])
    assert refusal(response) == (status, "upstream_error")
    assert "vendor" not in response.text


def test_a_customer_without_money_can_list_the_models(newcomer):
    assert "gpt" in [model.id for model in newcomer.openai.models.list()]


@pytest.mark.parametrize(
    "route",
    [
        "GET /health",
        "GET /model/info",
        "GET /v1/responses/resp_1",
        "GET /spend/logs",
        "POST /key/generate",
        "POST /model/new",
        "POST /v1/messages/count_tokens",
        "POST /v1/responses/compact",
        "POST /v1/moderations",
        "POST /v1/videos",
        "POST /v2/rerank",
        "POST /v1/batches",
        "POST /openai/deployments/gpt/chat/completions",
        "POST /v1beta/models/gpt:generateContent",
    ],
)
def test_a_customers_key_opens_no_route_that_is_not_billed(alice, proxy, upstream, route):
    assert refusal(proxy.http.request(*route.split(), json=CHAT, headers=alice.headers)) == (403, "forbidden")
    assert not upstream.requests


def test_a_customers_key_opens_no_websocket(alice, proxy):
    for route in ("realtime", "responses"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{proxy.port}/v1/{route}?model=gpt", additional_headers=alice.headers)


def test_the_master_key_manages_the_proxy_and_calls_unbilled(proxy, link):
    link.fault = "down"
    headers = {"Authorization": f"Bearer {proxy.master_key}"}
    assert proxy.http.get("/model/info", headers=headers).status_code == 200
    assert TEXT in proxy.http.post("/v1/chat/completions", json=CHAT, headers=headers).text


@pytest.mark.parametrize(
    "parameters",
    [
        {"no-log": True},
        {"fallbacks": ["unpriced"]},
        {"mock_response": "Hello"},
        {"background": True},
        {"litellm_metadata": {"model_group": "free"}},
        {"extra_body": {"model": "a-dearer-one"}},
        {"extra_body": {"stream_options": {"include_usage": False}}},
        {"extra_body": {"stream_options": None}},
        {"extra_body": {"stream": False}},
        {"extra_body": {"messages": [{"role": "user", "content": "Another prompt"}]}},
        {"extra_body": {"input": "Another prompt"}},
        {"extra_body": {"max_tokens": 100_000}},
        {"extra_body": {"n": 8}},
        {"extra_body": {"fallbacks": None}},
        {"ssl_verify": "no"},
        {"MAX_TOKENS": 100_000},
        {"extra_body": '{"n": 8}'},
    ],
    ids=str,
)
def test_parameters_that_would_change_the_bill_are_refused(alice, proxy, upstream, parameters):
    response = proxy.http.post("/v1/chat/completions", json=CHAT | parameters, headers=alice.headers)
    assert refusal(response) == (400, "invalid_request")
    assert not upstream.requests


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "image_generation"},
        {"type": "code_interpreter", "container": {"type": "auto"}},
        {"type": "file_search", "vector_store_ids": ["vs_1"]},
        {"type": "shell", "environment": {"type": "container_auto"}},
        {"type": "code_execution_20250825", "name": "code_execution"},
    ],
    ids=lambda tool: tool["type"],
)
def test_a_tool_with_a_fee_of_its_own_and_no_price_is_refused(alice, proxy, upstream, tool):
    body = {"model": "gpt", "input": "Hi", "tools": [tool]}
    assert refusal(proxy.http.post("/v1/responses", json=body, headers=alice.headers)) == (400, "unpriced")
    assert not upstream.requests


def test_functions_and_web_search_reach_the_vendor(alice, upstream):
    alice.ask("responses", tools=[{"type": "function", "name": "add", "parameters": {}}, {"type": "web_search"}])
    assert [tool["type"] for tool in upstream.requests[0]["tools"]] == ["function", "web_search"]


@pytest.mark.parametrize(
    "dearer", [{"quality": "high"}, {"size": "1536x1024"}, {"extra_body": {"size": "4K"}}], ids=str
)
def test_a_dearer_picture_is_sold_only_by_tokens(alice, proxy, upstream, dearer):
    def paint(model):
        body = {"model": model, "prompt": "An abacus", **dearer}
        return proxy.http.post("/v1/images/generations", json=body, headers=alice.headers)

    assert refusal(paint("painter")) == (400, "unpriced")
    assert not upstream.requests
    alice.top_up("10")
    assert alice.receipt(paint("token-painter"))["charged"] == "0.100100"


def test_an_ordinary_picture_may_state_its_size_and_quality(alice):
    paint = alice.openai.images.with_raw_response.generate
    response = paint(model="painter", prompt="An abacus", size="1024x1024", quality="standard")
    assert alice.receipt(response)["charged"] == "0.200000"


def test_a_vendors_own_parameters_reach_it(alice, upstream):
    alice.ask(model="vllm", extra_body={"enable_thinking": True})
    assert upstream.requests[0]["enable_thinking"] is True


def test_the_model_named_in_the_query_is_the_one_billed(alice, proxy):
    response = proxy.http.post("/chat/completions?model=claude", json=CHAT | {"model": "free"}, headers=alice.headers)
    assert alice.receipt(response)["charged"] == "0.012450"


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
def test_a_client_cannot_choose_the_id_that_its_bill_is_known_by(alice, protocol):
    headers = {"X-Request-Id": "mine", "x-litellm-call-id": "mine", "x-litellm-trace-id": "mine"}
    responses = [alice.ask(protocol, extra_headers=headers) for _ in range(2)]
    assert len({"mine", *(alice.receipt(response)["request_id"] for response in responses)}) == 3
    assert alice.balance == "0.978200"


def test_the_upstreams_request_id_is_kept_with_the_call(alice):
    assert alice.receipt(alice.ask())["upstream_id"] == "the-vendors-id"


def test_both_clients_show_the_request_id(alice):
    for response in (alice.ask(), alice.ask("messages")):
        assert response.parse()._request_id == alice.receipt(response)["request_id"]


@pytest.mark.parametrize("route", ["/v1/chat/completions", "/v1/responses", "/v1/messages"])
@pytest.mark.parametrize("model", ["gpt", "vllm", "claude"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_gives_away_neither_the_upstream_nor_its_cost(alice, proxy, upstream, route, model, stream):
    body = {"input": "Hi"} if "responses" in route else {**CHAT, "max_tokens": 9}
    if stream and "chat" in route:
        body["stream_options"] = {"include_usage": True}
    response = proxy.http.post(route, json={**body, "model": model, "stream": stream}, headers=alice.headers)
    everything = f"{dict(response.headers)} {response.text}".replace('"cost":null', "")
    assert '"usage"' in everything
    assert [word for word in ("cost", upstream.url, "-channel") if word in everything] == []
