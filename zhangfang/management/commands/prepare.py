import json
import secrets
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandParser, call_command
from django.db import transaction

from accounts.tokens import create_token
from common.credentials import GATEWAY, OPERATOR
from zhangfang.schema import schema_lock

ADMIN = "admin"
SAMPLE_CALL = {
    "request_id": "first-call",
    "account": "alice",
    "model": "demo",
    "usage": {"prompt_tokens": 3000, "completion_tokens": 800},
}


class Command(BaseCommand):
    help = "Migrates and, on a new database, makes the admin login and the first tokens. `serve` and `web` run it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add sample models, accounts and traffic")

    def handle(self, *args: Any, demo: bool, **options: Any) -> None:
        with schema_lock():
            # Always, since `migrate` also makes the permissions and groups that an interrupted start left out.
            call_command("migrate", interactive=False, verbosity=0)
            if not User.objects.filter(is_staff=True).exists():
                self.welcome(demo)
            if demo:
                from zhangfang.demo import fill

                self.stdout.write("\n".join(fill()))

    @transaction.atomic
    def welcome(self, demo: bool) -> None:
        url = settings.PUBLIC_URL
        password = secrets.token_urlsafe(15)
        User.objects.create_superuser(ADMIN, password=password)
        operator = create_token(OPERATOR, "first operator", ADMIN)
        gateway = create_token(GATEWAY, "first gateway", ADMIN)
        if demo:
            request = f"{url}/api/v1/settle -H 'Authorization: Bearer {gateway}' -H 'Content-Type: application/json'"
            request += f" -d '{json.dumps(SAMPLE_CALL)}'"
        else:
            request = f"{url}/api/v1/site -H 'Authorization: Bearer {operator}'"
        # Printed before the commit: a crash in between must not leave credentials that nobody has seen.
        self.stdout.write(
            "\nFirst start. Keep these; they are shown only once.\n\n"
            f"  Admin pages:     {url}/admin/\n"
            f"  Admin login:     {ADMIN}\n"
            f"  Admin password:  {password}\n"
            f"  Operator token:  {operator}\n"
            f"  Gateway token:   {gateway}\n\n"
            f"Try it:\n\n  curl {request}\n\n"
        )
        self.stdout.flush()
