"""Passes a stream on as it comes."""

import asyncio
from collections.abc import Awaitable, Callable

import aiohttp

from gateway.meter import bodies, forwarding
from gateway.meter.exchange import Exchange
from metering import Reply
from upstreams.routing import Upstream

MAX_STREAM_SECONDS = 2 * 3600
READ_ON_SECONDS = 10  # for the usage, after the client has left
# The second keeps nginx from collecting the events.
_UNBUFFERED = ((b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no"))


class Relay:
    def __init__(self, exchange: Exchange, upstream: Upstream, response: aiohttp.ClientResponse) -> None:
        self._exchange, self._upstream, self._response = exchange, upstream, response
        self._client_left = False

    async def events(self, reply: Reply, before_the_end: Callable[[], Awaitable[None]]) -> None:
        """`before_the_end` is awaited once the reply is complete, before the client can know that it is."""
        exchange, content = self._exchange, self._response.content
        await exchange.start(200, [(b"content-type", reply.stream_type), *_UNBUFFERED])
        hang_up = self._watch(lambda: READ_ON_SECONDS if reply.output_ended else 0)
        try:
            async with asyncio.timeout(MAX_STREAM_SECONDS):
                while piece := await content.readany():
                    sent = await bodies.sized(len(piece) + reply.unfinished_bytes, reply.relay, piece)
                    if reply.complete:
                        await before_the_end()
                    if self._client_left and not reply.output_ended:
                        return  # the output has begun again, and nobody is reading it
                    if sent:
                        await exchange.write(sent)
        except forwarding.FAILURES as cause:
            if not self._client_left:
                forwarding.failure(self._upstream, cause)
                await exchange.end(reply.break_off())
        else:
            await exchange.end(reply.finish())
        finally:
            hang_up.cancel()

    async def raw(self, on_piece: Callable[[bytes], None] = lambda piece: None) -> bool:
        """For sound and video. False if the upstream broke off: the client's connection is then closed too."""
        await self._exchange.start(200, [*forwarding.reply_headers(self._response), *_UNBUFFERED])
        hang_up = self._watch(lambda: 0)
        try:
            async with asyncio.timeout(MAX_STREAM_SECONDS):
                while piece := await self._response.content.readany():
                    on_piece(piece)
                    await self._exchange.write(piece)
            await self._exchange.end()
        except forwarding.FAILURES as cause:
            if not self._client_left:
                forwarding.failure(self._upstream, cause)
                return False
        finally:
            hang_up.cancel()
        return True

    def _watch(self, seconds_to_read_on: Callable[[], float]) -> "asyncio.Future[None]":
        """End the upstream's request when the client leaves, which also ends the reading of it."""

        async def watch() -> None:
            await self._exchange.until_disconnected()
            self._client_left = True
            await asyncio.sleep(seconds_to_read_on())
            self._response.close()

        return asyncio.ensure_future(watch())
