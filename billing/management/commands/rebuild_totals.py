from datetime import date
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich.progress import track

from billing import recounting, totals
from billing.checkpoints import building


class Command(BaseCommand):
    help = (
        "Work the daily totals out again and, with no --to, the caps' counters and the books' checkpoints. "
        "Safe while the service runs."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--from", dest="first", type=date.fromisoformat, default=date.min, help="first day")
        parser.add_argument("--to", dest="last", type=date.fromisoformat, default=date.max, help="last day, included")

    def handle(self, *args: Any, first: date, last: date, **options: Any) -> None:
        if last < first:
            raise CommandError("--to is before --from.")
        days = [day for day in totals.days_in_use() if first <= day <= last]
        for day in track(days, "Rebuilding", transient=True):
            totals.rebuild(day)
        totals.catch_up()
        if last == date.max:
            for account in track(recounting.accounts_with_meters(), "Recounting caps", transient=True):
                recounting.recount(account)
            building.forget_from(first)
            building.catch_up()
        self.stdout.write(f"Rebuilt {len(days)} days.")
