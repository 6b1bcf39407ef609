"""One web worker: `python -m zhangfang.web HOST PORT`."""

import asyncio
import socket
import sys
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from common.limits import MAX_HEADER_BYTES

DRAIN_SECONDS = 15
KEEP_ALIVE_SECONDS = 75  # longer than clients and proxies keep an idle connection, so that they close it first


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


class Protocol(HttpToolsProtocol):
    """Uvicorn's, with one packet for a small answer and a bound on a request's headers."""

    _header_bytes: int | None = None  # while headers are arriving

    def connection_made(self, transport: Any) -> None:
        joining: Any = _Joining(transport, self.loop)
        super().connection_made(joining)

    def on_message_begin(self) -> None:
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        unfinished = self._header_bytes is not None
        super().data_received(data)
        if unfinished and self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.send_400_response("The request's headers are too large.")


def server() -> uvicorn.Server:
    config = uvicorn.Config(
        "zhangfang.asgi:application",
        http=Protocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    config.load()
    return uvicorn.Server(config)


if __name__ == "__main__":
    host, port = sys.argv[1:]
    worker = server()
    # A socket for each worker, so that the kernel deals connections out evenly. With one shared socket, as Uvicorn's
    # own workers have, a gateway that opens its pool all at once often lands on a single worker.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    worker.run([socket.create_server((host, int(port)), family=family, reuse_port=True)])
