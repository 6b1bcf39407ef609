import json
import socket

import pytest

from common.limits import MAX_BODY_BYTES, MAX_HEADER_BYTES, MAX_NESTING


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        *(({"calls": count}, "calls") for count in (-1, 2**64, 10**10 + 1, "many", True)),
        *(({"request_id": name}, "request_id") for name in ("", "a\0b", "a\n", "x" * 201, None, 7)),
        *(
            ({"occurred_at": at}, "occurred_at")
            for at in ("2999-01-01T00:00:00Z", "2026-01-01T00:00:00", "0001-01-01T00:00:00+08:00")
        ),
        ({"cals": 2}, "cals"),
        ({"usage_format": "cohere"}, "usage_format"),
        ({"usage": {"prompt_tokens": -5}}, "usage"),
        ({"model": "card"}, "usage"),
    ],
)
def test_a_bad_call_names_its_field_and_moves_no_money(site, fields, param):
    call = site.call(site.account("alice", "1")) | fields
    error = site.settle(call, 400)["error"]
    assert (error["code"], error["param"], param in error["message"]) == ("invalid_request", param, True)
    assert (site.balance("alice"), site.rows("/calls"), site.rows("/parked-calls")) == (1, [], [])


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"account": None}, "account"),
        ({"api_key": "sk-1"}, "account"),
        ({"hold": "1"}, "request_id"),
        *(({"request_id": "r", "hold": hold}, "hold") for hold in ("-1", "NaN", "0.0000001", "much")),
        ({"request_id": "r", "hold": "1", "hold_seconds": 0}, "hold_seconds"),
    ],
)
def test_a_bad_authorize_names_its_field(site, fields, param):
    assert site.refused("POST", "/authorize", {"account": "alice"} | fields) == (400, "invalid_request", param)


def nested(levels):
    return b'{"account": "a", "model": "m", "usage": %s}' % (b'{"]\\"[": ' * (levels - 1) + b"1" + b"}" * (levels - 1))


@pytest.mark.parametrize("path", ["/quote", "/accounts"])
@pytest.mark.parametrize(
    ("body", "says"),
    [
        (b"{", "not valid JSON"),
        (b"[]", "Expected `object`"),
        (b'{"account": "\xff"}', "not valid JSON"),
        (b'{"account": "\\ud800"}', "half of a surrogate pair"),
        (b'{"usage": {"n": 1e99999999999999999999}}', "not valid JSON"),
        (nested(MAX_NESTING + 1), "nested more than"),
        (nested(100_000), "nested more than"),
    ],
    ids=range(7),
)
def test_an_unreadable_body_is_refused_with_the_cause(site, path, body, says):
    response = site.send("POST", path, body)
    assert (response.status_code, says in response.json()["error"]["message"]) == (400, True)


def test_nesting_up_to_the_limit_is_read(site):
    site.account("a")
    assert "no known format" in site.send("POST", "/quote", nested(MAX_NESTING)).text


@pytest.mark.parametrize("path", ["/settle", "/accounts"])
def test_a_body_past_the_limit_is_refused(site, path):
    assert site.refused("POST", path, b" " * (MAX_BODY_BYTES + 1))[:2] == (413, "too_large")
    assert site.refused("POST", path, b"{}".rjust(MAX_BODY_BYTES))[:2] == (400, "invalid_request")


def test_a_batch_past_the_limit_is_refused_whole(site):
    assert site.refused("POST", "/settle/batch", {"calls": [{}] * 1001}) == (400, "invalid_request", "calls")


def test_a_call_nested_too_deep_fails_alone_in_a_batch(site):
    good = json.dumps(site.call(site.account("alice", "1"))).encode()
    results = site.ok("POST", "/settle/batch", b'{"calls": [%s, %s]}' % (nested(MAX_NESTING + 1), good))["results"]
    assert [result["status"] for result in results] == [400, 200]


@pytest.mark.parametrize("value", [b'"\\ud800"', b'"\\uDC00 tail"', b"NaN", b"Infinity", b"-Infinity", b'"\xff"'])
def test_a_value_that_json_forbids_fails_its_own_call_alone_in_a_batch(site, value):
    site.account("alice", "1")
    name = "NaN, Infinity and 😀"  # which must reach the books as it was sent
    first, bad, last = (json.dumps(site.call("alice", request_id=each)).encode() for each in (name, "bad", "last"))
    bad = bad[:-1] + b', "usage": {"prompt_tokens": 1, "note": %s}}' % value
    results = site.ok("POST", "/settle/batch", b'{"calls": [%s, %s, %s]}' % (first, bad, last))["results"]
    assert [result["status"] for result in results] == [200, 400, 200]
    assert {call["request_id"] for call in site.rows("/calls")} == {name, "last"}


def test_endless_headers_are_cut_off(site):
    with socket.create_connection((site.http.base_url.host, site.http.base_url.port), 5) as link:
        link.sendall(b"GET /healthz HTTP/1.1\r\nPadding: ")
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                link.sendall(b"x" * MAX_HEADER_BYTES)


def test_a_chunked_body_is_read(site):
    response = site.http.post(
        "/accounts", content=iter([b'{"id":', b'"a"}']), headers={"Authorization": f"Bearer {site.operator}"}
    )
    assert response.status_code == 201


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/settle", 405),
        ("DELETE", "/site", 405),
        ("POST", "/settle/", 404),
        ("GET", "/accounts/a%00", 400),
        ("GET", "/keys/" + "9" * 30, 404),
    ],
)
def test_a_wrong_address_gets_the_usual_error_shape(site, method, path, status):
    response = site.send(method, path)
    assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message", "param"})
