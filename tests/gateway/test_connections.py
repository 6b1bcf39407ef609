"""Slow, silent and oversized requests, sent over plain sockets to the tests' own server."""

import json
import select
import socket
import time
from contextlib import ExitStack, suppress

import pytest
from django.db import OperationalError

from accounts.models import Site
from common.limits import MAX_BODY_BYTES
from zhangfang import connections

POST = b"POST /console/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"
BROWSER = {"Accept": "text/html,*/*"}


@pytest.fixture
def connect(site):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(socket.create_connection(("127.0.0.1", site.http.base_url.port), 8))


@pytest.fixture
def impatient(monkeypatch):
    for name in "HEADER_SECONDS", "BODY_SILENCE_SECONDS":
        monkeypatch.setattr(connections, name, 0.3)


def read_to_end(link):
    received = b""
    with suppress(ConnectionError):
        while piece := link.recv(2**16):
            received += piece
    return received


def test_a_connection_that_stops_anywhere_in_a_request_is_closed_but_not_one_between_requests(connect, impatient):
    pooled = connect()
    pooled.sendall(HEALTH)
    assert b"200 OK" in pooled.recv(2**16)
    stopped = {beginning: connect() for beginning in (b"", b"GET /healthz HTTP/1.1\r\nHo", POST % 9 + b"1")}
    for beginning, link in stopped.items():
        link.sendall(beginning)
    assert [read_to_end(link) for link in stopped.values()] == [b""] * 3
    pooled.sendall(HEALTH)
    assert b"200 OK" in pooled.recv(2**16)


@pytest.mark.parametrize(("beginning", "drop"), [(b"GET / HTTP/1.1\r\nPadding: ", b"x"), (HEALTH, b"\r\n")])
def test_headers_that_trickle_in_are_cut_off(connect, impatient, beginning, drop):
    link = connect()
    link.sendall(beginning)
    with pytest.raises(ConnectionError):
        for _ in range(100):
            time.sleep(0.05)
            link.sendall(drop)


def test_a_body_that_keeps_coming_may_take_longer_than_headers_but_no_longer_than_its_route_allows(
    connect, monkeypatch
):
    from zhangfang.asgi import application

    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.1)
    monkeypatch.setattr(application._page_bodies, "_seconds", 2)
    link, sent = connect(), 0
    link.sendall(POST % 1000)
    with pytest.raises(ConnectionError):
        for _ in range(100):
            time.sleep(0.1)
            sent += link.send(b"x")
    assert sent > 10


def test_endless_trailers_are_cut_off(connect):
    link = connect()
    link.sendall(b"POST /console/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n")
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            link.sendall(b"Padding: %s\r\n" % (b"x" * 60_000))


def test_unfinished_uploads_share_a_bound_that_leaves_gateways_and_small_forms_alone(site, connect):
    def upload():
        return site.http.post(f"{site.url}/console/", content=b"x" * MAX_BODY_BYTES).status_code

    unfinished = [connect() for _ in range(12)]
    for link in unfinished:
        link.sendall(POST % MAX_BODY_BYTES + b"x" * (MAX_BODY_BYTES - 1))
    refused, _, _ = select.select(unfinished, [], [], 8)
    assert b"Too many large requests" in refused[0].recv(2**16)

    batch = json.dumps({"calls": [site.call(site.account("alice", "1"))]}).encode().rjust(MAX_BODY_BYTES)
    assert site.ok("POST", "/settle/batch", batch)["results"][0]["status"] == 200
    for link in unfinished:
        link.close()
    assert site.balance("alice") < 1
    assert 503 not in [upload() for _ in range(12)]


@pytest.mark.parametrize(("language", "says"), [("en", "at most 4 MB"), ("zh-CN,zh;q=0.9", "不能超过 4 MB")])
def test_a_browser_that_uploads_too_much_gets_a_page_in_its_language(site, language, says):
    form = f"{site.url}/admin/imports/topupfile/add/"
    headers = BROWSER | {"Accept-Language": language, "Referer": form}
    response = site.http.post(form, files={"file": b"x" * 5_000_000}, headers=headers)
    assert (response.status_code, response.headers["Content-Type"]) == (413, "text/html; charset=utf-8")
    assert says in response.text and f'href="{form}"' in response.text


def test_a_page_that_loses_the_database_says_so_with_a_503(site, monkeypatch):
    def lost():
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(Site, "current", lost)
        response = site.http.get(f"{site.url}/console/sign-in", headers=BROWSER)
    assert (response.status_code, "not available just now" in response.text) == (503, True)


@pytest.mark.parametrize("referer", ["https://example.com/", "javascript://127.0.0.1/%0aalert(1)", "http://["])
def test_the_way_back_from_a_refusal_stays_on_the_site(site, referer):
    response = site.http.get(f"{site.url}/console/%00", headers=BROWSER | {"Referer": referer})
    assert (response.status_code, 'class="button" href="/"' in response.text) == (400, True)
