"""The audit's checks of calls, written apart from the code that they check so as to be a second opinion."""

from billing import audit_totals
from common.auditing import (
    NEW_AMENDMENTS,
    NEW_CALLS,
    NEW_EVENTS,
    NEW_TRANSFERS,
    Check,
    Tally,
    differences,
    nothing_left,
    sums,
)
from pricing.units import MILLION, UNITS

_PAID = "paid_team_micro + paid_personal_micro"
_CHARGE = """
    cost_micro, due_micro, paid_team_micro, paid_personal_micro, paid_credit_micro, legs, lines, cost_lines,
    multiplier, discount, line_factor, rebate_micro
"""
_CHARGES = f"""
    SELECT id AS call_id, 0 AS number, {_CHARGE} FROM {NEW_CALLS} call
    UNION ALL SELECT call_id, number, {_CHARGE} FROM {NEW_AMENDMENTS} amendment
"""
_OF_ITS_CALL = "call.id AS call_id, account_id, team_id, key_id, least(occurred_at, settled_at) AS spent_at"
# Charges that add up to those that stand: each call's, and each amendment's with the one before it taken off.
SIGNED_CHARGES = f"""
    SELECT {_OF_ITS_CALL}, false AS amends, 1 AS sign, 0::bigint AS refunded_micro, {_CHARGE} FROM {NEW_CALLS} call
    UNION ALL SELECT {_OF_ITS_CALL}, true, charge.* FROM {NEW_AMENDMENTS} amendment,
    LATERAL (SELECT * FROM billing_call WHERE id = amendment.call_id OFFSET 0) call, LATERAL (
        SELECT CASE number WHEN amendment.number THEN 1 ELSE -1 END, refunded_micro, {_CHARGE}
        FROM billing_amendment WHERE call_id = call.id AND number IN (amendment.number - 1, amendment.number)
        UNION ALL SELECT -1, 0, {_CHARGE} FROM billing_call WHERE id = call.id AND amendment.number = 1
    ) charge
"""
# Each amendment, with what stood before it.
_STEPS = f"""
    SELECT amendment.*, request_id, account_id, coalesce(earlier.due_micro, call.due_micro) AS due_before,
        coalesce(earlier.paid_team_micro + earlier.paid_personal_micro, call.paid_team_micro + call.paid_personal_micro)
        AS paid_before, coalesce(earlier.refunded_micro, 0) AS refunded_before,
        amendment.number = 1 OR earlier.id IS NOT NULL AS follows
    FROM {NEW_AMENDMENTS} amendment LEFT JOIN billing_call call ON call.id = amendment.call_id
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

# These three keep only what has not met its counterpart yet.
_PAYMENTS = Tally(
    "payments",
    "call_id bigint, wallet_id bigint, missing_micro bigint, balance_micro bigint, transfers_balance_micro bigint",
    """SELECT call_id, wallet_id, sum(missing_micro), min(balance_micro), min(transfers_balance_micro) FROM parts
    GROUP BY 1, 2 HAVING sum(missing_micro) <> 0 OR min(balance_micro) IS DISTINCT FROM min(transfers_balance_micro)""",
    f"""SELECT call.id, paid.*, NULL FROM {NEW_CALLS} call {_OWNERS}, LATERAL (
        VALUES (account.wallet_id, paid_personal_micro, balance_micro),
            (team.wallet_id, paid_team_micro, team_balance_micro)
    ) paid (wallet_id, micro, balance_micro) WHERE paid.micro > 0
    UNION ALL SELECT call_id, wallet_id, amount_micro + coalesce(credit_micro, 0), NULL, balance_micro
    FROM {NEW_TRANSFERS} transfer WHERE kind = 'charge' AND actor = ''""",
)
# The cash of a first payment is left out: it is what the credits leave of a payment that _PAYMENTS proves.
_SOURCES = sums(
    "sources",
    "call_id bigint, wallet_id bigint, credit_id bigint",
    "missing_micro bigint",
    f"""SELECT call_id, CASE side WHEN 't' THEN team.wallet_id ELSE account.wallet_id END, credit_id, sign * micro
    FROM ({SIGNED_CHARGES}) call {_OWNERS}, LATERAL ({_LEGS}) leg
    WHERE (amends OR legs IS NOT NULL) AND (amends OR credit_id IS NOT NULL)
    UNION ALL SELECT call_id, wallet_id, credit_id, amount_micro + coalesce(credit_micro, 0)
    FROM {NEW_TRANSFERS} transfer
    WHERE kind = 'refund' OR kind = 'charge' AND (credit_id IS NOT NULL OR actor <> '')""",
)
_SHORTFALLS = sums(
    "shortfalls",
    "request_id text, account text, due_micro bigint, amount_micro bigint",
    "events_missing bigint",
    f"""SELECT request_id, account_id, due_micro, due_micro - ({_PAID}), 1
    FROM {NEW_CALLS} call WHERE due_micro > {_PAID}
    UNION ALL SELECT request_id, account_id, due_micro - due_before, due_micro - due_before + returned_micro, 1
    FROM ({_STEPS}) step WHERE due_micro > due_before AND due_micro - due_before + returned_micro > 0
    UNION ALL SELECT request_id, account, due_micro, amount_micro, -1
    FROM {NEW_EVENTS} event WHERE type = 'billing.overdraw'""",
)

_CORRECTIONS = sums(
    "corrections",
    "reference text",
    "calls bigint, returned bigint, collected bigint",
    f"""SELECT reference, 1, greatest(returned_micro, 0), greatest(-returned_micro, 0)
    FROM {NEW_AMENDMENTS} amendment WHERE kind = 'correction'""",
)
_REBATES_EARNED = sums(
    "rebates earned",
    "invitee text",
    "micro bigint",
    f"SELECT account_id, sign * rebate_micro FROM ({SIGNED_CHARGES}) charge WHERE rebate_micro > 0",
)
_REBATES_PAID = sums(
    "rebates paid",
    "wallet_id bigint",
    "micro bigint",
    f"SELECT wallet_id, amount_micro FROM {NEW_TRANSFERS} transfer WHERE kind = 'rebate'",
)
# A meter's day only moves on, so all that was spent in a period before it is kept as spent on that period's last day.
_SPENDING = Tally(
    "spending",
    "name text, spent_on date, micro bigint",
    """SELECT name, CASE WHEN spent_on < date_trunc('month', day)::date THEN date_trunc('month', day)::date - 1
        WHEN spent_on < day THEN day - 1 ELSE spent_on END, sum(micro)
    FROM (SELECT name, spent_on, sum(micro) AS micro FROM parts GROUP BY 1, 2) daily
    LEFT JOIN wallets_meter USING (name) GROUP BY 1, 2 HAVING sum(micro) <> 0""",
    f"""SELECT spent.name, (spent_at AT TIME ZONE %(zone)s)::date, sign * spent.micro
    FROM ({SIGNED_CHARGES}) call {_OWNERS}, LATERAL (
        VALUES ('key ' || key_id, {_PAID}), ('member ' || account.wallet_id || ' ' || team.wallet_id, paid_team_micro)
    ) spent (name, micro) WHERE spent.name IS NOT NULL AND spent.micro > 0""",
)

CHECKS = {
    "Each call's payments are its charge transfers": nothing_left(_PAYMENTS),
    "Each payment's legs come to what the wallets paid, and to how much of it was credit": Check(
        f"""
        SELECT call_id, number, legs FROM ({_CHARGES}) charge, LATERAL (
            SELECT coalesce(sum(micro) FILTER (WHERE side = 't'), 0) AS team,
                coalesce(sum(micro) FILTER (WHERE side = 'p'), 0) AS personal,
                sum(micro) FILTER (WHERE credit_id IS NOT NULL) AS credit
            FROM ({_LEGS}) leg
        ) summed WHERE (legs IS NOT NULL OR paid_credit_micro IS NOT NULL)
        AND (team, personal, credit) IS DISTINCT FROM (paid_team_micro, paid_personal_micro, paid_credit_micro)
        """,
        is_of_each_row=True,
    ),
    "What stands paid for each call, by each credit and in cash, is its charges less its refunds": nothing_left(
        _SOURCES
    ),
    "Each call's lines come to its cost and to what was due": Check(
        f"""
        SELECT call_id, nullif(number, 0) AS amendment, cost_micro, due_micro FROM ({_CHARGES}) charge, LATERAL (
            SELECT coalesce(sum(micro), 0) AS cost,
                coalesce(sum(micro * factor), 0) * multiplier * discount * coalesce(line_factor, 1) AS due
            FROM ({_LINES.format("lines")}) line
        ) exact WHERE due_micro <> greatest(round(due), sign(due)) OR cost_micro <> round(
            CASE WHEN cost_lines IS NULL THEN cost
            ELSE (SELECT coalesce(sum(micro), 0) FROM ({_LINES.format("cost_lines")}) line) END
        )
        """,
        is_of_each_row=True,
    ),
    "Each refund or correction follows from what stood before it": Check(
        f"""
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
        is_of_each_row=True,
    ),
    "Each correction's figures are the sums of its amendments": Check(
        differences(
            "reference, calls, returned_micro, collected_micro",
            "SELECT reference, calls, returned_micro, collected_micro FROM billing_correction WHERE calls > 0",
            _CORRECTIONS.now,
        ),
        _CORRECTIONS,
    ),
    "Each shortfall is logged as one overdraw": nothing_left(_SHORTFALLS),
    "Each invitee's earnings are the rebates of their calls that stand": Check(
        f"""
        SELECT invitee, sum(micro) AS missing_micro FROM (
            {_REBATES_EARNED.now}
            UNION ALL SELECT invitee_id, -earned_micro FROM rebates_earning
            UNION ALL SELECT invitee_id, -amount_micro FROM rebates_accrual
        ) parts GROUP BY 1 HAVING sum(micro) <> 0
        """,
        _REBATES_EARNED,
    ),
    "Each inviter was paid, or is owed, what their invitees earned": Check(
        f"""
        SELECT inviter, sum(micro) AS missing_micro FROM (
            SELECT inviter_id, earned_micro FROM rebates_earning JOIN wallets_account ON id = invitee_id
            UNION ALL SELECT inviter_id, -owed_micro FROM rebates_payable
            UNION ALL SELECT account.id, -micro FROM ({_REBATES_PAID.now}) paid
                LEFT JOIN wallets_account account USING (wallet_id)
        ) parts (inviter, micro) GROUP BY 1 HAVING sum(micro) <> 0
        """,
        _REBATES_PAID,
    ),
    "Each spending cap's counters are the sums of its calls": Check(
        differences(
            "meter, day_micro, month_micro, lifetime_micro",
            f"""SELECT name, coalesce(sum(micro) FILTER (WHERE spent_on >= day), 0),
                coalesce(sum(micro) FILTER (WHERE spent_on >= date_trunc('month', day)::date), 0), sum(micro)
            FROM ({_SPENDING.now}) spending LEFT JOIN wallets_meter USING (name) GROUP BY 1""",
            """SELECT name, day_micro, month_micro, lifetime_micro FROM wallets_meter
            WHERE (day_micro, month_micro, lifetime_micro) <> (0, 0, 0)""",
        ),
        _SPENDING,
    ),
    **audit_totals.CHECKS,
}
