import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from billing.api.calls import CallsCsv
from common.export import csv_response
from gateway import priority
from gateway.django_bridge import MAX_EXPORTS_A_CUSTOMER
from tests.runtime.installation import eventually


@pytest.fixture
def clock(monkeypatch):
    """Time passes only as the work and the rests say."""
    clock = SimpleNamespace(wall=0.0, processor=0.0)

    async def sleep(seconds):
        clock.wall += seconds + 1e-9

    ticking = SimpleNamespace(monotonic=lambda: clock.wall, thread_time=lambda: clock.processor)
    monkeypatch.setattr(priority, "time", ticking)
    monkeypatch.setattr(priority, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    return clock


def share_taken(clock, load, pages):
    def page():
        clock.wall += 0.05
        clock.processor += 0.05

    async def ask():
        threads = priority.YieldingThreads(SimpleNamespace(fraction=lambda: load))
        for _ in range(pages):
            await threads.run(page)

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left an event loop running in this one
        thread.submit(asyncio.run, ask()).result()
    return clock.processor / clock.wall


@pytest.mark.parametrize(
    ("load", "pages", "share"),
    [(1, 2000, priority.SHARE_UNDER_LOAD), (0.05, 2000, 1), (1, 5, 1)],
    ids=["a flood under load", "a flood on a quiet site", "a few clicks under load"],
)
def test_django_is_held_to_its_share_only_when_both_it_and_the_gateway_are_busy(clock, load, pages, share):
    assert share_taken(clock, load, pages) == pytest.approx(share, abs=0.01)


def test_load_is_the_part_of_the_last_moments_that_was_spent_working(clock):
    load = priority.Load()
    clock.wall += 1
    load.add(0.5)
    assert load.fraction() == 0.5
    clock.wall += 1
    assert load.fraction() == 0


def test_one_customers_downloads_are_bounded_and_leave_room_for_anothers(site, monkeypatch):
    monkeypatch.setattr(CallsCsv, "export", lambda self: csv_response("a.csv", ["a"], itertools.repeat(["x" * 9999])))
    alice, bob = (site.key(site.account(name))["key"] for name in ("alice", "bob"))

    def download(stack, key):
        headers = {"Authorization": f"Bearer {key}"}
        return stack.enter_context(site.http.stream("GET", "/calls.csv", headers=headers)).status_code

    with ExitStack() as stack:
        statuses = [download(stack, alice) for _ in range(MAX_EXPORTS_A_CUSTOMER + 1)]
        assert statuses == [200] * MAX_EXPORTS_A_CUSTOMER + [429]
        assert download(stack, bob) == 200
    with ExitStack() as stack:
        eventually(lambda: download(stack, alice) == 200, "her ended downloads no longer count")
