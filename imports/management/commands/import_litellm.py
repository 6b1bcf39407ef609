from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from imports import command, files
from imports.litellm.preview import preview_litellm
from imports.preview import Preview


class Command(command.ImportCommand):
    help = "Import prices from LiteLLM's model_prices_and_context_window.json."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("patterns", nargs="+", metavar="pattern", help="names to take, such as 'deepseek/*'")
        parser.add_argument("--drop-prefix", default="", metavar="TEXT", help="cut this, such as deepseek/, from names")
        parser.add_argument("--usd-cny", type=command.rate, metavar="RATE", help="also set today's exchange rate")
        parser.add_argument("--zero-is-free", action="store_true", help="believe an input or output price of 0")
        command.add_overwrite(parser)
        super().add_arguments(parser)

    def preview(self, **options: Any) -> Preview:
        choices = {name: options[name] for name in ("drop_prefix", "usd_cny", "zero_is_free", "overwrite")}
        return preview_litellm(files.read(options["file"]), options["patterns"], **choices)
