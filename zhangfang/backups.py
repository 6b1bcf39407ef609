"""The whole database in one file, and back."""

import os
import subprocess
import tempfile
from pathlib import Path

from django.core.management import CommandError
from django.db import connection

from zhangfang.schema import migrate_if_behind, schema_lock


def back_up(file: Path) -> None:
    """Write one consistent snapshot, which only its owner can read. A failure leaves an earlier `file` as it was."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent) as directory:
            draft = Path(directory) / file.name
            draft.touch(mode=0o600)
            _run("pg_dump", "--format=custom", f"--file={draft}")
            draft.replace(file)
    except OSError as error:
        raise CommandError(f"Cannot write {file}: {error.strerror}.") from error


def restore(file: Path) -> None:
    """Fill an empty database, wholly or not at all, and bring it up to this release's schema."""
    with schema_lock():
        if connection.introspection.table_names():
            raise CommandError(
                "The database already has tables, and a restore never overwrites them. "
                "Point ZHANGFANG_DATA_DIR at a new directory, or DATABASE_URL at an empty database."
            )
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(file.resolve()))
        migrate_if_behind()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # A dump holds no statistics, and without them the planner scans whole tables.


def _run(program: str, *arguments: str) -> None:
    # As for `dbshell`: the password travels in the environment, where other users cannot read it.
    (_, *server, database), secrets = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    environment = os.environ | (secrets or {})
    for option, variable in ("host", "PGHOST"), ("target_session_attrs", "PGTARGETSESSIONATTRS"):
        if value := connection.settings_dict["OPTIONS"].get(option):
            environment[variable] = value
    try:
        subprocess.run([program, *server, f"--dbname={database}", *arguments], env=environment, check=True)
    except FileNotFoundError:
        raise CommandError(f"{program} is not on the PATH. Install PostgreSQL's client programs.") from None
    except subprocess.CalledProcessError:
        raise CommandError(f"{program} failed; the cause is above.") from None
