"""The audit's checks of calls, written apart from the code that they check so as to be a second opinion."""

from billing import totals
from common.auditing import differences
from pricing.units import MILLION, UNITS

_PAID = "paid_team_micro + paid_personal_micro"
_CHARGE = """
    cost_micro, due_micro, paid_team_micro, paid_personal_micro, paid_credit_micro, legs, lines, cost_lines,
    multiplier, discount, line_factor
"""
_CHARGES = f"""
    SELECT id AS call_id, 0 AS number, 0 AS refunded_micro, {_CHARGE} FROM billing_call
    UNION ALL SELECT call_id, number, refunded_micro, {_CHARGE} FROM billing_amendment
"""
_LATEST = "SELECT DISTINCT ON (call_id) * FROM billing_amendment ORDER BY call_id, number DESC"
_STANDING = f"""
    SELECT call.id, account_id, team_id, key_id, occurred_at, settled_at, latest.id IS NOT NULL AS is_amended,
        coalesce(latest.paid_team_micro, call.paid_team_micro) AS paid_team_micro,
        coalesce(latest.paid_personal_micro, call.paid_personal_micro) AS paid_personal_micro,
        CASE WHEN latest.id IS NULL THEN call.rebate_micro ELSE latest.rebate_micro END AS rebate_micro,
        CASE WHEN latest.id IS NULL THEN call.legs ELSE latest.legs END AS legs
    FROM billing_call call LEFT JOIN ({_LATEST}) latest ON call_id = call.id
"""
# Each amendment, with what stood before it.
_STEPS = """
    SELECT amendment.*, request_id, account_id, coalesce(earlier.due_micro, call.due_micro) AS due_before,
        coalesce(earlier.paid_team_micro + earlier.paid_personal_micro, call.paid_team_micro + call.paid_personal_micro)
        AS paid_before, coalesce(earlier.refunded_micro, 0) AS refunded_before,
        amendment.number = 1 OR earlier.id IS NOT NULL AS follows
    FROM billing_amendment amendment LEFT JOIN billing_call call ON call.id = amendment.call_id
    LEFT JOIN billing_amendment earlier ON (earlier.call_id, earlier.number) = (call.id, amendment.number - 1)
"""
_OWNERS = (
    "LEFT JOIN wallets_account account ON account.id = account_id LEFT JOIN wallets_team team ON team.id = call.team_id"
)
_LEGS = """
    SELECT left(leg, 1) AS side, nullif(substr(split_part(leg, ' ', 1), 2), '')::bigint AS credit_id,
        split_part(leg, ' ', 2)::bigint AS micro
    FROM string_to_table(coalesce(legs, 't ' || paid_team_micro || ',p ' || paid_personal_micro), ',') leg
"""
_PER_MILLION = ", ".join(f"'{unit.code}'" for unit in UNITS if unit.per == MILLION)
_LINES = f"""
    SELECT part[2]::numeric * part[3]::numeric * CASE WHEN part[1] IN ({_PER_MILLION}) THEN 1 ELSE 1000000 END AS micro,
        part[4]::numeric AS factor
    FROM string_to_table({{}}, ',') line, string_to_array(line, ' ') part
"""
_SPENDING = f"""
    SELECT spent.*, (least(occurred_at, settled_at) AT TIME ZONE %(zone)s)::date AS spent_on FROM ({_STANDING}) call
    JOIN wallets_account account ON account.id = account_id LEFT JOIN wallets_team team ON team.id = call.team_id,
    LATERAL (VALUES ('key ' || key_id, paid_team_micro + paid_personal_micro),
                    ('member ' || account.wallet_id || ' ' || team.wallet_id, paid_team_micro)) spent (name, micro)
    WHERE spent.name IS NOT NULL AND spent.micro > 0
"""

