"""Locking many customers' wallets at once, without letting one blocked wallet hold up the others."""

import time
from collections.abc import Callable, Set
from typing import TypeVar

from django.db import DatabaseError, transaction
from psycopg.errors import DeadlockDetected, LockNotAvailable, UniqueViolation

from common import db
from common.errors import Unavailable
from ledger.books import Books

T = TypeVar("T")
MAX_ATTEMPTS = 5
STALL_SECONDS = 0.1  # far longer than a settlement keeps a wallet

# A locked row's xmax names the transaction that holds it.
_HOLDERS = """
    SELECT id, xmax::text FROM ledger_wallet wallet WHERE id = ANY(%s::bigint[])
    AND NOT EXISTS (SELECT FROM ledger_wallet WHERE id = wallet.id FOR NO KEY UPDATE SKIP LOCKED)
"""

# For each wallet that outlasted a lock timeout, the transaction that held it. This process does not wait for that
# transaction again. It does wait for any other: a busy wallet is nearly always locked, but by one after another.
_stalled_holders: dict[int, str] = {}


def with_wallets(wallet_ids: Set[int], work: Callable[[Books], T]) -> T:
    """Run `work` in a transaction with these wallets locked, less any that are blocked.

    `work` may run again after a rollback, so it must change nothing outside the database.
    """
    for attempt in range(MAX_ATTEMPTS):
        blocked = _still_blocked(wallet_ids)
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
    """The wallets that one transaction keeps for a while."""
    before = _holders(wallet_ids)
    time.sleep(STALL_SECONDS)
    stalled = dict(before.items() & _holders(wallet_ids).items())
    _stalled_holders.update(stalled)
    return stalled.keys()


def _still_blocked(wallet_ids: Set[int]) -> Set[int]:
    # A copy, since other threads change it.
    suspects = {wallet_id: holder for wallet_id, holder in _stalled_holders.copy().items() if wallet_id in wallet_ids}
    blocked = {wallet_id for wallet_id, _ in suspects.items() & _holders(suspects.keys()).items()}
    for wallet_id in suspects.keys() - blocked:
        _stalled_holders.pop(wallet_id, None)
    return blocked


def _holders(wallet_ids: Set[int]) -> dict[int, str]:
    return dict(db.run(_HOLDERS, [db.array(wallet_ids)])) if wallet_ids else {}
