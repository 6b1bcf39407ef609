"""The front of the web server. It answers the gateway's routes itself, several times faster than Django could."""

import asyncio

from billing.answers import Answer
from common import json
from common.errors import Invalid, MethodNotAllowed, Refusal, TooLarge, Unavailable
from common.limits import MAX_BODY_BYTES
from gateway.django_bridge import DjangoBridge, Message, Receive, Send
from gateway.routes import Gateway, Route

SUSPICIOUS_SECONDS = 3


class _Disconnected(Exception):
    pass


class Front:
    def __init__(self) -> None:
        self._django = DjangoBridge()
        self._gateway = Gateway()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._lifespan(receive, send) if scope["type"] == "lifespan" else None
        try:
            if route := self._gateway.routes.get(scope["path"]):
                answer = await self._answer(route, scope, receive)
            elif scope["path"] == "/healthz":
                answer = await self._gateway.health()
            else:
                return await self._pass_on(scope, receive, send)
        except Refusal as refusal:
            answer = Answer.refusing(refusal)
        except _Disconnected:
            return None
        body = json.encode(answer.body)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        if answer.headers:
            headers += [(name.encode(), value.encode()) for name, value in answer.headers.items()]
        await send({"type": "http.response.start", "status": answer.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, route: Route, scope: Message, receive: Receive) -> Answer:
        headers = dict(scope["headers"])
        authorization = headers.get(b"authorization", b"")
        if not self._gateway.trusts(authorization) and (refused := await self._gateway.check_token(authorization)):
            return refused
        if scope["method"] != "POST":
            raise MethodNotAllowed("POST")
        return (await route.handle(route.read(await _read_body(receive))))[0]

    async def _pass_on(self, scope: Message, receive: Receive, send: Send) -> None:
        """Django gets a body whole, so a slow sender ties up none of its threads."""
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise Invalid("An address cannot contain a NUL character.")
        response = self._django.respond(scope, await _read_body(receive))
        # Slow work may take its time, but a caller must not hang with a database that has gone silent.
        while not (await asyncio.wait([response], timeout=SUSPICIOUS_SECONDS))[0]:
            if (await self._gateway.health()).status != 200 and not response.done():
                response.cancel()
                raise Unavailable
        await self._django.deliver(response.result(), receive, send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._gateway.close()
        await send({"type": "lifespan.shutdown.complete"})


async def _read_body(receive: Receive) -> bytes:
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise _Disconnected
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size > MAX_BODY_BYTES:
            raise TooLarge(f"A body can be at most {MAX_BODY_BYTES // 2**20} MiB.")
        if not message.get("more_body"):
            return b"".join(chunks)
