"""Previewing and carrying out a large correction while settles go on."""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Event

import httpx

from bench.load import BATCH_CALLS, drive
from bench.report import Report
from bench.site import ACCOUNTS, PRICES, Site, running_site

MODEL = "mistyped"
TARGET_SECONDS_A_CALL = 60 / 100_000
PATIENCE_SECONDS = 600
SETTLING = {"seconds": 3, "connections": 16, "pause_ms": 20}  # a steady load of at most 800 a second


def main() -> None:
    parser = argparse.ArgumentParser("run bench corrections")
    parser.add_argument("--calls", type=int, default=100_000, help="to correct (%(default)s)")
    calls, report = parser.parse_args().calls, Report()
    with running_site() as site:
        headers = {"Authorization": f"Bearer {site.token}"}
        with httpx.Client(
            base_url=f"{site.url}/api/v1", headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
        ) as api:
            order = _overcharge(api, calls)
            quiet = drive(site, "spread", **SETTLING)
            with _settling(site) as p99s:
                preview_seconds, previewed = _timed(api, order | {"dry_run": True})
                seconds, done = _timed(api, order)
        if not previewed["calls"] == done["calls"] == calls or previewed["returned"] != done["returned"]:
            raise SystemExit(f"{calls} calls were to change. The preview said {previewed}, and the result is {done}.")
        target = calls * TARGET_SECONDS_A_CALL
        report.under(f"Previewing {calls:,} calls", preview_seconds, target, "s")
        report.under(f"Correcting {calls:,} calls", seconds, target, "s")
        report.note("A settle's p99, before and at its worst meanwhile", f"{quiet.p99_ms:.0f} and {max(p99s):.0f} ms")
        site.audit()
    report.print()


def _overcharge(api: httpx.Client, calls: int) -> dict[str, object]:
    """Settle calls at too high a multiplier, put it right, and answer the correction that is then needed."""
    start = datetime.now(UTC)
    api.post("/models", json=PRICES | {"name": MODEL, "multiplier": "13"}).raise_for_status()
    for first in range(0, calls, BATCH_CALLS):
        batch = [
            {
                "request_id": f"mistyped-{n}",
                "account": f"{'user' if n % 4 else 'member'}-{n * 7 % ACCOUNTS}",
                "model": MODEL,
                "usage": {"prompt_tokens": 500 + n % 40_000, "completion_tokens": 50 + n % 900},
            }
            for n in range(first, min(first + BATCH_CALLS, calls))
        ]
        api.post("/settle/batch", json={"calls": batch}).raise_for_status()
    api.patch(f"/models/{MODEL}", json={"multiplier": PRICES["multiplier"]}).raise_for_status()
    period = {"from": start.isoformat(), "to": datetime.now(UTC).isoformat()}
    return {"reference": "bench", "reason": "The multiplier was mistyped.", "model": MODEL, **period}


def _timed(api: httpx.Client, order: dict[str, object]) -> tuple[float, dict[str, object]]:
    started = time.monotonic()
    answer = api.post("/corrections", json=order).raise_for_status().json()
    while answer["id"] and not answer["finished_at"] and time.monotonic() - started < PATIENCE_SECONDS:
        time.sleep(0.5)
        answer = api.get(f"/corrections/{answer['id']}").raise_for_status().json()
    return time.monotonic() - started, answer


@contextmanager
def _settling(site: Site) -> Iterator[list[float]]:
    """Gives the p99 of each few seconds, in milliseconds. One settle that fails ends the benchmark."""
    done, p99s = Event(), []

    def settle_until_done() -> None:
        while not (done.is_set() and p99s):
            p99s.append(drive(site, "spread", **SETTLING).p99_ms)

    with ThreadPoolExecutor(1) as thread:
        settling = thread.submit(settle_until_done)
        try:
            yield p99s
        finally:
            done.set()
    settling.result()
