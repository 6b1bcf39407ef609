from billing.audit_checks import SIGNED_CHARGES
from billing.checkpoints import entries
from billing.checkpoints.models import SITE
from common.auditing import Check, Tally, differences, stamps, sums

_COUNTED_UNTIL = """(SELECT coalesce(max("end"), '-infinity') FROM checkpoints_span)"""
_STARTS = "(SELECT array_agg(start ORDER BY start) FROM checkpoints_span)"
_START_OF_SPAN = f"({_STARTS}::timestamptz[])[width_bucket(at, {_STARTS})]"
# With both ends given, the planner expects few rows and uses the index on time.
_UNCOUNTED = f"at >= {_COUNTED_UNTIL} AND at < (SELECT 'infinity'::timestamptz)"

_LAST = f"""
    SELECT wallet_id, key AS heading, value::numeric AS micro
    FROM (SELECT id FROM ledger_wallet UNION ALL SELECT {SITE}) wallet, LATERAL (
        SELECT * FROM checkpoints_checkpoint WHERE wallet_id = wallet.id ORDER BY start DESC LIMIT 1
    ) checkpoint, jsonb_each(sums)
"""
_NOW = f"""
    SELECT * FROM ({_LAST}) counted WHERE wallet_id <> {SITE}
    UNION ALL SELECT wallet_id, heading, micro FROM ({entries.of_wallets(_UNCOUNTED)}) uncounted
"""

_KEPT = "(SELECT start, xmin FROM checkpoints_checkpoint UNION ALL SELECT start, xmin FROM checkpoints_span) kept"
_STAMPS = Tally(
    "stamps of the checkpoints",
    "start timestamptz, stamp text",
    stamps(
        _KEPT,
        "start",
    ),
)
_FIRST_SPAN_WRITTEN = f"""
    SELECT coalesce((SELECT max(start) FROM checkpoints_span WHERE start <= first), first) FROM (
        SELECT min(start) FROM ({differences("start, stamp", _STAMPS.noted, _STAMPS.now)}) written
    ) written (first)
"""
_STANDING = sums(
    "cost and overdraw",
    "heading text",
    "micro numeric",
    f"""SELECT entry.* FROM (
        SELECT sum(sign * cost_micro) AS cost,
            sum(sign * (due_micro - paid_team_micro - paid_personal_micro - refunded_micro)) AS overdraw
        FROM ({SIGNED_CHARGES}) charge
    ) summed, LATERAL (VALUES ('cost', cost), ('overdraw', overdraw)) entry""",
)


def _wrong_steps(since: str) -> str:
    """Among the checkpoints from the start of a span on, those that add to the one before other than was posted."""
    steps = """
        SELECT wallet_id, start, heading, micro FROM (
            SELECT *, coalesce(lag(sums) OVER (PARTITION BY wallet_id ORDER BY start), (
                SELECT sums FROM checkpoints_checkpoint WHERE wallet_id = later.wallet_id AND start < later.start
                ORDER BY start DESC LIMIT 1
            ), '{}') AS before
            FROM checkpoints_checkpoint later WHERE start >= (TABLE since)
        ) checkpoint, jsonb_object_keys(before || sums) heading, LATERAL (
            SELECT coalesce((sums ->> heading)::numeric, 0) - coalesce((before ->> heading)::numeric, 0)
        ) step (micro) WHERE micro <> 0
    """
    counted = f"at >= (TABLE since) AND at < {_COUNTED_UNTIL}"
    posted = f"""
        SELECT * FROM (
            ({entries.of_wallets(counted, _START_OF_SPAN)})
            UNION ALL ({entries.of_the_site(counted, entries.QUARTER_HOUR)})
        ) posted WHERE micro <> 0
    """
    return f"WITH since AS ({since}) {differences('wallet_id, start, heading, added_micro', steps, posted)}"


CHECKS: dict[str, str | Check] = {
    "Each checkpoint of the books adds what was posted since the one before": Check(
        _wrong_steps("SELECT '-infinity'::timestamptz"), screen=_wrong_steps(_FIRST_SPAN_WRITTEN), memo=_STAMPS
    ),
    "The books close on each wallet's cash, credit and debt, and their movements lead there": f"""
        SELECT wallet_id, side, sum(closing) AS closing_micro, sum(moved) AS moved_micro, sum(held) AS held_micro FROM (
            SELECT wallet_id, part.* FROM ({_NOW}) books, LATERAL (
                SELECT heading, micro, 0, 0 WHERE heading IN ('cash', 'credit', 'owed')
                UNION ALL SELECT split_part(heading, ':', 1), 0, micro, 0 WHERE strpos(heading, ':') > 0
                UNION ALL SELECT 'owed', 0, micro, 0 WHERE heading = 'cash:advances'
                UNION ALL SELECT 'owed', 0, -micro, 0 WHERE heading = 'repayments'
            ) part
            UNION ALL SELECT id, side, 0, 0, micro FROM ledger_wallet, LATERAL (
                VALUES ('cash', balance_micro), ('credit', credit_micro), ('owed', owed_micro)
            ) wallet (side, micro)
        ) parts (wallet_id, side, closing, moved, held)
        GROUP BY 1, 2 HAVING sum(closing) <> sum(held) OR sum(moved) <> sum(held)
    """,
    "The rebates that the books owe are those waiting to be paid": f"""
        SELECT wallet_id, sum(micro) AS missing_micro FROM (
            SELECT wallet_id, CASE heading WHEN 'rebates_earned' THEN -micro ELSE micro END FROM ({_NOW}) books
            WHERE heading IN ('rebates_earned', 'cash:rebates')
            UNION ALL SELECT wallet_id, owed_micro FROM rebates_payable
                JOIN wallets_account inviter ON inviter.id = rebates_payable.inviter_id
            UNION ALL SELECT inviter.wallet_id, amount_micro FROM rebates_accrual
                JOIN wallets_account invitee ON invitee.id = invitee_id
                JOIN wallets_account inviter ON inviter.id = invitee.inviter_id
        ) parts (wallet_id, micro) GROUP BY 1 HAVING sum(micro) <> 0
    """,
    "The site's books are the sum of the wallets' books": f"""
        SELECT heading, sum(micro) AS surplus_micro FROM (
            SELECT heading, CASE wallet_id WHEN {SITE} THEN micro ELSE -micro END AS micro FROM ({_LAST}) counted
        ) parts GROUP BY 1 HAVING sum(micro) <> 0
    """,
    "The books' cost and overdraw are those of the calls as they stand": Check(
        f"""
        SELECT heading, sum(micro) AS surplus_micro FROM (
            SELECT heading, micro FROM ({_NOW}) books WHERE heading IN ('cost', 'overdraw')
            UNION ALL SELECT heading, -micro FROM ({_STANDING.now}) standing
        ) parts GROUP BY 1 HAVING sum(micro) <> 0
        """,
        _STANDING,
    ),
}
