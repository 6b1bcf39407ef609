"""Runs Django's views on a fixed set of threads, each of which keeps its database connection.

Django's own ASGI handler starts a thread, and so a connection, for each request, and builds an export in memory.
A WSGI adapter would tie a thread to a download for as long as its reader cares to take.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO

from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import FileResponse, HttpRequest, HttpResponseBase

from common.errors import Throttled, Unavailable
from common.outages import as_outage
from gateway.messages import IS_DOWNLOAD, Message, Receive, Send
from gateway.priority import YieldingThreads
from gateway.refusals import refusing
from gateway.storage import storage

logger = logging.getLogger(__name__)

MAX_WAITING = 1000
EXPORT_THREADS = 2
MAX_EXPORTS_A_CUSTOMER = 4


class DjangoBridge(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()
        self._threads = YieldingThreads()
        self._export_threads = asyncio.Semaphore(EXPORT_THREADS)
        self._exports: Counter[str | None] = Counter()
        self._waiting = 0

    async def respond(self, scope: Message, body: bytes) -> tuple[HttpRequest, HttpResponseBase]:
        if self._waiting >= MAX_WAITING:
            raise Unavailable("Too many requests are waiting.")
        self._waiting += 1
        try:
            return await self._threads.run(self._respond, scope, body)
        finally:
            self._waiting -= 1

    async def deliver_download(
        self, request: HttpRequest, response: HttpResponseBase, scope: Message, receive: Receive, send: Send
    ) -> None:
        """Each piece is made only once the one before is on its way, and none after the reader has left."""
        scope[IS_DOWNLOAD] = True
        left = asyncio.ensure_future(receive())
        try:
            with self._counted(_customer_of(request)):
                await send(_start(response))
                pieces: Iterator[bytes] = iter(response)
                while not left.done() and (piece := await self._next_piece(response, pieces)) is not None:
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                await send({"type": "http.response.body", "body": b""})
        finally:
            left.cancel()
            await self._threads.run(response.close)

    def process_exception_by_middleware(self, exception: Exception, request: HttpRequest) -> HttpResponseBase:  # type: ignore[override]
        if outage := as_outage(exception):
            logger.warning("Database unavailable: %s", exception)
            return refusing(outage, request)
        return super().process_exception_by_middleware(exception, request)

    def _respond(self, scope: Message, body: bytes) -> tuple[HttpRequest, HttpResponseBase]:
        storage.drop_stale_connection()
        signals.request_started.send(type(self), scope=scope)
        request = ASGIRequest(scope, BytesIO(body))
        request.META["CONTENT_LENGTH"] = str(len(body))  # a chunked request states none
        response = self.get_response(request)
        if not response.streaming:
            response.close()
        return request, response

    async def _next_piece(self, response: HttpResponseBase, pieces: Iterator[bytes]) -> bytes | None:
        # A page's style sheets and scripts do not queue behind exports.
        async with nullcontext() if isinstance(response, FileResponse) else self._export_threads:
            return await self._threads.run(next, pieces, None)

    @contextmanager
    def _counted(self, customer: str | None) -> Iterator[None]:
        if customer and self._exports[customer] >= MAX_EXPORTS_A_CUSTOMER:
            raise Throttled(f"An account can have {MAX_EXPORTS_A_CUSTOMER} downloads at once. Wait for one to end.")
        self._exports[customer] += 1
        try:
            yield
        finally:
            self._exports -= Counter([customer])


async def deliver(response: HttpResponseBase, send: Send) -> None:
    await send(_start(response))
    await send({"type": "http.response.body", "body": b"".join(response)})


def _start(response: HttpResponseBase) -> Message:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [(name.encode("ascii"), value.encode("latin-1")) for name, value in [*response.items(), *cookies]]
    return {"type": "http.response.start", "status": response.status_code, "headers": headers}


def _customer_of(request: HttpRequest) -> str | None:
    """The console leaves the account on the request, and the API the credential."""
    if account := getattr(request, "account", None):
        return account.pk
    return getattr(getattr(request, "auth", None), "account_id", None)
