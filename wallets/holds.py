"""Storing holds. wallets.funds decides what they mean."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import msgspec

from common import db
from wallets.models import Hold
from wallets.payers import Payer

MAX_SWEEP_ROWS = 100_000


class Held(db.Row):
    """One hold, or the sum of several. Each amount counts cash and credit together."""

    wallet_id: int
    team_wallet_id: int | None
    key_id: int | None
    personal_micro: int
    team_micro: int


class HoldRow(Held):
    request_id: str
    expires_at: datetime
    payer: Payer
    credits: dict[int, int] | None = None  # how much of it is reserved on each credit
    call: dict[str, Any] | None = None


class HeldByAccount(Held):
    holds: int


class HeldOnTeam(msgspec.Struct):
    team_wallet_id: int
    team_micro: int


BY_REQUEST = db.Lookup(HoldRow, "SELECT * FROM wallets_hold WHERE request_id = ANY(%s::text[])")
BY_ACCOUNT = db.Lookup(
    HeldByAccount,
    """
    SELECT wallet_id, team_wallet_id, key_id, count(*) AS holds,
        sum(personal_micro) AS personal_micro, sum(team_micro) AS team_micro
    FROM wallets_hold WHERE wallet_id = ANY(%s::bigint[]) AND expires_at > statement_timestamp() GROUP BY 1, 2, 3
    """,
)
BY_TEAM = db.Lookup(
    HeldOnTeam,
    """
    SELECT team_wallet_id, sum(team_micro) AS team_micro FROM wallets_hold
    WHERE team_wallet_id = ANY(%s::bigint[]) AND team_micro > 0 AND expires_at > statement_timestamp() GROUP BY 1
    """,
)
_INSERT = db.insert_sql(Hold, HoldRow)
_DELETE = "DELETE FROM wallets_hold WHERE request_id = ANY(ARRAY(SELECT json_array_elements_text(%s::json)))"


def release(request_id: str) -> bool:
    return bool(db.run("DELETE FROM wallets_hold WHERE request_id = %s RETURNING 1", [request_id]))


def sweep_expired() -> None:
    """Housekeeping only: an expired hold already counts for nothing."""
    db.run(
        """
        DELETE FROM wallets_hold WHERE request_id IN (
            SELECT request_id FROM wallets_hold WHERE expires_at < now() AND call IS NULL
            LIMIT %s FOR UPDATE SKIP LOCKED
        )
        """,
        [MAX_SWEEP_ROWS],
    )


def ended(before: Iterable[HoldRow], after: Mapping[str, HoldRow]) -> db.Write:
    """Deletes the holds that have ended or been replaced."""
    return db.Write(_DELETE, [hold.request_id for hold in before if after.get(hold.request_id) is not hold])


def placed(before: Iterable[HoldRow], after: Mapping[str, HoldRow]) -> db.Write:
    """Inserts the new holds, in one order everywhere so that two servers cannot deadlock."""
    stored = {hold.request_id: hold for hold in before}
    return db.Write(
        _INSERT, [after[request_id] for request_id in sorted(after) if after[request_id] is not stored.get(request_id)]
    )
