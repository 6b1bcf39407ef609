from bench.load import drive
from bench.report import Report
from bench.site import running_site
from bench.watch import watching

MINUTES = 10


def main() -> None:
    report = Report()
    with running_site() as site:
        for minute in range(1, MINUTES + 1):
            with watching(site) as samples:
                rate = drive(site, "spread", 60).rate
            work = f"Minute {minute}: {rate:,.0f} a second, totals at most {max(samples.lag_seconds):.1f} s behind"
            report.under(work, max(samples.megabytes), 600, "MB")
        site.audit()
    report.print()
