"""Uvicorn's HTTP protocol, with bounds on the time and memory that a connection can take.

It relies on Uvicorn's internals, which is why pyproject.toml bounds Uvicorn's version.
"""

import asyncio
import resource
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from common.limits import MAX_HEADER_BYTES
from gateway.messages import BODY_SECONDS, IS_DOWNLOAD

HEADER_SECONDS = 10  # also for a new connection's first byte
BODY_SILENCE_SECONDS = 20
UNWANTED_BODY_SECONDS = 60  # a browser reads a refusal only after it has sent its whole upload
READER_SILENCE_SECONDS = 60
SHUTDOWN_GRACE_SECONDS = 0.5
MAX_CONNECTIONS = 4096
MAX_PIPELINED = 32
SPARE_FILES = 128  # for the database, templates and the like


def allow_open_files() -> None:
    """The usual soft limit of 1,024 suits only programs that use select()."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4 * MAX_CONNECTIONS if hard == resource.RLIM_INFINITY else min(4 * MAX_CONNECTIONS, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _most_connections() -> int:
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        return MAX_CONNECTIONS
    return min(MAX_CONNECTIONS, (files - SPARE_FILES) // 2)  # a metered call has a second one, to its upstream


class _Joining:
    """Sends what is written in one turn of the event loop together. Apart, head and body wake the caller twice."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._pieces: list[bytes] = []
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, piece: bytes) -> None:
        if not self._pieces:
            self._loop.call_soon(self._flush)
        self._pieces.append(piece)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._pieces and not self.is_closing():
            self._transport.write(b"".join(self._pieces))
        self._pieces.clear()


class Connection(HttpToolsProtocol):
    """A request only notes the time. The server calls `cut_if_overdue` once a second, so no request needs a timer."""

    _request_began: float | None = None  # until all of the request has arrived
    _is_in_body = False
    _header_bytes = 0  # or those of a chunked body's trailers
    _unsent_bytes = 0

    def connection_made(self, transport: Any) -> None:
        joining: Any = _Joining(transport, self.loop)
        super().connection_made(joining)
        self._request_began = self._heard_at = self._read_at = self.loop.time()
        if len(self.connections) > _most_connections():
            self._make_room()

    def data_received(self, data: bytes) -> None:
        self._heard_at = self.loop.time()
        if self._request_began is None:
            self._request_began = self._heard_at
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            self.send_400_response("The request's headers are too large.")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            raise ValueError("Too many requests were sent ahead.")  # the parser makes a 400 of it
        self._request_began, self._is_in_body, self._header_bytes = self._heard_at, True, 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._request_began, self._is_in_body, self._header_bytes = None, False, 0
        super().on_message_complete()

    def cut_if_overdue(self) -> None:
        now = self.loop.time()
        if self._sender_is_overdue(now) or self._reader_is_overdue(now):
            self.transport.abort()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(SHUTDOWN_GRACE_SECONDS, self._cut_unless_working)

    @property
    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _sender_is_overdue(self, now: float) -> bool:
        if self._request_began is None:
            # Uvicorn times the wait for the next request, but not after a body that outlasted its refusal.
            is_untimed = not self._is_answering and self.timeout_keep_alive_task is None
            return is_untimed and now - self._heard_at > self.timeout_keep_alive
        if not self._is_in_body:
            return not self._is_answering and now - self._request_began > HEADER_SECONDS
        if self.flow.read_paused:
            self._heard_at = now  # the silence is ours
        allowed: Any = self.scope.get(BODY_SECONDS, UNWANTED_BODY_SECONDS)
        return now - self._heard_at > BODY_SILENCE_SECONDS or now - self._request_began > allowed

    def _reader_is_overdue(self, now: float) -> bool:
        unsent = self.transport.get_write_buffer_size()
        if not unsent or unsent != self._unsent_bytes:
            self._unsent_bytes, self._read_at = unsent, now
        return now - self._read_at > READER_SILENCE_SECONDS

    def _cut_unless_working(self) -> None:
        """While the server waits for a connection its port is closed, so it waits for no upload or download."""
        if self not in self.connections:
            return
        if self._is_in_body or not self._is_answering or self.cycle.scope.get(IS_DOWNLOAD):
            self.transport.abort()
        else:
            self.loop.call_later(SHUTDOWN_GRACE_SECONDS, self._cut_unless_working)

    def _make_room(self) -> None:
        """Close up to a tenth of the connections: those whose peers have kept us waiting longest."""
        others = [each for each in self.connections if isinstance(each, Connection) and each is not self]
        waiting = [each for each in others if each._is_in_body or not each._is_answering]
        waiting.sort(key=Connection._spared_until)
        for each in waiting[: _most_connections() // 10] or [self]:
            self.connections.discard(each)
            each.transport.abort()

    def _spared_until(self) -> float:
        """A gateway's pool, between two requests, outlasts connections that have yet to finish one."""
        return self._heard_at + (HEADER_SECONDS if self._request_began is None else 0)
