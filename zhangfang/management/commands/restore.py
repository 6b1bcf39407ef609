from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser, call_command

from zhangfang.backups import restore


class Command(BaseCommand):
    help = "Restores a file from `backup` into an empty database, and audits it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        restore(file)
        self.stdout.write(f"Restored {file}.")
        call_command("audit")
