"""Settling comes first. Django's threads share one interpreter with it, so under load they get a fixed share."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

THREADS = 12
SHARE_UNDER_LOAD = 0.1  # of one core, while the gateway's routes always have work
BURST_SECONDS = 3  # so that a person's few clicks never wait
LONGEST_REST_SECONDS = 2
LOAD_WINDOW_SECONDS = 0.25


class Load:
    """The part of the time, from 0 to 1, in which work was lately under way."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._busy_seconds = self._last_window = 0.0

    def add(self, seconds: float) -> None:
        self._busy_seconds += seconds
        if self._busy_seconds >= LOAD_WINDOW_SECONDS:
            self.fraction()

    def fraction(self) -> float:
        now = time.monotonic()
        if (elapsed := now - self._since) >= LOAD_WINDOW_SECONDS:
            self._last_window = min(self._busy_seconds / elapsed, 1)
            self._since, self._busy_seconds = now, 0
        return self._last_window


gateway_load = Load()


class YieldingThreads:
    """A pool that rests in proportion to the processor time that it took from the gateway's routes."""

    def __init__(self, load: Load = gateway_load) -> None:
        self._load = load
        self._pool = ThreadPoolExecutor(THREADS, "django")
        self._free_threads = asyncio.Semaphore(THREADS)
        self._first_in_line = asyncio.Lock()
        self._rested_at = float("-inf")

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        async with self._free_threads:
            await self._rest()
            result, processor_seconds = await asyncio.wrap_future(self._pool.submit(_timed, work, *arguments))
            owed = processor_seconds * self._load.fraction() / SHARE_UNDER_LOAD
            now = time.monotonic()
            self._rested_at = min(max(self._rested_at, now - BURST_SECONDS) + owed, now + LONGEST_REST_SECONDS)
            return result

    async def _rest(self) -> None:
        """In order of arrival, so that an export's next piece cannot pass a page that waits."""
        async with self._first_in_line:
            while (seconds := self._rested_at - time.monotonic()) > 0 and self._load.fraction() > SHARE_UNDER_LOAD:
                await asyncio.sleep(min(seconds, LOAD_WINDOW_SECONDS))


def _timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    began = time.thread_time()
    # An empty context, so that one request's language is not left active for the next.
    result = contextvars.Context().run(work, *arguments)
    return result, time.thread_time() - began
