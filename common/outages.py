"""Telling a database that cannot serve from a mistake in our own code."""

from django.db import InterfaceError, OperationalError
from psycopg.errors import DiskFull, ReadOnlySqlTransaction

from common.errors import Unavailable


def why_nothing_can_be_stored(error: BaseException) -> str | None:
    """The cause, if the database that raised this still answers questions but stores nothing."""
    match error.__cause__:
        case DiskFull():
            return "The database's disk is full."
        case ReadOnlySqlTransaction():
            return "The database is read-only."
    return None


def as_outage(error: BaseException) -> Unavailable | None:
    """The refusal to answer with, if the same request may succeed later."""
    if cause := why_nothing_can_be_stored(error):
        return Unavailable(cause)
    return Unavailable() if isinstance(error, OperationalError | InterfaceError) else None
