"""What both commands do around their comparison."""

import getpass
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from common.errors import Refusal
from common.export import csv_response
from finance.reconciliation.archives import Source
from imports.command import SOME_ROWS_NOT_TAKEN, add_encoding, printable

MOST_LISTED = 50  # of each kind of difference. Every row that cannot be read is named.


class ReconcileCommand(BaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", type=Path)
        add("--from", dest="first", type=date.fromisoformat, metavar="DAY", help="the first day (the bill's own)")
        add("--to", dest="last", type=date.fromisoformat, metavar="DAY", help="the last day (the bill's own)")
        add("--csv", type=Path, metavar="FILE", help="write the whole result to this file")
        add_encoding(parser)
        answer = parser.add_mutually_exclusive_group()
        answer.add_argument("--yes", action="store_true", help="make the changes without asking")
        answer.add_argument("--dry-run", action="store_true", help="show the result, and keep and change nothing")

    def reconcile(self, source: Source, options: dict[str, Any]) -> int:
        """Answers how many rows could not be read."""
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        self.actor = f"command:{getpass.getuser()}"
        if options["csv"] and options["csv"].resolve() == options["file"].resolve():
            raise CommandError("--csv would overwrite the bill. Name another file.")
        try:
            unread = self.reconcile(Source.at(options["file"]), options)
        except Refusal as refusal:
            raise CommandError(printable(refusal.message)) from None
        if unread:
            raise CommandError(f"Rows not read: {unread:,}. They are listed above.", returncode=SOME_ROWS_NOT_TAKEN)

    def say(self, line: str) -> None:
        self.stdout.write(printable(line))

    def show(self, heading: str, lines: Iterable[str], left_out: int = 0) -> None:
        self.stdout.write(self.style.MIGRATE_HEADING(heading))
        for line in lines:
            self.say(f"  {line}")
        if left_out > 0:
            self.say(f"  and {left_out:,} more, which --csv lists")

    def is_agreed(self, question: str, options: dict[str, Any]) -> bool:
        if options["yes"] or (not options["dry_run"] and _is_answered_yes(question)):
            return True
        self.say("Nothing was changed. To make these changes, run it again with --yes.")
        return False

    def write_csv(self, path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        try:
            with path.open("wb") as file:
                file.writelines(csv_response(path.name, header, rows))
        except OSError as error:
            raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


def _is_answered_yes(question: str) -> bool:
    try:
        return sys.stdin.isatty() and input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
