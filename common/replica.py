"""Heavy reading on a standby, if ZHANGFANG_REPLICA_URL names one. It is used only when it would say the same."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections

logger = logging.getLogger(__name__)
T = TypeVar("T")

ALIAS = "replica"
CATCH_UP_SECONDS = 0.2
SECONDS_BETWEEN_LOOKS = 0.01
REST_SECONDS = 10  # after a failure, so that each read does not wait for the same one

_POSITION = "SELECT system_identifier, current_database(), {}() - '0/0' FROM pg_control_system()"
_resting_until = float("-inf")


def read(work: Callable[[], T]) -> T:
    """Run `work` with every query going to the replica, or else to the primary.

    It must only read, and must return nothing lazy. If the replica fails midway, it runs again.
    """
    global _resting_until
    primary = connections[DEFAULT_DB_ALIAS]
    # A transaction must see its own writes, and may be about to move money.
    if ALIAS not in connections or primary.alias == ALIAS or primary.in_atomic_block:
        return work()
    if time.monotonic() >= _resting_until:
        position = _position(primary, "pg_current_wal_flush_lsn")
        try:
            with _in_place_of(primary) as replica:
                _wait_to_reach(replica, *position)
                return work()
        except (OperationalError, InterfaceError) as error:
            logger.warning("Reading from the primary instead of the replica: %s", error)
            _resting_until = time.monotonic() + REST_SECONDS
    return work()


@contextmanager
def _in_place_of(primary: Any) -> Iterator[Any]:
    """For this thread alone. The connection is new, since only connecting has a timeout for a frozen server."""
    replica = connections[DEFAULT_DB_ALIAS] = connections.create_connection(ALIAS)
    try:
        yield replica
    finally:
        connections[DEFAULT_DB_ALIAS] = primary
        replica.close()


def _wait_to_reach(replica: Any, database: tuple[int, str], committed: int) -> None:
    give_up_at = time.monotonic() + CATCH_UP_SECONDS
    while True:
        its_database, replayed = _position(replica, "pg_last_wal_replay_lsn")
        if its_database != database or replayed is None:
            raise OperationalError("it is not a standby of this database")
        if replayed >= committed:
            return
        if time.monotonic() > give_up_at:
            raise OperationalError("it is behind")
        time.sleep(SECONDS_BETWEEN_LOOKS)


def _position(server: Any, function: str) -> tuple[tuple[int, str], Any]:
    """Which database this is, and a place in its write-ahead log."""
    with server.cursor() as cursor:
        cursor.execute(_POSITION.format(function))
        system, name, place = cursor.fetchone()
    return (system, name), place
