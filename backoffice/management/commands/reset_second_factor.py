from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from backoffice.second_factor import devices
from backoffice.staff.logins import end_sessions


class Command(BaseCommand):
    help = "Remove a staff login's second factor and recovery codes, and end its sessions."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("login")

    @transaction.atomic
    def handle(self, *args: Any, login: str, **options: Any) -> None:
        user = User.objects.filter(username=login).first()
        if user is None:
            logins = User.objects.order_by("username").values_list("username", flat=True)
            raise CommandError(f"No login is named {login!r}. There are: {', '.join(logins) or 'none'}.")
        if not devices.remove(user, "command line"):
            raise CommandError(f"{login} has no second factor.")
        end_sessions(user)
        self.stdout.write(f"Removed the second factor of {login}, who can set up another after signing in.")
