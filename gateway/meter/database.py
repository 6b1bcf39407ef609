"""The meter's occasional work in the database, and its work in the background."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar

from billing.answers import Answer
from common.errors import Refusal
from gateway.group_commit import GroupCommit
from metering.errors import Refused, billing_unavailable, for_customer

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Errands:
    def __init__(self) -> None:
        self._queue = GroupCommit("meter", _run_each)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._loops: list[asyncio.Task[None]] = []

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call it in a thread that has a connection. It may be called twice, and its refusal is the customer's."""
        return await ask(self._queue, partial(work, *arguments))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        """Nobody waits for it but `close`."""
        task = asyncio.ensure_future(_logging_failures(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def repeat(self, work: Callable[[], Awaitable[None]], seconds: float) -> None:
        async def for_ever() -> None:
            while True:
                await _logging_failures(work())
                await asyncio.sleep(seconds)

        self._loops.append(asyncio.ensure_future(for_ever()))

    async def close(self) -> None:
        for loop in self._loops:
            loop.cancel()
        while self._tasks:
            await asyncio.wait(self._tasks)
        await self._queue.close()


async def ask(queue: GroupCommit, request: Any) -> Any:
    """The body of its answer. Whatever is not a yes raises Refused, so the meter fails closed."""
    try:
        (answer,) = await queue.submit([request])
    except Refusal as refusal:
        answer = Answer.refusing(refusal)
    if answer.status == 200:
        return answer.body
    problem = answer.body.error
    refused = for_customer(problem.code, problem.message, problem.param)
    if refused is None and answer.status != 503:
        logger.error("The meter refused a call: %s", problem.message)
    raise refused or billing_unavailable()


def _run_each(jobs: Sequence[Callable[[], Any]]) -> list[Answer]:
    answers = []
    for job in jobs:
        try:
            answers.append(Answer(200, job()))
        except Refusal as refusal:
            answers.append(Answer.refusing(refusal))
    return answers


async def _logging_failures(work: Awaitable[Any]) -> None:
    try:
        await work
    except Refused:
        pass  # the database is away or an upstream has failed, which is logged where it was found
    except Exception:
        logger.exception("The meter's work in the background failed")
