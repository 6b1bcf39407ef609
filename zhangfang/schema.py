"""Changing the schema safely while other machines start up or serve."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

SCHEMA_LOCK = 0x7A68616E67  # "zhang"; any number will do that no other advisory lock uses.


@contextmanager
def schema_lock() -> Iterator[None]:
    """Take turns with other machines, and wait for table locks for as long as it takes. May be nested."""
    with connection.cursor() as cursor:
        cursor.execute("SHOW lock_timeout")
        [usual_timeout] = cursor.fetchone()
        cursor.execute("SET lock_timeout = 0")
        cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_advisory_unlock(%s), set_config('lock_timeout', %s, false)", [SCHEMA_LOCK, usual_timeout]
            )


def migrate_if_behind() -> None:
    with schema_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
