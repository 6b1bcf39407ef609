"""Storing holds. wallets.funds decides what they mean."""

from datetime import datetime

import msgspec

from common import db
from wallets.models import Hold

MAX_SWEEP_ROWS = 100_000


class Held(msgspec.Struct):
    """One hold, or the sum of several."""

    wallet_id: int
    team_wallet_id: int | None
    key_id: int | None
    personal_micro: int
    team_micro: int


class HoldRow(Held):
    request_id: str
    expires_at: datetime


class HeldOnTeam(msgspec.Struct):
    team_wallet_id: int
    team_micro: int


BY_REQUEST = db.Lookup(HoldRow, "SELECT * FROM wallets_hold WHERE request_id = ANY(%s::text[])")
BY_ACCOUNT = db.Lookup(
    Held,
    """
    SELECT wallet_id, team_wallet_id, key_id, sum(personal_micro) AS personal_micro, sum(team_micro) AS team_micro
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
INSERT = db.insert_sql(Hold)
DELETE = "DELETE FROM wallets_hold WHERE request_id = ANY(ARRAY(SELECT json_array_elements_text(%s::json)))"


def release(request_id: str) -> bool:
    return bool(db.run("DELETE FROM wallets_hold WHERE request_id = %s RETURNING 1", [request_id]))


def sweep_expired() -> None:
    """Housekeeping only: an expired hold already counts for nothing."""
    db.run(
        """
        DELETE FROM wallets_hold WHERE request_id IN (
            SELECT request_id FROM wallets_hold WHERE expires_at < now() LIMIT %s FOR UPDATE SKIP LOCKED
        )
        """,
        [MAX_SWEEP_ROWS],
    )
