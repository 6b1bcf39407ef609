from common.auditing import NEW_TRANSFERS, Check, differences, sums
from ledger.models import ADVANCES, CODES, CREDITS, SYSTEM_ACCOUNTS, VIA_CODE

_KIND_ACCOUNTS = ", ".join(f"('{kind}', '{account}')" for kind, account in SYSTEM_ACCOUNTS.items())

_WALLETS = sums(
    "wallets",
    "wallet_id bigint",
    "transfers_micro bigint, credit bigint, owed bigint",
    f"SELECT wallet_id, amount_micro, credit_micro, owed_micro FROM {NEW_TRANSFERS} transfer",
)
_CREDITS = sums(
    "credits",
    "credit_id bigint, wallet_id bigint",
    "granted bigint, remaining bigint, lapsed bigint",
    f"""SELECT credit_id, wallet_id, CASE kind WHEN 'grant' THEN credit_micro ELSE 0 END, credit_micro,
        CASE kind WHEN 'lapse' THEN -credit_micro ELSE 0 END
    FROM {NEW_TRANSFERS} transfer WHERE credit_id IS NOT NULL""",
)
# The new transfers, behind rows with no id that bring each wallet's balances forward.
_CHAIN = f"""
    SELECT *, sum(amount_micro) OVER so_far AS running_micro, sum(credit_micro) OVER so_far AS running_credit FROM (
        SELECT wallet_id, amount_micro, credit_micro,
            id, kind, system_account, via, balance_micro, credit_id, credit_balance_micro, owed_micro
        FROM {NEW_TRANSFERS} transfer
        UNION ALL SELECT wallet_id, transfers_micro, credit, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
        FROM ({_WALLETS.noted}) earlier
    ) link WINDOW so_far AS (PARTITION BY wallet_id ORDER BY id NULLS FIRST)
"""

CHECKS: dict[str, str | Check] = {
    "Each wallet's balance is the sum of its transfers": Check(
        f"""
        SELECT coalesce(id, wallet_id) AS wallet, balance_micro, coalesce(transfers_micro, 0) AS transfers_micro,
            nullif(credit_micro - coalesce(credit, 0), 0) AS surplus_credit_micro,
            nullif(owed_micro - coalesce(owed, 0), 0) AS surplus_owed_micro
        FROM ledger_wallet FULL JOIN ({_WALLETS.now}) summed ON wallet_id = id
        WHERE (balance_micro, credit_micro, owed_micro)
            IS DISTINCT FROM (coalesce(transfers_micro, 0), coalesce(credit, 0), coalesce(owed, 0)) OR balance_micro < 0
        """,
        _WALLETS,
    ),
    "Each transfer follows from the one before, and has the right system account": Check(
        f"""
        SELECT id AS transfer, wallet_id, kind, system_account, balance_micro, running_micro FROM ({_CHAIN}) chain
        WHERE balance_micro <> running_micro
        OR id IS NOT NULL AND coalesce(credit_balance_micro, 0) <> coalesce(running_credit, 0)
        OR NOT CASE
            WHEN credit_id IS NOT NULL THEN system_account = '{CREDITS}'
            WHEN owed_micro > 0 THEN (kind, system_account, amount_micro) = ('topup', '{ADVANCES}', owed_micro)
            WHEN via = '{VIA_CODE}' THEN system_account IN ('{CODES}', 'cash')  -- the first release booked them as cash
            ELSE (kind, system_account) IN ({_KIND_ACCOUNTS})
        END
        """,
        is_of_each_row=True,
    ),
    "Each credit was granted once, and what remains of it is the sum of its entries": Check(
        differences(
            "credit, wallet_id, granted_micro, remaining_micro, lapsed_micro",
            "SELECT id, wallet_id, amount_micro, remaining_micro, lapsed_micro FROM ledger_credit",
            _CREDITS.now,
        ),
        _CREDITS,
    ),
    "A credit lapses only once it has ended, and one that was ended has nothing left": """
        SELECT id AS credit, remaining_micro, lapsed_micro FROM ledger_credit
        WHERE CASE WHEN ended_at IS NOT NULL THEN remaining_micro > 0
            ELSE lapsed_micro > 0 AND coalesce(expires_at, 'infinity') > statement_timestamp() END
    """,
    "Each bonus was earned by a paid top-up of its own wallet": """
        SELECT credit.id AS credit, top_up_id FROM ledger_credit credit
        LEFT JOIN ledger_transfer top_up ON top_up.id = top_up_id AND top_up.owed_micro IS NULL
        WHERE credit.kind = 'bonus' AND (top_up.kind, top_up.wallet_id) IS DISTINCT FROM ('topup', credit.wallet_id)
    """,
}
