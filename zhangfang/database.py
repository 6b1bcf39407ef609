"""What the service needs of its PostgreSQL, and what to tell an operator whose server does not give it."""

from typing import Any

import psycopg
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.exceptions import MigrationSchemaMissing
from psycopg.errors import InsufficientPrivilege, InvalidSchemaName

from common.outages import why_nothing_can_be_stored
from zhangfang.runtime.errors import SetupError

SESSION_SETTINGS = {
    # What is read after a wallet is locked must include what its last holder wrote.
    "default_transaction_isolation": "read committed",
    # An answered settle is on disk.
    "synchronous_commit": "on",
    # No lock is waited for, or held idle, for long.
    "lock_timeout": "2s",
    "idle_in_transaction_session_timeout": "60s",
    # Compiling a query takes longer than running any of ours.
    "jit": "off",
}


def apply_session_settings(connection: Any, **signal: Any) -> None:
    """As statements, since `?options=` in the address would replace start-up options, and a pooler drops them."""
    try:
        with connection.wrap_database_errors:
            statements = "; ".join(f"SET {name} = '{value}'" for name, value in SESSION_SETTINGS.items())
            connection.connection.execute(statements, prepare=False)
    except BaseException:
        connection.close()  # or it would be used without them
        raise


def require_suitable_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        [encoding] = cursor.fetchone()
    if encoding != "UTF8":
        raise SetupError(
            f"The database's encoding is {encoding}, and Zhangfang needs UTF8. "
            "Make one with: CREATE DATABASE zhangfang ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0"
        )
    if _sessions_are_shared():
        raise SetupError(
            "DATABASE_URL leads to a pooler that shares sessions, where settings and locks would be lost. "
            "Connect straight to PostgreSQL, or use session mode (in PgBouncer, pool_mode = session)."
        )


def explain(error: DatabaseError) -> str | None:
    """The cause, if it lies in the server's state or set-up and a traceback would only hide it."""
    if isinstance(error, MigrationSchemaMissing) and isinstance(error.__context__, DatabaseError):
        error = error.__context__
    if isinstance(original := error.__cause__, InsufficientPrivilege | InvalidSchemaName):
        return (
            f"PostgreSQL says: {original.diag.message_primary}. The role in DATABASE_URL must own the database "
            "and its tables. As a superuser, run: ALTER DATABASE name OWNER TO role"
        )
    if problem := why_nothing_can_be_stored(error):
        return f"{problem} PostgreSQL says: {error}"
    return str(error) if isinstance(error, OperationalError) else None


def _sessions_are_shared() -> bool:
    """A pooler in transaction mode hands the session that one client has just used to the next."""
    ask = "SELECT pg_backend_pid()"
    parameters: dict[str, Any] = connection.get_connection_params() | {"prepare_threshold": None}
    with connection.wrap_database_errors, psycopg.connect(**parameters) as other, connection.cursor() as cursor:
        ours = cursor.execute(ask).fetchone()
        theirs = other.execute(ask).fetchone()  # in a transaction, which keeps its session
        return ours == theirs or ours != cursor.execute(ask).fetchone()
