import sys
from typing import Any

from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from zhangfang.schema import schema_lock


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with schema_lock():
            self.is_upgrade = bool(MigrationRecorder(connection).applied_migrations())
            super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        """Even a quiet start names the steps of an upgrade, since one may take minutes."""
        if action == "apply_start" and self.is_upgrade and not self.verbosity:
            print(f"Upgrading the database: {migration} (safe to interrupt)", file=sys.stderr, flush=True)
        super().migration_progress_callback(action, migration, fake)
