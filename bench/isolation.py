"""Settling beside a busy neighbour, as a part of the quiet rate just before and after."""

import argparse
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from bench.load import CONNECTIONS, drive
from bench.report import Report
from bench.site import Site, running_site

EXPORTS = 8
TARGET = 0.6
WARM_UP_SECONDS = 2  # Django's threads may start with a burst


@contextmanager
def exports(site: Site) -> Iterator[None]:
    done = threading.Event()

    def download_until_done() -> None:
        with httpx.Client(headers={"Authorization": f"Bearer {site.token}"}, timeout=60, trust_env=False) as client:
            while not done.is_set():
                with client.stream("GET", f"{site.url}/api/v1/calls.csv") as response:
                    for _ in response.raise_for_status().iter_raw():
                        if done.is_set():
                            break

    with ThreadPoolExecutor(EXPORTS) as threads:
        downloads = [threads.submit(download_until_done) for _ in range(EXPORTS)]
        try:
            yield
        finally:
            done.set()
    for download in downloads:
        download.result()


@contextmanager
def bad_keys(site: Site) -> Iterator[None]:
    options = ["-t1", f"-c{CONNECTIONS}", "-d10m", "--timeout=60s", "-H", "Authorization: Bearer sk-wrong"]
    with subprocess.Popen(["wrk", *options, f"{site.url}/user/balance"], stdout=subprocess.DEVNULL) as flood:
        try:
            yield
        finally:
            flood.terminate()


def main() -> None:
    parser = argparse.ArgumentParser("run bench isolation")
    parser.add_argument("--seconds", type=int, default=15, help="of each measurement (%(default)s)")
    seconds, report = parser.parse_args().seconds, Report()
    with running_site() as site:
        drive(site, "batch", seconds)  # something to export
        before = drive(site, "spread", seconds).rate
        for title, neighbour in (f"{EXPORTS} exports", exports), ("a flood of bad keys", bad_keys):
            with neighbour(site):
                drive(site, "spread", WARM_UP_SECONDS)
                beside = drive(site, "spread", seconds).rate
            after = drive(site, "spread", seconds).rate
            report.ratio(f"Single settles beside {title}", beside, (before + after) / 2, TARGET)
            before = after
        site.audit()
    report.print()
