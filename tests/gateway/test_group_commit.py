import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError

from billing.answers import Answer
from common.errors import Unavailable
from gateway import group_commit
from gateway.group_commit import GroupCommit

pytestmark = pytest.mark.usefixtures("books")


def run(work, scenario):
    async def main():
        queue = GroupCommit("test", work)
        try:
            return await scenario(queue)
        finally:
            await queue.close()

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left an event loop running in this one
        return thread.submit(asyncio.run, main()).result()


def echo(requests):
    return [Answer(200, request) for request in requests]


async def statuses_of_three(queue):
    return [answer.status for (answer,) in await asyncio.gather(*(queue.submit([n]) for n in range(3)))]


def test_requests_that_arrive_during_a_batch_form_the_next_and_closing_answers_them():
    batches, started, go_on = [], threading.Event(), threading.Event()

    def work(requests):
        batches.append(list(requests))
        started.set()
        go_on.wait()
        return echo(requests)

    async def scenario(queue):
        first = queue.submit([1])
        await asyncio.to_thread(started.wait)
        later = [queue.submit([2, 3]), queue.submit([4])]
        go_on.set()
        return [first, *later]

    assert [[answer.body for answer in future.result()] for future in run(work, scenario)] == [[1], [2, 3], [4]]
    assert batches == [[1], [2, 3, 4]]


def test_a_request_that_breaks_its_batch_fails_alone():
    assert run(lambda requests: [Answer(200, 1 / (n - 1)) for n in requests], statuses_of_three) == [200, 500, 200]


def test_a_lost_database_answers_503():
    def work(requests):
        raise OperationalError

    assert run(work, statuses_of_three) == [503] * 3


def test_a_silent_database_answers_503_at_the_deadline(monkeypatch):
    monkeypatch.setattr(group_commit, "DEADLINE_SECONDS", 0.05)
    wakes = threading.Event()

    async def scenario(queue):
        statuses = await statuses_of_three(queue) + await statuses_of_three(queue)
        wakes.set()
        return statuses

    assert run(lambda requests: wakes.wait() and echo(requests), scenario) == [503] * 6


def test_a_full_queue_refuses_at_once():
    async def scenario(queue):
        queue.submit([0] * group_commit.MAX_WAITING)
        queue.submit([0])

    with pytest.raises(Unavailable, match="Too many"):
        run(echo, scenario)
