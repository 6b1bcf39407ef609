from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from imports import command, files
from imports.preview import Preview
from imports.topups.preview import preview_top_ups
from imports.topups.sheet import MAX_BYTES


class Command(command.ImportCommand):
    help = "Credit the top-ups that a CSV file or an .xlsx workbook lists."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--sheet", default="", help="the workbook's sheet, if several hold top-ups")
        parser.add_argument(
            "--batch", default="", metavar="NAME", help="a new name says that rows like earlier ones are new payments"
        )
        command.add_encoding(parser)
        super().add_arguments(parser)

    def preview(self, **options: Any) -> Preview:
        choices = {name: options[name] for name in ("encoding", "sheet", "batch")}
        return preview_top_ups(files.read(options["file"], MAX_BYTES), **choices)
