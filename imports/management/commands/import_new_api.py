from argparse import ArgumentTypeError
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from imports import command, files
from imports.new_api.old_site import QUOTA_PER_UNIT, OldSite
from imports.new_api.preview import opened_micro, preview_new_api
from imports.preview import Preview, Remark
from ledger.money import format_yuan


def group_ratio(text: str) -> tuple[str, Decimal]:
    group, _, ratio = text.rpartition("=")
    if not group:
        raise ArgumentTypeError("Write it as GROUP=RATIO.")
    return group, command.factor(ratio)


def quota(text: str) -> int:
    if int(text) <= 0:
        raise ArgumentTypeError("It must be above zero.")
    return int(text)


class Command(command.ImportCommand):
    help = "Import prices, users, balances and keys from new-api or one-api."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--rate", type=command.rate, required=True, help="the yuan that one of the site's dollars is worth")
        add("--pricing", type=Path, metavar="JSON", help="the answer of /api/pricing")
        add("--users", type=Path, metavar="CSV", help="the users table")
        add("--keys", type=Path, metavar="CSV", help="the tokens table")
        add("--group-ratio", type=group_ratio, action="append", default=[], metavar="GROUP=RATIO", help="repeatable")
        add("--quota-per-unit", type=quota, default=QUOTA_PER_UNIT, help="the site's QuotaPerUnit (%(default)s)")
        add("--prefix", default="", help="put before each username to make the account's id")
        add("--widen-keys", action="store_true", help="take a key without the limits that it cannot keep")
        add("--per-call", action="append", default=[], metavar="PATTERN", help="video models billed by the clip")
        command.add_overwrite(parser)
        command.add_encoding(parser)
        super().add_arguments(parser)

    def preview(self, **options: Any) -> Preview:
        pricing, users, keys = (options[name] and files.read(options[name]) for name in ("pricing", "users", "keys"))
        return preview_new_api(
            OldSite(*(options[name] for name in OldSite._fields)),
            pricing=pricing,
            users=users,
            keys=keys,
            group_ratios=dict(options["group_ratio"]),
            encoding=options["encoding"],
            overwrite=options["overwrite"],
        )

    def outcome(self, **options: Any) -> list[Remark]:
        total = format_yuan(opened_micro(options["prefix"]))
        return [Remark("Opening balances in the ledger", f"{total} yuan")] if options["users"] else []
