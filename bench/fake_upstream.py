"""An upstream on loopback that costs next to nothing: `python -m bench.fake_upstream PORT`.

It answers every POST as a chat. A stream whose prompt has ENDLESS in it goes on until its client leaves.
"""

import asyncio
import json
import re
import socket
import sys
from typing import cast

import uvloop

from zhangfang.connections import allow_open_files
from zhangfang.demo_replies import ChatAnswer

ENDLESS = "Never stop."
EVENTS_A_SECOND = 20
TURNS = 10  # the streams take turns, so that their events do not all come at one instant

_ANSWER = ChatAnswer("gpt-4o", ["word "] * 20, input_tokens=1000, output_tokens=20)
_EVENTS = list(_ANSWER.stream())
_STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_IS_STREAM = re.compile(rb'"stream": ?true')


def _chunk(piece: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(piece), piece)


def _whole(body: object) -> bytes:
    text = json.dumps(body).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(text), text)


WHOLE = _whole(_ANSWER.whole())
EVENT = _chunk(_EVENTS[0])
SHORT_STREAM = _STREAM_HEAD + b"".join(map(_chunk, [*_EVENTS, b""]))

endless: list[set[asyncio.Transport]] = [set() for _ in range(TURNS)]


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self._received = cast(asyncio.Transport, transport), bytearray()

    def connection_lost(self, error: Exception | None) -> None:
        for streams in endless:
            streams.discard(self._transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        body_start = self._received.find(b"\r\n\r\n") + 4
        length = _LENGTH.search(self._received, 0, body_start)
        if body_start >= 4 and len(self._received) >= body_start + (int(length[1]) if length else 0):
            request, self._received = self._received, bytearray()
            self._transport.write(self._answer(request))

    def _answer(self, request: bytearray) -> bytes:
        if request.startswith(b"GET"):
            return _whole({"open_streams": sum(map(len, endless))})
        if not _IS_STREAM.search(request):
            return WHOLE
        if ENDLESS.encode() not in request:
            return SHORT_STREAM
        min(endless, key=len).add(self._transport)
        return _STREAM_HEAD + EVENT


async def serve(port: int) -> None:
    loop = asyncio.get_running_loop()
    await loop.create_server(Connection, "127.0.0.1", port, backlog=socket.SOMAXCONN)
    due_at = loop.time()
    while True:
        for streams in endless:
            for stream in streams:
                if not stream.is_closing():
                    stream.write(EVENT)
            due_at = max(due_at + 1 / (EVENTS_A_SECOND * TURNS), loop.time() - 1)
            await asyncio.sleep(due_at - loop.time())


if __name__ == "__main__":
    allow_open_files()
    uvloop.run(serve(int(sys.argv[1])))
