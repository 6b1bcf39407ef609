from statistics import mean

from bench.load import CONNECTIONS, drive, pgbench
from bench.report import Report
from bench.site import running_site

SECONDS = 15  # three rounds of the background tasks
WORKS = {
    "spread": ("Single settles, spread over the accounts", 2.5),
    "team": ("Single settles, all on one team wallet", 2.5),
    "batch": ("Batches of 100, in calls", 5),
    "cycle": ("A hold and then a keyed settle, in calls", 1.4),
    "authorize": ("Authorize", 2),
    "hold": ("Authorize with a hold", 1),
}


def main() -> None:
    report = Report()
    with running_site() as site:
        drive(site, "spread", 3)
        baseline = pgbench(site, SECONDS)
        report.note("pgbench, TPC-B-like", f"{baseline:,.0f} a second")
        report.under("A lone settle, median", drive(site, "spread", 5, connections=1).median_ms, 2.5, "ms")
        # In this order, so that a drift in the machine's speed counts against both alike.
        cash, *credit, cash_again = (drive(site, work, 8).rate for work in ("cash", "credit", "credit", "cash"))
        report.ratio("Settles that spend a credit, against cash", mean(credit), mean([cash, cash_again]), 0.85)
        for work, (title, target) in WORKS.items():
            rate = drive(site, work, SECONDS).rate
            report.ratio(title, rate, baseline, target)
            if work == "spread":
                # Each connection pauses between requests. A first try shows how much of a cycle the answer takes.
                cycle_ms = 1000 * CONNECTIONS / (rate / 2)
                answer_ms = 1000 * CONNECTIONS / drive(site, work, 3, pause_ms=cycle_ms).rate - cycle_ms
                half = drive(site, work, SECONDS, pause_ms=max(cycle_ms - answer_ms, 1))
                report.under(f"p99 at {half.rate / rate:.0%} of that rate", half.p99_ms, 25, "ms")
        report.under("All Python processes", site.python_megabytes(), 600, "MB")
        site.audit()
    report.print()
