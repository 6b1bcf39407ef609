from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from accounts.tokens import create_token
from common.credentials import GATEWAY, METRICS, OPERATOR


class Command(BaseCommand):
    help = "Make an API token and print it. Only its hash is stored, so it cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--role", required=True, choices=[OPERATOR, GATEWAY, METRICS])
        parser.add_argument("--name", required=True, help="how the operations log will name this token")

    def handle(self, *args: Any, role: str, name: str, **options: Any) -> None:
        self.stdout.write(create_token(role, name, "command line"))
