"""Failovers under a light load, with two web servers: `./run bench cluster [NAME ...]`. See docs/cluster.md."""

import os
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.patroni import Member, running_cluster, whole_again
from tests.cluster.servers import address
from tests.faults.harness import check_answers, see_celery_catch_up
from tests.faults.load import LOCKED, Load, open_books
from tests.runtime.installation import Installation, eventually

TARGET_SECONDS = 30
GATEWAYS = 4
PAUSE_SECONDS = 0.05
SETTLES = 200  # before the fault, again on the new primary, and again once the old one has rejoined


@contextmanager
def kill_the_primary(primary: Member) -> Iterator[None]:
    primary.kill()
    yield
    primary.start()


@contextmanager
def cut_the_primary_off(primary: Member) -> Iterator[None]:
    """From etcd and the standbys. The web servers still reach it, so it takes commits that it cannot replicate."""
    primary.connected.clear()
    yield
    primary.connected.set()


FAULTS = {fault.__name__: fault for fault in (kill_the_primary, cut_the_primary_off)}


def main() -> None:
    parser = ArgumentParser(prog="./run bench cluster", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(FAULTS)}; all by default")
    names = parser.parse_args().names or list(FAULTS)
    if unknown := set(names) - set(FAULTS):
        parser.error(f"no fault is called {min(unknown)}")

    with running_cluster() as members, tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        url = address(*(member.port for member in members))
        shared = {"DATABASE_URL": url, "ZHANGFANG_REPLICA_URL": url, "ZHANGFANG_SECRET_KEY": "for the benchmark"}
        first = stack.enter_context(Installation(Path(directory, "first"), **shared)).start("--workers", "1")
        second = stack.enter_context(Installation(Path(directory, "second"), **shared | first.servers))
        second.start("--workers", "1", command="web")
        open_books(first)
        print("| Fault | Calls, each found once | 503s | Slowest answer | Both servers settle after | Load average |")
        print("|---|--:|--:|--:|--:|--:|", flush=True)
        outages = [_survive(name, members, first, second) for name in names]
    if max(outages) > TARGET_SECONDS:
        sys.exit(f"Service was not back within {TARGET_SECONDS} s.")


def _survive(name: str, members: list[Member], first: Installation, second: Installation) -> float:
    """Seconds from the fault until both web servers settled again."""
    primary, ports = whole_again(members), [first.port, second.port]
    with Load(name, ports, first.printed("Operator token"), GATEWAYS, PAUSE_SECONDS) as load:
        _see_traffic(load)
        began = time.monotonic()
        with FAULTS[name](primary):
            for port in ports:
                eventually(_settles(load, port), "calls are settled again")
            outage = time.monotonic() - began
            assert any(member.is_primary() for member in members if member is not primary), "nothing failed over"
            _see_traffic(load)
        whole_again(members)
        _see_traffic(load)
    assert not load.complaints, f"{len(load.complaints)} complaints: {load.complaints[:5]}"
    first.servers["DATABASE_URL"] = whole_again(members).url
    check_answers(first, load, name)
    see_celery_catch_up(first)
    first.run("audit")
    print(
        f"| {name.replace('_', ' ')} | {len(load.receipts):,} | {load.outcomes[503]:,} "
        f"| {load.slowest_seconds:.1f} s | {outage:.1f} s | {os.getloadavg()[0]:.1f} |",
        flush=True,
    )
    return outage


def _settles(load: Load, port: int) -> Callable[[], bool]:
    call = load.new_call(LOCKED)

    def settles() -> bool:
        if is_settled := load.send_once(port, "/settle", call)[0] == 200:
            load.settle(call)  # which notes its receipt
        return is_settled

    return settles


def _see_traffic(load: Load) -> None:
    goal = len(load.receipts) + SETTLES
    eventually(lambda: len(load.receipts) >= goal, "calls are being settled")
