"""The meter's routes."""

import asyncio
import time
from contextlib import suppress

from gateway.bodies import Disconnected
from gateway.messages import Message, Receive, Send
from gateway.meter import bodies
from gateway.meter.bodies import Reader
from gateway.meter.calls import Call
from gateway.meter.cashier import Cashier
from gateway.meter.database import Errands
from gateway.meter.exchange import Exchange
from gateway.meter.forwarding import Forwarder
from gateway.meter.free import FreeRoutes, counting_route
from gateway.meter.videos import POLL_PATH, VideoCall, Videos
from metering import Refused, find_route
from metering.protocols.video import Video
from metering.routes import BILLED, closed_route
from upstreams import admission, channels, videos
from upstreams.models import Channel

PREFIXES = ("/v1/", "/v1beta/", "/v1alpha/")
BALANCE_QUERIES = ("/v1/dashboard/", "/v1/user/balance")  # Django answers these
REMEMBERED_SECONDS = 5
MAX_REMEMBERED_KEYS = 10_000
MAX_KEY_LENGTH = 500
LOOK_FOR_VIDEOS_SECONDS = videos.FIRST_POLL.total_seconds()
STOPPING_SECONDS = 1
NEVER = float("-inf")


class Meter:
    def __init__(self) -> None:
        self._errands = Errands()
        self._reader = Reader()
        self._cashier = Cashier(self._errands)
        self._forwarder = Forwarder(self._alert)
        self._videos = Videos(self._errands, self._cashier, self._forwarder)
        self._free = FreeRoutes(self._errands, self._reader, self._forwarder)
        self._saw_channels_at = NEVER
        self._known_keys: dict[str, float] = {}
        self._alerted_at: dict[str, float] = {}
        self._serving = 0

    @staticmethod
    def serves(path: str) -> bool:
        return (path.startswith(PREFIXES) and not path.startswith(BALANCE_QUERIES)) or _lacks_its_version(path)

    def start(self) -> None:
        self._cashier.start()
        self._errands.repeat(self._videos.poll_those_due, LOOK_FOR_VIDEOS_SECONDS)

    async def close(self) -> None:
        """The server has cancelled the calls that outlasted its patience. Their bills are still to be sent."""
        deadline = time.monotonic() + STOPPING_SECONDS
        while self._serving and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        await self._forwarder.close()
        await self._errands.close()
        await self._cashier.close()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send)
        self._serving += 1
        try:
            with suppress(Disconnected):
                await self._route(exchange, scope["method"])
        except Refused as refusal:
            if not exchange.is_answered:
                await exchange.refuse(refusal)
        finally:
            self._serving -= 1
            self._reader.forget(exchange)

    async def _route(self, exchange: Exchange, method: str) -> None:
        if _is_stale(self._saw_channels_at):
            await self._check_for_channels()
        if method == "OPTIONS":
            return await _allow_browsers(exchange)
        if not 0 < len(exchange.api_key) <= MAX_KEY_LENGTH:
            raise Refused(401, "invalid_api_key", "Send your API key as 'Authorization: Bearer KEY'.")
        if method == "POST" and not bodies.is_small(exchange):
            await self._check_key(exchange)

        if method == "POST" and (route := find_route(exchange.path)):
            kind = VideoCall if route is Video else Call
            await kind(exchange, self._reader, self._cashier, self._forwarder).serve(route)
            if route is Video:
                self._videos.wake()
        elif method == "POST" and (route := counting_route(exchange.path)):
            await self._free.count_tokens(exchange, route)
        elif method == "GET" and exchange.path == "/v1/models":
            await self._free.list_models(exchange)
        elif method == "GET" and (asked := POLL_PATH.fullmatch(exchange.path)):
            await self._videos.show(exchange, asked)
        else:
            raise _no_such_route(exchange.path)

    async def _check_for_channels(self) -> None:
        if not await self._errands.run(Channel.objects.exists):
            raise Refused(404, "not_found", "This site forwards no calls: it has no channel.")
        self._saw_channels_at = time.monotonic()

    async def _check_key(self, exchange: Exchange) -> None:
        """So that a stranger cannot fill the worker's memory. The call itself is checked afresh when it is held."""
        if _is_stale(self._known_keys.get(exchange.api_key, NEVER)):
            await self._errands.run(admission.caller_of, exchange.api_key, exchange.address)
            if len(self._known_keys) >= MAX_REMEMBERED_KEYS:
                self._known_keys.clear()
            self._known_keys[exchange.api_key] = time.monotonic()

    def _alert(self, channel_name: str, status: int, message: str) -> None:
        if _is_stale(self._alerted_at.get(channel_name, NEVER)):
            self._alerted_at[channel_name] = time.monotonic()
            self._errands.spawn(self._errands.run(channels.report_refusal, channel_name, status, message))


def _lacks_its_version(path: str) -> bool:
    return f"/v1{path}" in BILLED


def _no_such_route(path: str) -> Refused:
    """Clients differ in whether they add /v1 to a base URL, so customers often get it wrong."""
    if _lacks_its_version(path):
        return Refused(404, "not_found", "Add /v1 to the end of this client's base URL.")
    if find_route("/" + path.split("/", 2)[2]):
        return Refused(404, "not_found", "Take the last part off this client's base URL: it adds the version itself.")
    return closed_route()


def _is_stale(learnt_at: float) -> bool:
    return time.monotonic() - learnt_at > REMEMBERED_SECONDS


async def _allow_browsers(exchange: Exchange) -> None:
    asked = exchange.headers.get(b"access-control-request-headers", b"*")
    await exchange.answer(200, b"", [(b"access-control-allow-headers", asked), (b"access-control-max-age", b"86400")])
