"""The nightly audit. It reads each call and transfer once, and notes what they came to for the nights that follow.

Whatever can change, such as a balance, is compared with those notes every night. No statement covers more than a
step's rows, since a long snapshot keeps PostgreSQL from clearing away the old versions of a busy wallet's row.
"""

import hashlib
import logging
import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from billing import audit
from billing.audit import Finding, Ids
from billing.models import AuditNote
from common import db
from common.auditing import LARGE_TABLES, NOTES, Check, Tally

logger = logging.getLogger(__name__)

ROWS_A_STEP = 50_000
STEPS_BETWEEN_MERGES = 50
LONGEST_WAIT_SECONDS = 60
POLL_SECONDS = 0.05

_POSITION = "position"
_NEWEST_IDS = "SELECT " + ", ".join(f"(SELECT coalesce(max(id), 0) FROM {table})" for table in LARGE_TABLES)
_WRITERS = """
    SELECT backend_xid::text FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL
"""


def findings() -> Iterator[Finding]:
    """Nothing if the books are right. At any sign of a fault, the findings of a full audit, which says where it is."""
    if not (suspected := first_broken_rule()):
        return
    is_confirmed = False
    for finding in audit.audit():
        is_confirmed |= bool(finding.faults)
        yield finding
    if not is_confirmed:
        logger.warning("The audit's notes disagreed with books that are right, and were dropped: %s", suspected)
        with _alone():
            AuditNote.objects.all().delete()


def first_broken_rule() -> str | None:
    checks = {rule: audit.as_check(check) for rule, check in audit.all_checks().items()}
    version = _version(checks.values())
    if (goal := _committed_ids()) and (rule := _go_through_new_rows(checks, version, goal)):
        return rule
    for rule, check in checks.items():
        with _alone() as cursor:
            # In the same statement, so that the memo is of just the rows that were checked.
            noting = _noting(check.memo) if check.memo else ""
            bounds = audit.parameters(_position(version), resumes=True)
            cursor.execute(f"{noting} SELECT count(*) FROM ({check.screen or check.sql}) faults", bounds)
            if cursor.fetchone()[0]:
                transaction.set_rollback(True)
                return rule
    return None


def _committed_ids() -> Ids | None:
    """Ids below which no row is yet to commit. A row gets its id under its wallet's lock, so from a known writer."""
    newest = dict(zip(LARGE_TABLES, db.run(_NEWEST_IDS)[0], strict=True))
    writers, deadline = set(db.run(_WRITERS)), time.monotonic() + LONGEST_WAIT_SECONDS
    while writers := writers.intersection(db.run(_WRITERS)):
        if time.monotonic() > deadline:
            return None  # the new rows are still checked, but stay new
        time.sleep(POLL_SECONDS)
    return newest


def _go_through_new_rows(checks: dict[str, Check], version: str, goal: Ids) -> str | None:
    """Judge each row and add it to the tallies, a step at a time. Stops before a step that breaks a rule."""
    tallies = {check.tally for check in checks.values() if check.tally}
    for step in count(1):
        with _alone() as cursor:
            after = _position(version)
            left = {table: max(goal[table] - after[table], 0) for table in LARGE_TABLES}
            if not (steps_left := math.ceil(max(left.values()) / ROWS_A_STEP)):
                break
            # The tables keep pace, so that few calls wait in a tally for their transfers.
            last = {table: after[table] + math.ceil(left[table] / steps_left) for table in LARGE_TABLES}
            for rule, check in checks.items():
                if check.is_of_each_row:
                    cursor.execute(check.sql, audit.parameters(after, last, resumes=True))
                    if cursor.rowcount:
                        return rule
            # Most steps only put their sums beside the earlier ones, which may be far more.
            merges = steps_left == 1 or step % STEPS_BETWEEN_MERGES == 0
            for tally in tallies:
                cursor.execute(f"{_noting(tally)} SELECT", audit.parameters(after, last, resumes=merges))
            AuditNote.objects.filter(name=_POSITION).update(figures={"version": version, "after": last})
    return None


def _noting(tally: Tally) -> str:
    """A WITH clause that stores a tally as it is now, in place of the notes that it took in."""
    return f"""
        WITH dropped AS (DELETE FROM {NOTES} WHERE %(resumes)s AND name = '{tally.name}'), stored AS (
            INSERT INTO {NOTES} (name, figures) SELECT '{tally.name}', to_jsonb(tally) FROM ({tally.now}) tally
        )
    """


def _position(version: str) -> Ids:
    """The last rows that the tallies include. Notes of another version are dropped."""
    if note := AuditNote.objects.filter(name=_POSITION, figures__version=version).first():
        return note.figures["after"]
    AuditNote.objects.all().delete()
    AuditNote.objects.create(name=_POSITION, figures={"version": version, "after": audit.BEFORE_ALL})
    return audit.BEFORE_ALL


def _version(checks: Collection[Check]) -> str:
    """Notes hold only for the checks and the time zone that made them."""
    noting = [check for check in checks if check.tally or check.memo or check.is_of_each_row]
    return hashlib.sha256(repr((settings.TIME_ZONE, noting)).encode()).hexdigest()


@contextmanager
def _alone() -> Iterator[Any]:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL lock_timeout = 0; {audit.MORE_MEMORY}")
        db.advisory_lock("nightly audit")
        yield cursor
