"""One batch is in the database while the next collects. A lone request waits for nothing."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from django.db import connection

from billing import metrics
from billing.answers import Answer
from common import db
from common.errors import InternalError, Refusal, Unavailable
from common.outages import as_outage
from gateway.priority import gateway_load
from gateway.storage import storage

logger = logging.getLogger(__name__)

MAX_WAITING = 20_000
MAX_BATCH = 1000
MAX_GATHERING_SECONDS = 0.003
DEADLINE_SECONDS = 5  # over twice the lock timeout


class _Waiter(msgspec.Struct):
    requests: Sequence[Any]
    answers: "asyncio.Future[list[Answer]]"
    since: float


class GroupCommit:
    """Runs `work` on many callers' requests at once, in a thread with its own database connection."""

    def __init__(self, name: str, work: Callable[[Sequence[Any]], list[Answer]]) -> None:
        self._name, self._work = name, work
        self._thread = ThreadPoolExecutor(1, name)
        self._waiters: deque[_Waiter] = deque()
        self._waiting = self._expected = 0
        self._gathered = asyncio.Event()
        self._flusher: asyncio.Task[None] | None = None

    def submit(self, requests: Sequence[Any]) -> "asyncio.Future[list[Answer]]":
        if self._waiting + len(requests) > MAX_WAITING:
            metrics.ANSWERS.labels(self._name, Unavailable.status).inc(len(requests))
            raise Unavailable("Too many requests are waiting.")
        loop = asyncio.get_running_loop()
        waiter = _Waiter(requests, loop.create_future(), time.monotonic())
        self._waiters.append(waiter)
        self._waiting += len(requests)
        if self._waiting >= self._expected:
            self._gathered.set()
        if self._flusher is None:
            self._flusher = loop.create_task(self._flush())
        return waiter.answers

    async def close(self) -> None:
        """Answer all that is waiting, then let go of the database."""
        if self._flusher:
            await self._flusher
        await asyncio.wrap_future(self._thread.submit(lambda: connection.close()))

    async def _flush(self) -> None:
        try:
            while self._waiters:
                await self._gather()
                batch = self._take(MAX_BATCH)
                requests = [request for waiter in batch for request in waiter.requests]
                began = time.monotonic()
                running = asyncio.wrap_future(self._thread.submit(self._run, requests))
                while not (await asyncio.wait([running], timeout=DEADLINE_SECONDS))[0]:
                    # The database has gone silent. Callers must not hang with it, and resending is always safe.
                    stalled, batch = batch + self._take(MAX_WAITING), []
                    self._deliver(stalled, _refuse_all(Unavailable(), sum(len(each.requests) for each in stalled)))
                gateway_load.add(time.monotonic() - began)
                self._deliver(batch, running.result())
                self._expected = min(len(requests) + self._waiting, MAX_BATCH)
        finally:
            self._flusher = None

    async def _gather(self) -> None:
        """Most of a batch's cost is the same whatever its size, so wait a moment for the callers of a moment ago."""
        if self._waiting < self._expected:
            self._gathered.clear()
            timer = asyncio.get_running_loop().call_later(MAX_GATHERING_SECONDS, self._gathered.set)
            await self._gathered.wait()
            timer.cancel()

    def _take(self, most: int) -> list[_Waiter]:
        batch, size = [], 0
        while self._waiters and size < most:
            batch.append(self._waiters.popleft())
            size += len(batch[-1].requests)
        self._waiting -= size
        return batch

    def _deliver(self, batch: list[_Waiter], answers: list[Answer]) -> None:
        if not batch:
            return
        start = 0
        for waiter in batch:
            end = start + len(waiter.requests)
            if not waiter.answers.cancelled():
                waiter.answers.set_result(answers[start:end])
            start = end
        metrics.BATCH_SIZE.labels(self._name).observe(len(answers))
        metrics.LATENCY.labels(self._name).observe(time.monotonic() - batch[0].since)
        for status, count in Counter([answer.status for answer in answers]).items():
            metrics.ANSWERS.labels(self._name, status).inc(count)

    def _run(self, requests: Sequence[Any]) -> list[Answer]:
        try:
            storage.drop_stale_connection()
            if connection.connection is None:
                db.only_use_indexes()
                # Half the usual: a row lock can mean two waits, for other waiters and then for its holder.
                db.run("SET lock_timeout = '1s'")
            return self._work(requests)
        except Unavailable as refusal:
            return _refuse_all(refusal, len(requests))
        except Exception as error:
            if outage := as_outage(error):
                if not storage.learn_from(error):
                    logger.warning("Database unavailable: %s", error)
                connection.close()
                return _refuse_all(outage, len(requests))
            if len(requests) > 1:  # so that one request cannot fail its neighbours
                return [answer for request in requests for answer in self._run([request])]
            logger.exception("Unexpected failure in %s", self._name)
            return _refuse_all(InternalError(), len(requests))


def _refuse_all(refusal: Refusal, count: int) -> list[Answer]:
    return [Answer.refusing(refusal)] * count