CHECKS = {
    "Each call's payments are its charge transfers": differences(
        "call_id, wallet_id, amount_micro, balance_micro",
        f"""SELECT call.id, paid.* FROM billing_call call {_OWNERS}, LATERAL (
            VALUES (account.wallet_id, paid_personal_micro, balance_micro),
                (team.wallet_id, paid_team_micro, team_balance_micro)
        ) paid (wallet_id, micro, balance_micro) WHERE paid.micro > 0""",
        """SELECT call_id, wallet_id, -sum(amount_micro + coalesce(credit_micro, 0)), min(balance_micro)
        FROM ledger_transfer WHERE kind = 'charge' AND actor = '' GROUP BY 1, 2""",
    ),
    "Each payment's legs come to what the wallets paid, and to how much of it was credit": f"""
        SELECT call_id, number, legs FROM ({_CHARGES}) charge, LATERAL (
            SELECT coalesce(sum(micro) FILTER (WHERE side = 't'), 0) AS team,
                coalesce(sum(micro) FILTER (WHERE side = 'p'), 0) AS personal,
                sum(micro) FILTER (WHERE credit_id IS NOT NULL) AS credit
            FROM ({_LEGS}) leg
        ) summed WHERE (legs IS NOT NULL OR paid_credit_micro IS NOT NULL)
        AND (team, personal, credit) IS DISTINCT FROM (paid_team_micro, paid_personal_micro, paid_credit_micro)
    """,
    "What stands paid for each call, by each credit and in cash, is its charges less its refunds": f"""
        WITH split AS (SELECT * FROM ({_STANDING}) call WHERE is_amended OR legs IS NOT NULL)
        SELECT call_id, wallet_id, credit_id, sum(micro) AS missing_micro FROM (
            SELECT call.id, CASE side WHEN 't' THEN team.wallet_id ELSE account.wallet_id END, credit_id, micro
            FROM split call {_OWNERS}, LATERAL ({_LEGS}) leg
            UNION ALL SELECT call_id, wallet_id, credit_id, amount_micro + coalesce(credit_micro, 0)
            FROM ledger_transfer LEFT JOIN split ON split.id = call_id WHERE kind IN ('charge', 'refund')
                AND (split.id IS NOT NULL OR kind = 'refund' OR credit_id IS NOT NULL OR actor <> '')
        ) parts (call_id, wallet_id, credit_id, micro) GROUP BY 1, 2, 3 HAVING sum(micro) <> 0
    """,
    "Each call's lines come to its cost and to what was due": f"""
        SELECT call_id, nullif(number, 0) AS amendment, cost_micro, due_micro FROM ({_CHARGES}) charge, LATERAL (
            SELECT coalesce(sum(micro), 0) AS cost,
                coalesce(sum(micro * factor), 0) * multiplier * discount * coalesce(line_factor, 1) AS due
            FROM ({_LINES.format("lines")}) line
        ) exact WHERE due_micro <> greatest(round(due), sign(due)) OR cost_micro <> round(
            CASE WHEN cost_lines IS NULL THEN cost
            ELSE (SELECT coalesce(sum(micro), 0) FROM ({_LINES.format("cost_lines")}) line) END
        )
    """,
    "Each refund or correction follows from what stood before it": f"""
        SELECT request_id, number, kind, returned_micro FROM ({_STEPS}) step WHERE (
            follows AND returned_micro = paid_before - ({_PAID}) AND CASE
                WHEN kind = 'refund' THEN (due_micro, refunded_micro) = (due_before, refunded_before + returned_micro)
                WHEN refunded_before > 0
                    THEN (due_micro, refunded_micro, returned_micro) = (due_before, refunded_before, 0)
                WHEN due_micro <= due_before THEN ({_PAID}, refunded_micro) = (least(paid_before, due_micro), 0)
                ELSE -returned_micro BETWEEN 0 AND due_micro - due_before AND refunded_micro = 0
            END
        ) IS NOT true
    """,
    "Each correction's figures are the sums of its amendments": differences(
        "reference, calls, returned_micro, collected_micro",
        "SELECT reference, calls, returned_micro, collected_micro FROM billing_correction WHERE calls > 0",
        """SELECT reference, count(*), sum(greatest(returned_micro, 0)), sum(greatest(-returned_micro, 0))
        FROM billing_amendment WHERE kind = 'correction' GROUP BY 1""",
    ),
    "Each shortfall is logged as one overdraw": differences(
        "request_id, account, due_micro, amount_micro",
        f"""SELECT request_id, account_id, due_micro, due_micro - ({_PAID}) FROM billing_call WHERE due_micro > {_PAID}
        UNION ALL SELECT request_id, account_id, due_micro - due_before, due_micro - due_before + returned_micro
        FROM ({_STEPS}) step WHERE due_micro > due_before AND due_micro - due_before + returned_micro > 0""",
        "SELECT request_id, account, due_micro, amount_micro FROM ledger_event WHERE type = 'billing.overdraw'",
    ),
    "Each invitee's earnings are the rebates of their calls that stand": f"""
        SELECT invitee, sum(micro) AS missing_micro FROM (
            SELECT account_id, rebate_micro FROM ({_STANDING}) call WHERE rebate_micro > 0
            UNION ALL SELECT invitee_id, -earned_micro FROM rebates_earning
            UNION ALL SELECT invitee_id, -amount_micro FROM rebates_accrual
        ) parts (invitee, micro) GROUP BY 1 HAVING sum(micro) <> 0
    """,
    "Each inviter was paid, or is owed, what their invitees earned": """
        SELECT inviter, sum(micro) AS missing_micro FROM (
            SELECT inviter_id, earned_micro FROM rebates_earning JOIN wallets_account ON id = invitee_id
            UNION ALL SELECT inviter_id, -owed_micro FROM rebates_payable
            UNION ALL SELECT account.id, -amount_micro FROM ledger_transfer
                LEFT JOIN wallets_account account USING (wallet_id) WHERE kind = 'rebate'
        ) parts (inviter, micro) GROUP BY 1 HAVING sum(micro) <> 0
    """,
    "Each spending cap's counters are the sums of its calls": differences(
        "meter, day_micro, month_micro, lifetime_micro",
        f"""SELECT name, coalesce(sum(micro) FILTER (WHERE spent_on >= day), 0),
            coalesce(sum(micro) FILTER (WHERE spent_on >= date_trunc('month', day)::date), 0), sum(micro)
        FROM ({_SPENDING}) spending LEFT JOIN wallets_meter USING (name) GROUP BY 1""",
        """SELECT name, day_micro, month_micro, lifetime_micro FROM wallets_meter
        WHERE (day_micro, month_micro, lifetime_micro) <> (0, 0, 0)""",
    ),
    "The daily totals are the sums of the calls, less those still queued": differences(
        f"{totals.DAILY_GROUP}, {totals.MEASURES}",
        totals.counted(),
        f"SELECT {totals.DAILY_GROUP}, {totals.MEASURES} FROM billing_dailytotal",
    ),
    "The site's totals are the sums of the daily totals": differences(
        f"{totals.SITE_GROUP}, {totals.MEASURES}",
        f"SELECT {totals.SITE_GROUP}, {totals.SUMS} FROM billing_dailytotal GROUP BY {totals.SITE_GROUP}",
        f"SELECT {totals.SITE_GROUP}, {totals.MEASURES} FROM billing_sitetotal",
    ),
}
