"""The customer's side of one HTTP request."""

import secrets
from collections.abc import Iterable
from urllib.parse import parse_qsl

from common.addresses import forwarded_ip
from gateway.messages import Message, Receive, Send
from metering.errors import Dialect, Refused
from metering.fields import encode_json

Header = tuple[bytes, bytes]

JSON = (b"content-type", b"application/json")
# A key is not a cookie, so a page of any origin may call with one that it has.
_FOR_BROWSERS = ((b"access-control-allow-origin", b"*"), (b"access-control-expose-headers", b"*"))


class Exchange:
    def __init__(self, scope: Message, receive: Receive, send: Send) -> None:
        self.scope, self.receive, self._send = scope, receive, send
        self.path: str = scope["path"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.query = dict(parse_qsl(scope["query_string"].decode("latin-1"))) if scope["query_string"] else {}
        self.request_id = secrets.token_hex(16)
        self.api_key = self._presented_key()
        self.is_answered = False
        self.body = b""  # while it counts against the worker's memory

    @property
    def dialect(self) -> Dialect:
        if self.path.startswith("/v1/messages") or b"anthropic-version" in self.headers:
            return "anthropic"
        return "gemini" if ":" in self.path or not self.path.startswith("/v1/") else "openai"

    @property
    def address(self) -> str:
        peer = self.scope["client"][0] if self.scope.get("client") else ""
        if b"x-forwarded-for" not in self.headers:
            return peer
        forwarded = b",".join(value for name, value in self.scope["headers"] if name == b"x-forwarded-for")
        return forwarded_ip(peer, forwarded.decode("latin-1"))

    async def start(self, status: int, headers: Iterable[Header]) -> None:
        self.is_answered = True
        request_id = self.request_id.encode()
        # Anthropic's clients read the id from request-id.
        headers = [*headers, (b"x-request-id", request_id), (b"request-id", request_id), *_FOR_BROWSERS]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, piece: bytes) -> None:
        await self._send({"type": "http.response.body", "body": piece, "more_body": True})

    async def end(self, piece: bytes = b"") -> None:
        await self._send({"type": "http.response.body", "body": piece})

    async def answer(self, status: int, body: bytes, headers: Iterable[Header] = (JSON,)) -> None:
        await self.start(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self.end(body)

    async def refuse(self, refusal: Refused) -> None:
        headers = [(name.encode(), value.encode()) for name, value in refusal.headers.items()]
        await self.answer(refusal.status, encode_json(refusal.body(self.dialect)), [JSON, *headers])

    async def until_disconnected(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass

    def _presented_key(self) -> str:
        scheme, _, bearer = self.headers.get(b"authorization", b"").partition(b" ")
        key = bearer if scheme.lower() == b"bearer" else b""
        key = key.strip() or self.headers.get(b"x-api-key") or self.headers.get(b"x-goog-api-key") or b""
        return key.decode("latin-1") or self.query.get("key", "")
