"""Video tasks: held when made, and settled by the first poll that shows success, the customer's or the meter's own."""

import asyncio
import re
import time
from urllib.parse import quote

import aiohttp
from django.conf import settings

from gateway.meter import forwarding
from gateway.meter.calls import Call
from gateway.meter.cashier import Cashier
from gateway.meter.database import Errands
from gateway.meter.exchange import Exchange
from gateway.meter.forwarding import Forwarder
from gateway.meter.relay import Relay
from metering import Refused, Reply
from metering.errors import upstream_failed
from metering.protocols.video import Video, VideoReply
from upstreams import stored, videos
from upstreams.videos import Task

POLL_PATH = re.compile(r"/v1/(videos|video/generations)/(?P<task_id>[^/]+)(?P<content>/content)?")
POLL_SECONDS = 30
IDLE_SECONDS = 30  # between looks for other workers' tasks, while there are none


class VideoCall(Call):
    request: Video

    async def deliver(self, response: aiohttp.ClientResponse) -> None:
        upstream = self.admission.upstream
        reply = _reply(self.request, upstream.url)
        shown = reply.relay_whole(await forwarding.read_whole(upstream, response))
        if reply.failed or not reply.task_id or not stored.is_storable(reply.task_id):
            raise upstream_failed()
        self.reply = reply
        task = {"request_id": self.exchange.request_id, "task_id": reply.task_id, "channel_id": upstream.id}
        task |= {"path": self.exchange.path, "asked": self.request.asked(), "payer": self.payer()}
        await self.cashier.hand_over(task)
        await self.exchange.answer(response.status, shown)

    def charge(self, reply: Reply) -> None:
        """Not until it has succeeded."""
        self.cashier.leave_for_review(self.exchange.request_id)


class Videos:
    def __init__(self, errands: Errands, cashier: Cashier, forwarder: Forwarder) -> None:
        self._errands, self._cashier, self._forwarder = errands, cashier, forwarder
        self._idle_until = 0.0

    def wake(self) -> None:
        self._idle_until = 0.0

    async def show(self, exchange: Exchange, asked: re.Match[str]) -> None:
        task = await self._errands.run(videos.find, exchange.api_key, exchange.address, asked["task_id"])
        if task is None:
            raise Refused(404, "not_found", "Your account has no video with this id.")
        if asked["content"]:
            path = _content_path(task.task_id) + forwarding.query_string(exchange)
        else:
            path = f"/v1/{asked[1]}/{quote(task.task_id, safe='')}"
        headers = forwarding.request_headers(exchange, task.upstream)
        async with await self._forwarder.send(task.upstream, path, headers) as response:
            if response.status != 200:
                await self._forwarder.pass_refusal(exchange, task.upstream, response)
            elif asked["content"]:
                await Relay(exchange, task.upstream, response).raw()
            else:
                await exchange.answer(200, await self._read_poll(task, response))

    async def poll_those_due(self) -> None:
        if time.monotonic() < self._idle_until:
            return
        self._idle_until = time.monotonic() + IDLE_SECONDS
        if await self._errands.run(videos.being_made().exists):
            self.wake()
            for task in await self._errands.run(videos.take_due):
                self._errands.spawn(self._poll(task))

    async def _poll(self, task: Task) -> None:
        path = f"{task.path}/{quote(task.task_id, safe='')}"
        async with (
            asyncio.timeout(POLL_SECONDS),
            await self._forwarder.send(task.upstream, path, forwarding.credentials(task.upstream)) as response,
        ):
            if response.status == 200:
                await self._read_poll(task, response)

    async def _read_poll(self, task: Task, response: aiohttp.ClientResponse) -> bytes:
        reply = _reply(Video.as_asked(task.path, task.asked), task.upstream.url)
        shown = reply.relay_whole(await forwarding.read_whole(task.upstream, response))
        if reply.task_id is None:
            raise upstream_failed()
        if task.is_open and reply.succeeded:
            await self._cashier.settle_now(task.payer, reply)
        if task.is_open and (reply.succeeded or reply.task_failed):
            await self._errands.run(videos.close, task.request_id, reply.task_failed)
        return shown


def _reply(request: Video, upstream_url: str) -> VideoReply:
    def shown_address(address: str, task_id: str) -> str:
        """A supplier's link passes, and one to the upstream itself becomes one to the meter."""
        is_upstreams = address.startswith(upstream_url) or address.partition("?")[0].endswith("/content")
        return settings.PUBLIC_URL + _content_path(task_id) if is_upstreams else address

    reply = VideoReply(request)
    reply.shown_model, reply.shown_address = request.model, shown_address
    return reply


def _content_path(task_id: str) -> str:
    return f"/v1/videos/{quote(task_id, safe='')}/content"
