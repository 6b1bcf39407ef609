"""Locking many customers' wallets at once, without letting one blocked wallet hold up the others."""

import time
from collections.abc import Callable, Set
from typing import TypeVar

from django.db import DatabaseError, transaction
from psycopg.errors import DeadlockDetected, LockNotAvailable, UniqueViolation

from common import db
from common.errors import Unavailable
from ledger.books import LOCK_WALLETS, Books

T = TypeVar("T")
MAX_ATTEMPTS = 5
LOOKS, SECONDS_BETWEEN_LOOKS = 10, 0.005

# Wallets that outlasted a lock timeout. This process probes them, and does not wait for them again until one is free.
_blocked: set[int] = set()


def with_wallets(wallet_ids: Set[int], work: Callable[[Books], T]) -> T:
    """Run `work` in a transaction with these wallets locked, less any that are blocked.

    `work` may run again after a rollback, so it must change nothing outside the database.
    """
    for attempt in range(MAX_ATTEMPTS):
        blocked = _probe(_blocked & wallet_ids)
        try:
            with transaction.atomic():
                return work(Books(wallet_ids - blocked))
        except DatabaseError as error:
            if isinstance(error.__cause__, LockNotAvailable):
                if _find_blocked(wallet_ids) <= blocked and attempt:
                    raise  # something other than a wallet is locked
            # A unique violation is another server storing the same request first. The next attempt sees its row.
            elif not isinstance(error.__cause__, UniqueViolation | DeadlockDetected):
                raise
    raise Unavailable("Other transactions kept getting in the way.")


def _find_blocked(wallet_ids: Set[int]) -> Set[int]:
    """One look is not enough: any busy wallet is locked for a moment now and then."""
    for _ in range(LOOKS):
        wallet_ids = _probe(wallet_ids)
        time.sleep(SECONDS_BETWEEN_LOOKS)
    return wallet_ids


def _probe(wallet_ids: Set[int]) -> Set[int]:
    if not wallet_ids:
        return wallet_ids
    free = {wallet_id for wallet_id, _ in db.run(f"{LOCK_WALLETS} SKIP LOCKED", [db.array(wallet_ids)])}
    _blocked.difference_update(free)
    _blocked.update(wallet_ids - free)
    return wallet_ids - free
