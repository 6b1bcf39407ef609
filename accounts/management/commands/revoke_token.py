from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.models import Token
from accounts.tokens import revoke_token


class Command(BaseCommand):
    help = "Revoke every token that has this name."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--name", required=True)

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        live = Token.objects.filter(revoked_at=None)
        if not (named := live.filter(name=name)):
            raise CommandError(f"No live token is named {name!r}. There are: {', '.join(map(str, live)) or 'none'}.")
        for token in named:
            revoke_token(token, "command line")
            self.stdout.write(f"Revoked {token}")
