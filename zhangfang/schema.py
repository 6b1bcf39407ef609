"""Changing the schema safely while other machines start up or serve."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from zhangfang.database import require_suitable_database

SCHEMA_LOCK = 0x7A68616E67  # "zhang"; any number will do that no other advisory lock uses.
TIMEOUTS = ("lock_timeout", "statement_timeout", "idle_in_transaction_session_timeout")


@contextmanager
def schema_lock() -> Iterator[None]:
    """Take turns with other machines, and lift every timeout: an upgrade takes as long as it takes. May be nested."""
    require_suitable_database()
    with connection.cursor() as cursor:
        cursor.execute("SELECT name, setting FROM pg_settings WHERE name = ANY(%s)", [list(TIMEOUTS)])
        usual_timeouts = cursor.fetchall()
        cursor.execute("; ".join(f"SET {name} = 0" for name in TIMEOUTS))
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [SCHEMA_LOCK])
        if not cursor.fetchone()[0]:
            print("Waiting for another process to finish setting up the database ...", file=sys.stderr)
            cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
    try:
        yield
    finally:
        # A connection that is lost has let go already, and its error must not hide the first.
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])
            for name, value in usual_timeouts:
                cursor.execute("SELECT set_config(%s, %s, false)", [name, value])


def migrate_if_behind() -> None:
    with schema_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
