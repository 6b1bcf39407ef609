from collections.abc import Iterable
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from billing import nightly
from billing.audit import Finding, audit
from common import replica


class Command(BaseCommand):
    help = "Prove the books against each other in one snapshot, and exit 0 only if they are right."

    def add_arguments(self, parser: CommandParser) -> None:
        extent = parser.add_mutually_exclusive_group()
        extent.add_argument("--full", action="store_true", help="Read every row. This is the default.")
        extent.add_argument("--nightly", action="store_true", help="Go on from the last nightly audit instead.")

    def handle(self, *args: Any, **options: Any) -> None:
        # The nightly audit writes its notes, so it stays on the primary.
        faults = self._print(nightly.findings()) if options["nightly"] else replica.read(lambda: self._print(audit()))
        if faults:
            raise CommandError(f"The books are wrong in {faults} places.")
        self.stdout.write("The books are right.")

    def _print(self, findings: Iterable[Finding]) -> int:
        """Answers how many faults they hold."""
        faults = 0
        for finding in findings:
            faults += finding.faults
            verdict = self.style.ERROR("FAIL") if finding.faults else self.style.SUCCESS("ok  ")
            self.stdout.write("\n       ".join([f"{verdict} {finding.rule}", *finding.examples]))
        return faults
