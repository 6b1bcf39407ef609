from typing import Any

from django.core.management.commands import migrate

from zhangfang.schema import schema_lock


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with schema_lock():
            super().handle(*args, **options)
