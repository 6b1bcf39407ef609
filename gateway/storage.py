"""Whether the database can store a settlement. A gateway that is told to go on while it cannot serves for nothing."""

import logging
import threading
import time
from contextlib import suppress

from django.db import DatabaseError, ProgrammingError, connection, transaction

from common.errors import Unavailable
from common.outages import why_nothing_can_be_stored

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_PROBES = 1
# A nearly full disk takes some writes and refuses others, so a failure is believed for a while.
DISTRUST_SECONDS = 3
# About 32 pages. A write into pages that exist already would succeed on a full disk.
_TAKE_ROOM = "CREATE TEMPORARY TABLE room WITH (fillfactor = 10) AS SELECT generate_series(1, 700)"


class Storage:
    """What this process last learnt, from its own writes and from a probe. Asking costs a request nothing."""

    def __init__(self) -> None:
        self._problem: str | None = None
        self._failed_at = self._probed_at = float("-inf")
        self._recoveries = 0
        self._thread = threading.local()

    def require_writable(self) -> None:
        if problem := self._problem:
            raise Unavailable(problem)

    def learn_from(self, error: Exception) -> bool:
        """Whether this error means that nothing can be stored."""
        if not (problem := why_nothing_can_be_stored(error)):
            return False
        if problem != self._problem:
            logger.error("%s No call is authorized until it stores again.", problem)
        self._problem, self._failed_at = problem, time.monotonic()
        return True

    def probe(self) -> None:
        """Try a write and undo it. However often anyone asks for /healthz, it is tried at most twice a second."""
        if time.monotonic() - self._probed_at < SECONDS_BETWEEN_PROBES / 2:
            return
        self._probed_at = time.monotonic()
        try:
            # A role may lack the right to temporary tables. A read-only database objects before that is looked at.
            with suppress(ProgrammingError), transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(_TAKE_ROOM)
                transaction.set_rollback(True)
        except DatabaseError as error:
            if not self.learn_from(error):
                raise
            connection.close()  # the next may reach a new primary
        if self._problem and time.monotonic() - self._failed_at > DISTRUST_SECONDS:
            logger.warning("The database stores again.")
            self._problem, self._recoveries = None, self._recoveries + 1

    def drop_stale_connection(self) -> None:
        """This thread's connection, if it dates from an outage, may still lead to the standby."""
        if getattr(self._thread, "recoveries", 0) != self._recoveries:
            self._thread.recoveries = self._recoveries
            connection.close()


storage = Storage()
