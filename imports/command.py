"""What every import command does: show the preview, ask, apply."""

import getpass
import sys
from argparse import ArgumentTypeError
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from common.errors import Refusal
from imports import files
from imports.preview import Preview, Remark

SOME_ROWS_NOT_TAKEN = 3  # an exit status; 1 is a refused file and 2 a wrong command line


class ImportCommand(BaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        answer = parser.add_mutually_exclusive_group()
        answer.add_argument("--yes", action="store_true", help="make the changes without asking")
        answer.add_argument("--dry-run", action="store_true", help="show the changes and stop")
        parser.add_argument("--accept-warnings", action="store_true", help="let --yes go ahead even below cost")

    def preview(self, **options: Any) -> Preview:
        raise NotImplementedError

    def outcome(self, **options: Any) -> list[Remark]:
        """Figures read back from the database after the changes."""
        return []

    def handle(self, *args: Any, yes: bool, dry_run: bool, accept_warnings: bool, **options: Any) -> None:
        terminal = Console(stderr=True)
        try:
            with terminal.status("Reading"):
                preview = self.preview(**options)
        except Refusal as refusal:
            raise CommandError(printable(refusal.message)) from None
        self._list("Changes", [change[:2] for change in preview.changes])
        self._list("Notes", preview.notes)
        self._list("Not taken", preview.not_taken)
        self._list("Totals", preview.totals)
        self._list("Warnings", [[warning] for warning in preview.warnings])
        left_out = len(preview.not_taken)
        self.stdout.write(f"{len(preview.changes)} to change, {preview.unchanged} already done, {left_out} not taken.")

        if yes and preview.warnings and not accept_warnings:
            raise CommandError("Nothing was changed. If you mean what the warnings say, add --accept-warnings.")
        if preview.changes and (yes or (not dry_run and _is_confirmed(preview))):
            with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=terminal) as progress:
                task = progress.add_task("Importing", total=len(preview.changes))
                refused = preview.apply(f"command:{getpass.getuser()}", lambda done: progress.advance(task, done))
            self._list("Refused while importing", refused)
            self._list("Now", self.outcome(**options))
            self.stdout.write(f"Changes made: {len(preview.changes) - len(refused)}.")
            left_out += len(refused)
        elif preview.changes:
            self.stdout.write("Nothing was changed. To make these changes, run it again with --yes.")
        if left_out:
            raise CommandError(f"Rows not taken: {left_out}. They are listed above.", returncode=SOME_ROWS_NOT_TAKEN)

    def _list(self, heading: str, lines: Sequence[Iterable[str]]) -> None:
        if lines:
            body = "".join(f"  {printable(': '.join(line))}\n" for line in lines)
            self.stdout.write(f"{self.style.MIGRATE_HEADING(heading)}\n{body}\n")


def add_encoding(parser: CommandParser) -> None:
    parser.add_argument(
        "--encoding", type=str.lower, choices=files.ENCODINGS, default="", help="of a CSV file, should it be misread"
    )


def add_overwrite(parser: CommandParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="also replace prices that were set by hand or by another import"
    )


def factor(text: str) -> Decimal:
    try:
        return files.factor(text, "The number")
    except Refusal as refusal:
        raise ArgumentTypeError(refusal.message) from None


def rate(text: str) -> Decimal:
    if not factor(text):
        raise ArgumentTypeError("A rate must be above zero.")
    return factor(text)


def _is_confirmed(preview: Preview) -> bool:
    question = "Make these changes despite the warnings?" if preview.warnings else "Make these changes?"
    try:
        return sys.stdin.isatty() and input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def printable(text: str) -> str:
    """A file's text must not drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
