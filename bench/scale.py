import math
import time
from datetime import date
from decimal import Decimal

import httpx

from bench.load import drive
from bench.pages import timings
from bench.report import Report
from bench.site import Site, running_site
from bench.watch import watching

CALLS, DAYS = 5_000_000, 30
EXPORT_ROWS = 1_000_000
SECONDS = 20
SLOWEST_SHOWN = 8


def main() -> None:
    report = Report()
    with running_site() as site:
        drive(site, "spread", 3)
        empty = drive(site, "spread", SECONDS).rate
        report.note("Single settles, empty", f"{empty:,.0f} a second")
        with watching(site) as filling:
            calls = _fill(site)
        report.under("Lag of the daily totals while batches fill it", max(filling.lag_seconds), 15, "s")
        report.under(f"Database for each of {calls:,} calls", _database_bytes() / calls, 700, "bytes")
        report.ratio("Single settles, full, against empty", drive(site, "spread", SECONDS).rate, empty, 0.8)

        for work in "team", "keyed":
            drive(site, work, SECONDS)
        time.sleep(15)  # the totals catch up
        pages = sorted(timings(site).items(), key=lambda page: -page[1])
        report.under(f"Median of {len(pages)} lists, lookups, reports and pages", pages[len(pages) // 2][1], 200, "ms")
        for place, (address, milliseconds) in enumerate(pages):
            if place < SLOWEST_SHOWN or milliseconds >= 200:
                report.under(address, milliseconds, 200, "ms")

        before = site.python_megabytes()
        with watching(site) as exporting:
            report.note("Call log as CSV", f"{_export(site):,.0f} rows a second")
        report.under(f"Python during that export, from {before:.0f} MB", max(exporting.megabytes), 600, "MB")
        _time_the_audits(site, report)
    report.print()


def _fill(site: Site) -> int:
    """A month of calls, oldest day first, through the real settlement path."""
    from billing.models import Call
    from pricing.services import create_model, set_exchange_rate

    create_model("rare", "bench", prices={"per_call": "1"})
    set_exchange_rate(date(2020, 1, 1), Decimal("7.1"), "bench")
    stored, rate = 0, 20_000.0
    for day in range(1, DAYS + 1):
        while (missing := CALLS * day / DAYS - stored) > 0:
            rate = drive(site, "batch", math.ceil(missing / rate), days=DAYS + 1 - day).rate
            stored = Call.objects.latest("id").pk
    return Call.objects.count()


def _time_the_audits(site: Site, report: Report) -> None:
    from billing.models import Call

    def timed(name: str, extent: str) -> None:
        started = time.monotonic()
        site.audit(extent)
        report.note(name, f"{time.monotonic() - started:.0f} s")

    timed("The full audit", "--full")
    timed("The first nightly audit", "--nightly")
    audited = Call.objects.latest("id").pk
    drive(site, "batch", SECONDS // 2)
    timed(f"The next, {Call.objects.filter(pk__gt=audited).count():,} calls later", "--nightly")


def _database_bytes() -> int:
    from common import db

    return db.run("SELECT pg_database_size(current_database())")[0][0]


def _export(site: Site) -> float:
    started = time.monotonic()
    with httpx.stream("GET", f"{site.url}/api/v1/calls.csv", headers={"Authorization": f"Bearer {site.token}"}) as csv:
        rows = sum(1 for _ in zip(range(EXPORT_ROWS), csv.iter_lines(), strict=False))
    if rows < EXPORT_ROWS:
        raise SystemExit(f"The export ended after {rows} rows.")
    return rows / (time.monotonic() - started)
