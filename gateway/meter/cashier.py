"""The money side of the meter's calls. Every hold that it places is settled, released or left for review."""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

import msgspec
from django.conf import settings

from billing.answers import Answer
from billing.requests import read_call
from billing.settlement import settle_many
from common import json
from common.errors import Refusal
from gateway.group_commit import GroupCommit
from gateway.meter.database import Errands, ask
from gateway.meter.exchange import Exchange
from gateway.storage import storage
from metering import Refused, Reply, Request, Unreachable
from metering.client import PAUSES_WHILE_HELD_SECONDS
from metering.errors import billing_unavailable, invalid
from metering.fields import Json, encode_json
from metering.spool import RESEND_SECONDS, Spool, is_recorded
from upstreams import admission, stored, unfinished, videos
from upstreams.admission import Admission, MeteredRequest

logger = logging.getLogger(__name__)

RENEW_SECONDS = 20


class Cashier:
    def __init__(self, errands: Errands) -> None:
        self._errands = errands
        self._holds = GroupCommit("meter_hold", admission.admit_many)
        self._settles = GroupCommit("meter_settle", settle_many)
        self._stored = GroupCommit("meter_stored", _remember_many)
        self._live: dict[str, float] = {}  # each call's request id, and when its hold was placed or renewed
        self._unreleased: set[str] = set()

    @cached_property
    def _spool(self) -> Spool:
        return Spool(settings.SPOOL_DIR, self._send_spooled)

    def start(self) -> None:
        self._errands.repeat(self._renew, RESEND_SECONDS)
        self._errands.repeat(self._catch_up, RESEND_SECONDS)

    async def admit(self, exchange: Exchange, request: Request) -> Admission:
        asked = _metered_request(exchange, request)
        try:
            storage.require_writable()
        except Refusal:
            raise billing_unavailable() from None
        for pause in (*PAUSES_WHILE_HELD_SECONDS, None):
            try:
                admitted: Admission = await ask(self._holds, asked)
                break
            except Refused as refusal:
                if refusal.status == 503:  # the hold may have been placed all the same
                    self._unreleased.add(exchange.request_id)
                if refusal.status != 429 or pause is None:
                    raise
                await asyncio.sleep(pause)
        self._live[exchange.request_id] = time.monotonic()
        return admitted

    def settle(self, payer: Json, reply: Reply) -> None:
        self._errands.spawn(self.settle_now(payer, reply))

    async def settle_now(self, payer: Json, reply: Reply) -> None:
        """When it returns, the bill is in the database or on disk."""
        payer = payer | {"occurred_at": datetime.now(UTC).isoformat()}
        try:
            call = payer | reply.bill()
            (result,) = await self._send([call])
            if result["status"] == 400:
                logger.warning("Billing %s at its estimate: %s", call["request_id"], result["body"]["error"])
                call = payer | reply.estimated_bill()
                (result,) = await self._send([call])
            if not is_recorded(result) and result["status"] != 409:  # two polls may find one clip finished
                await self._spool.keep(call)
        finally:
            self._live.pop(payer["request_id"], None)

    async def hand_over(self, task: Json) -> None:
        """From now on the video task's row sees to its hold. When this returns, it is in the database or on disk."""
        try:
            await self._errands.run(videos.remember, task)
        except Refused:
            await self._spool.keep(task)
        self._live.pop(task["request_id"], None)

    def release(self, request_id: str) -> None:
        self._live.pop(request_id, None)
        self._unreleased.add(request_id)
        self._errands.spawn(self._release([request_id]))

    def leave_for_review(self, request_id: str) -> None:
        self._live.pop(request_id, None)

    async def remember(self, object_ids: Collection[str], account: str) -> None:
        with suppress(Refused):  # the reply is still worth having, though a later call cannot name it
            await ask(self._stored, [(object_id, account) for object_id in object_ids])

    async def close(self) -> None:
        for queue in (self._holds, self._settles, self._stored):
            await queue.close()

    async def _release(self, request_ids: list[str]) -> None:
        await self._errands.run(unfinished.release, request_ids)
        self._unreleased.difference_update(request_ids)

    async def _renew(self) -> None:
        now = time.monotonic()
        if lasting := [request_id for request_id, since in self._live.items() if now - since > RENEW_SECONDS]:
            await self._errands.run(unfinished.renew, lasting)
            self._live.update({request_id: now for request_id in lasting if request_id in self._live})

    async def _catch_up(self) -> None:
        if self._unreleased:
            await self._release(list(self._unreleased))
        if settings.SPOOL_DIR.exists():
            with suppress(Unreachable):
                await self._spool.resend()

    async def _send_spooled(self, calls: list[Json]) -> list[Json]:
        settled = iter(await self._send([call for call in calls if "task_id" not in call]))
        results = []
        for call in calls:
            if "task_id" in call:
                await self._errands.run(videos.remember, call)
            results.append({"status": 200} if "task_id" in call else next(settled))
        return results

    async def _send(self, calls: list[Json]) -> list[Json]:
        """Each is read as if it had come over HTTP, so that a resend from disk is a replay of it."""
        answers: dict[int, Answer] = {}
        readable = {}
        for place, call in enumerate(calls):
            try:
                readable[place] = read_call(encode_json(call))
            except Refusal as refusal:
                answers[place] = Answer.refusing(refusal)
        try:
            if readable:
                answers.update(zip(readable, await self._settles.submit(list(readable.values())), strict=True))
        except Refusal as refusal:
            answers.update(dict.fromkeys(readable, Answer.refusing(refusal)))
        return [_result(answers[place]) for place in range(len(calls))]


def _metered_request(exchange: Exchange, request: Request) -> MeteredRequest:
    fields = request.authorization() | {
        "api_key": exchange.api_key,
        "address": exchange.address or None,
        "request_id": exchange.request_id,
        "hold_seconds": unfinished.HOLD_SECONDS,
        "references": request.references,
        "mentions": request.mentions,
    }
    try:
        return msgspec.convert(fields, MeteredRequest)
    except msgspec.ValidationError as error:
        raise invalid(json.explain(error).problem.message) from None
    except Refusal as refusal:
        raise invalid(refusal.problem.message) from None


def _result(answer: Answer) -> Json:
    if answer.status in (200, 402):
        return {"status": answer.status}
    return {"status": answer.status, "body": msgspec.to_builtins(answer.body)}


def _remember_many(lists: Sequence[list[tuple[str, str]]]) -> list[Answer]:
    stored.remember([pair for owned in lists for pair in owned])
    return [Answer(200, None)] * len(lists)
