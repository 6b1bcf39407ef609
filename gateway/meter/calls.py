"""One billed call: hold, forward, relay, and then settle or release."""

import asyncio
import time

import aiohttp

from gateway.meter import bodies, forwarding
from gateway.meter.bodies import Reader
from gateway.meter.cashier import Cashier
from gateway.meter.exchange import Exchange
from gateway.meter.forwarding import Forwarder
from gateway.meter.relay import Relay
from metering import Reply, Request
from metering.errors import upstream_failed
from metering.fields import Json
from metering.protocols.audio import Speech
from metering.protocols.gemini import GeminiReply
from upstreams.admission import Admission


class Call:
    request: Request
    admission: Admission

    def __init__(self, exchange: Exchange, reader: Reader, cashier: Cashier, forwarder: Forwarder) -> None:
        self.exchange, self.reader, self.cashier, self.forwarder = exchange, reader, cashier, forwarder
        self.reply: Reply | None = None  # once the upstream has answered with success
        self.upstream_id: str | None = None
        self._began = time.monotonic()

    async def serve(self, route: type[Request]) -> None:
        exchange = self.exchange
        body = await self.reader.read(exchange)
        self.request = await bodies.sized(len(body), bodies.parse, route, exchange, body)
        self.admission = await self.cashier.admit(exchange, self.request)
        self.request.is_priced_by_tokens = self.admission.prices_tokens
        was_interrupted = False
        try:
            response = await self._forward(body)
            del body
            self.reader.forget(exchange)
            async with response:
                if 200 <= response.status < 300:
                    await self._accept(response)
                else:
                    await self.forwarder.pass_refusal(exchange, self.admission.upstream, response)
        except asyncio.CancelledError:  # the server is stopping
            was_interrupted = True
            raise
        finally:
            if self.reply and self.reply.served:
                self.charge(self.reply)
            elif was_interrupted:  # the upstream may be serving it still
                self.cashier.leave_for_review(exchange.request_id)
            else:
                self.cashier.release(exchange.request_id)

    def charge(self, reply: Reply) -> None:
        duration_ms = round((time.monotonic() - self._began) * 1000)
        self.upstream_id = self.upstream_id or reply.id
        self.cashier.settle(self.payer() | {"duration_ms": duration_ms}, reply)

    def payer(self) -> Json:
        """The fields of the settle that the reply has no say in."""
        return self.admission.payer | {"request_id": self.exchange.request_id, "upstream_id": self.upstream_id}

    def new_reply(self) -> Reply:
        reply = self.request.reply()
        if self.admission.upstream_model:
            reply.shown_model = self.request.model
        return reply

    async def deliver(self, response: aiohttp.ClientResponse) -> None:
        is_json, is_events = response.content_type.endswith("json"), response.content_type == "text/event-stream"
        if is_json or not (is_events or self.request.stream):
            return await self._deliver_whole(response)
        relay = Relay(self.exchange, self.admission.upstream, response)
        self.reply = reply = self.new_reply()
        if isinstance(self.request, Speech) and not is_events:
            reply.failed = not await relay.raw(reply.read_other)
        else:
            if isinstance(reply, GeminiReply):
                reply.as_array = self.exchange.query.get("alt") != "sse"
            await relay.events(reply, self._remember_stored)
            await self._remember_stored()

    async def _forward(self, original: bytes) -> aiohttp.ClientResponse:
        request, exchange, upstream = self.request, self.exchange, self.admission.upstream
        request.prepare(self.admission.max_output_tokens, self.admission.upstream_model)
        body, content_type = await bodies.sized(len(original), bodies.for_upstream, request, exchange, original)
        request.forget_body()
        headers = forwarding.request_headers(exchange, upstream, request.dialect) | {"Content-Type": content_type}
        is_geminis_stream = request.dialect == "gemini" and request.stream
        query = "?alt=sse" if is_geminis_stream else forwarding.query_string(exchange)
        return await self.forwarder.send(upstream, request.path + query, headers, body)

    async def _accept(self, response: aiohttp.ClientResponse) -> None:
        if response.content_type == "text/html":  # new-api serves its home page at any address that it lacks
            raise forwarding.failure(self.admission.upstream, ValueError("It answered with a web page."))
        self.upstream_id = forwarding.upstream_id(response)
        await self.deliver(response)

    async def _deliver_whole(self, response: aiohttp.ClientResponse) -> None:
        """It is read to its end whether or not the client waits."""
        body = await forwarding.read_whole(self.admission.upstream, response)
        reply = self.new_reply()
        shown = await bodies.sized(len(body), reply.relay_whole, body)
        if not reply.served and not reply.has_error:
            raise upstream_failed()
        self.reply = reply
        await self._remember_stored()
        await self.exchange.answer(response.status if reply.served else 502, shown, forwarding.reply_headers(response))

    async def _remember_stored(self) -> None:
        if self.reply and self.reply.stored_ids:
            object_ids, self.reply.stored_ids = self.reply.stored_ids, set()
            await self.cashier.remember(object_ids, self.admission.payer["account"])
