"""Runs Django's views on a fixed set of threads, each of which keeps its database connection.

Django's own ASGI handler starts a thread, and so a connection, for each request, and builds an export in memory.
A WSGI adapter would tie a thread to a download for as long as its reader cares to take.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpResponseBase

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

THREADS = 12


class DjangoBridge(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()
        self._threads = ThreadPoolExecutor(THREADS, "django")

    def respond(self, scope: Message, body: bytes) -> "asyncio.Future[HttpResponseBase]":
        return self._in_thread(self._respond, scope, body)

    async def deliver(self, response: HttpResponseBase, receive: Receive, send: Send) -> None:
        cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        headers = [(name.encode("ascii"), value.encode("latin-1")) for name, value in [*response.items(), *cookies]]
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        if not response.streaming:
            return await send({"type": "http.response.body", "body": b"".join(response)})
        # Each piece is made only once the one before is on its way, and none after the reader has left.
        pieces: Iterator[bytes] = iter(response)
        left = asyncio.ensure_future(receive())
        try:
            while not left.done() and (piece := await self._in_thread(next, pieces, None)) is not None:
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body", "body": b""})
        finally:
            left.cancel()
            await self._in_thread(response.close)

    def _respond(self, scope: Message, body: bytes) -> HttpResponseBase:
        signals.request_started.send(type(self), scope=scope)
        request = ASGIRequest(scope, BytesIO(body))
        request.META["CONTENT_LENGTH"] = str(len(body))  # a chunked request states none
        response = self.get_response(request)
        if not response.streaming:
            response.close()
        return response

    def _in_thread(self, work: Callable[..., Any], *arguments: Any) -> "asyncio.Future[Any]":
        # An empty context, so that one request's language is not left active for the next.
        return asyncio.wrap_future(self._threads.submit(contextvars.Context().run, work, *arguments))
