"""The front of the web server. It answers the gateway's routes itself, several times faster than Django could."""

import asyncio
from contextlib import suppress
from io import BytesIO

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase

from billing.answers import Answer
from common import json
from common.errors import Invalid, MethodNotAllowed, Refusal, Unavailable
from gateway.bodies import Bodies, Disconnected
from gateway.django_bridge import DjangoBridge, deliver
from gateway.messages import Message, Receive, Send
from gateway.meter.front import Meter
from gateway.refusals import refusing
from gateway.routes import ROUTES, Gateway, Route
from gateway.storage import SECONDS_BETWEEN_PROBES

SUSPICIOUS_SECONDS = 3


class Front:
    def __init__(self) -> None:
        self._django = DjangoBridge()
        self._gateway = Gateway()
        self._meter = Meter()
        # Apart, since anyone may post to a page, while a gateway's body is read only after its token.
        self._page_bodies = Bodies(total_bytes=32 * 2**20)
        self._gateway_bodies = Bodies(total_bytes=128 * 2**20)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._lifespan(receive, send) if scope["type"] == "lifespan" else None
        try:
            if route := ROUTES.get(scope["path"]):
                answer = await self._answer(route, scope, receive)
            elif self._meter.serves(scope["path"]):
                return await self._meter(scope, receive, send)
            elif scope["path"] == "/healthz":
                answer = await self._gateway.health()
            else:
                return await self._pass_on(scope, receive, send)
        except Refusal as refusal:
            answer = Answer.refusing(refusal)
        except Disconnected:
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
        body = await self._gateway_bodies.read(scope, receive)
        try:
            return (await route.handle(self._gateway, route.read(body)))[0]
        finally:
            self._gateway_bodies.release(body)

    async def _pass_on(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            request, response = await self._ask_django(scope, receive)
            if response.streaming:
                return await self._django.deliver_download(request, response, scope, receive, send)
        except Refusal as refusal:
            response = refusing(refusal, ASGIRequest(scope, BytesIO()))
        await deliver(response, send)

    async def _ask_django(self, scope: Message, receive: Receive) -> tuple[HttpRequest, HttpResponseBase]:
        """Django gets a body whole, so a slow sender ties up none of its threads."""
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise Invalid("An address cannot contain a NUL character.")
        body = await self._page_bodies.read(scope, receive)
        responding = asyncio.ensure_future(self._django.respond(scope, body))
        try:
            # Slow work may take its time, but a caller must not hang with a database that has gone silent.
            while not (await asyncio.wait([responding], timeout=SUSPICIOUS_SECONDS))[0]:
                if (await self._gateway.ask_database()).status != 200 and not responding.done():
                    raise Unavailable
            return responding.result()
        finally:
            responding.cancel()
            self._page_bodies.release(body)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        watching = asyncio.ensure_future(self._watch_storage())
        self._meter.start()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        watching.cancel()
        await self._meter.close()
        await self._gateway.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _watch_storage(self) -> None:
        """So that authorizing stops even if nobody asks for /healthz."""
        while True:
            with suppress(Unavailable):
                await self._gateway.ask_database()
            await asyncio.sleep(SECONDS_BETWEEN_PROBES)
