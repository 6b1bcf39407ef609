from decimal import Decimal
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from common.errors import Refusal
from imports import command, files
from imports.management.commands.import_new_api import quota
from imports.new_api.comparison import Comparison, Example, Tally
from imports.new_api.logs import read_log
from imports.new_api.old_site import QUOTA_PER_UNIT, OldSite
from imports.new_api.pricing import rate_of_last_import
from ledger.money import MICRO, format_yuan, plain

NEW_APIS_OWN_RATE = Decimal("7.3")


class Command(BaseCommand):
    help = "Price an export of new-api's logs table with this site's prices, and show the differences. Changes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", type=Path)
        add("--rate", type=command.rate, help="the yuan in one of the site's dollars (as last imported, or 7.3)")
        add("--quota-per-unit", type=quota, default=QUOTA_PER_UNIT, help="the site's QuotaPerUnit (%(default)s)")
        add("--prefix", default="", help="the one that the site's users were imported with")
        command.add_encoding(parser)

    def handle(self, *args: Any, file: Path, rate: Decimal | None, encoding: str, **options: Any) -> None:
        rate = rate or rate_of_last_import() or NEW_APIS_OWN_RATE
        self.old_site = OldSite(rate, options["quota_per_unit"], options["prefix"])
        comparison = Comparison(self.old_site)
        try:
            with files.opened(file) as stream, Console(stderr=True).status("Pricing"):
                comparison.add(read_log(file.name, stream, encoding))
        except Refusal as refusal:
            raise CommandError(command.printable(refusal.message)) from None

        self.stdout.write(
            f"Amounts are yuan, at {plain(rate)} for {self.old_site.quota_per_unit:,} quota (--rate).\n\n"
        )
        self._by_model(comparison)
        self._by_cause(comparison)
        self._left_out(comparison)
        self.stdout.write("Nothing was changed.")
        if left_out := sum(tally.calls for tally in comparison.left_out.values()):
            raise CommandError(f"Rows not compared: {left_out:,}.", returncode=command.SOME_ROWS_NOT_TAKEN)

    def _by_model(self, comparison: Comparison) -> None:
        by_size = sorted(comparison.models.items(), key=lambda each: -abs(self._difference_micro(each[1])))
        rows = []
        for name, tally in [*by_size, ("All", comparison.total())]:
            theirs, difference = self.old_site.micro(tally.quota), self._difference_micro(tally)
            amounts = [format_yuan(theirs), format_yuan(tally.ours_micro), _signed(difference)]
            share = f"{difference / theirs:+.1%}" if theirs else ""
            rows.append([name, f"{tally.calls:,}", f"{tally.differing:,}", *amounts, share])
        self._table(["Model", "Calls", "That differ", "new-api", "Here", "Difference", ""], rows)

    def _by_cause(self, comparison: Comparison) -> None:
        causes = sorted(comparison.causes.items(), key=lambda each: -abs(each[1].yuan))
        if not causes:
            return
        explained = {name: round(cause.yuan * MICRO) for name, cause in causes}
        rows = [[name, f"{cause.calls:,}", _signed(explained[name])] for name, cause in causes]
        rounding = self._difference_micro(comparison.total()) - sum(explained.values())
        self._table(["Cause", "Calls", "Difference"], [*rows, ["rounding", "", _signed(rounding)]])
        for name, cause in causes:
            lines = "".join(f"  {command.printable(self._describe(example))}\n" for example in cause.examples)
            self.stdout.write(f"Examples of {name}\n{lines}\n")

    def _left_out(self, comparison: Comparison) -> None:
        tallies = {f"{cause} (first in row {tally.first_row})": tally for cause, tally in comparison.left_out.items()}
        if comparison.corrections.calls:
            tallies["Refunds and later corrections of tasks"] = comparison.corrections
        rows = [
            [cause, f"{tally.calls:,}", format_yuan(self.old_site.micro(tally.quota))]
            for cause, tally in sorted(tallies.items(), key=lambda each: -each[1].calls)
        ]
        if rows:
            self._table(["Not compared", "Rows", "new-api"], rows)

    def _describe(self, example: Example) -> str:
        call = example.call
        used = ", ".join(f"{unit} {count}" for unit, count in (call.counters | call.options).items())
        theirs, ours = format_yuan(self.old_site.micro(call.quota)), format_yuan(example.ours_micro)
        return f"Row {call.row}, {call.model}, {call.fields.get('username', '')} ({used}): {theirs} there, {ours} here"

    def _difference_micro(self, tally: Tally) -> int:
        return tally.ours_micro - self.old_site.micro(tally.quota)

    def _table(self, headings: list[str], rows: list[list[str]]) -> None:
        table = Table(headings[0], *(Column(name, justify="right") for name in headings[1:]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(command.printable(cell)) for cell in row))
        console = Console(width=200)
        with console.capture() as captured:
            console.print(table)
        self.stdout.write(f"{captured.get()}\n")


def _signed(micro: int) -> str:
    return "+" * (micro > 0) + format_yuan(micro)
