from billing.checkpoints import entries
from billing.checkpoints.models import SITE
from common.auditing import differences

_COUNTED_UNTIL = """(SELECT coalesce(max("end"), '-infinity') FROM checkpoints_span)"""
_STARTS = "(SELECT array_agg(start ORDER BY start) FROM checkpoints_span)"
_START_OF_SPAN = f"({_STARTS}::timestamptz[])[width_bucket(at, {_STARTS})]"
_COUNTED, _UNCOUNTED = f"at < {_COUNTED_UNTIL}", f"at >= {_COUNTED_UNTIL}"

# What each checkpoint adds to the one before.
_STEPS = """
    SELECT wallet_id, start, heading, micro FROM (
        SELECT *, coalesce(lag(sums) OVER (PARTITION BY wallet_id ORDER BY start), '{}') AS before
        FROM checkpoints_checkpoint
    ) checkpoint, jsonb_object_keys(before || sums) heading,
    LATERAL (SELECT coalesce((sums ->> heading)::numeric, 0) - coalesce((before ->> heading)::numeric, 0)) step (micro)
    WHERE micro <> 0
"""
_LAST = """
    SELECT wallet_id, key AS heading, value::numeric AS micro
    FROM (SELECT DISTINCT ON (wallet_id) * FROM checkpoints_checkpoint ORDER BY wallet_id DESC, start DESC) checkpoint,
        jsonb_each(sums)
"""
_NOW = f"""
    SELECT * FROM ({_LAST}) counted WHERE wallet_id <> {SITE}
    UNION ALL SELECT wallet_id, heading, micro FROM ({entries.of_wallets(_UNCOUNTED)}) uncounted
"""

CHECKS = {
    "Each checkpoint of the books adds what was posted since the one before": differences(
        "wallet_id, start, heading, added_micro",
        _STEPS,
        f"""SELECT * FROM (
            ({entries.of_wallets(_COUNTED, _START_OF_SPAN)})
            UNION ALL ({entries.of_the_site(_COUNTED, entries.QUARTER_HOUR)})
        ) posted WHERE micro <> 0""",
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
    "The books' cost and overdraw are those of the calls as they stand": f"""
        WITH standing AS (
            SELECT sum(coalesce(latest.cost_micro, call.cost_micro)) AS cost, sum(coalesce(
                latest.due_micro - latest.paid_team_micro - latest.paid_personal_micro - latest.refunded_micro,
                call.due_micro - call.paid_team_micro - call.paid_personal_micro
            )) AS overdraw FROM billing_call call LEFT JOIN (
                SELECT DISTINCT ON (call_id) * FROM billing_amendment ORDER BY call_id, number DESC
            ) latest ON call_id = call.id
        )
        SELECT heading, sum(micro) AS surplus_micro FROM (
            SELECT heading, micro FROM ({_NOW}) books WHERE heading IN ('cost', 'overdraw')
            UNION ALL SELECT 'cost', -cost FROM standing UNION ALL SELECT 'overdraw', -overdraw FROM standing
        ) parts GROUP BY 1 HAVING sum(micro) <> 0
    """,
}
