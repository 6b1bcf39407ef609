from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from zhangfang.backups import back_up


class Command(BaseCommand):
    help = "Writes the whole database to a file, with pg_dump. Traffic may go on meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        back_up(file)
        self.stdout.write(f"Wrote {file}.")
