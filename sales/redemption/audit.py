from ledger.models import VIA_CODE

_REDEEMED = """
    redemption_code code JOIN redemption_batch batch ON batch.id = batch_id
    JOIN wallets_account account ON account.id = code.account_id
"""

CHECKS = {
    "Each sold code that was redeemed is one top-up of its value, to the account that redeemed it": f"""
        SELECT reference, wallet_id, amount_micro FROM (
            SELECT 'code-' || code.id AS reference, wallet_id, amount_micro FROM {_REDEEMED} WHERE kind = 'sold'
        ) redeemed FULL JOIN (
            SELECT id, reference, wallet_id, amount_micro FROM ledger_transfer
            WHERE kind = 'topup' AND via = '{VIA_CODE}'
        ) credited USING (reference, wallet_id, amount_micro)
        WHERE redeemed.reference IS NULL OR credited.id IS NULL
    """,
    "Each gift code that was redeemed is one credit of its value and length, to the account that redeemed it": f"""
        SELECT reference, wallet_id, amount_micro FROM (
            SELECT 'code-' || code.id AS reference, wallet_id, amount_micro,
                redeemed_at + valid_days * interval '24 hours' AS expires_at
            FROM {_REDEEMED} WHERE kind = 'gift'
        ) redeemed FULL JOIN (
            SELECT id, reference, wallet_id, amount_micro, expires_at FROM ledger_credit WHERE via = '{VIA_CODE}'
        ) granted USING (reference, wallet_id, amount_micro)
        WHERE redeemed.reference IS NULL OR granted.id IS NULL
            OR redeemed.expires_at IS DISTINCT FROM granted.expires_at
    """,
    "No account has redeemed two gift codes of one batch": f"""
        SELECT batch_id AS batch, account.id AS account, count(*) AS codes FROM {_REDEEMED}
        WHERE kind = 'gift' GROUP BY 1, 2 HAVING count(*) > 1
    """,
    "Each plan code that was redeemed gave its account a membership of that plan": f"""
        SELECT code.id AS code, code.account_id, membership_id FROM {_REDEEMED}
        LEFT JOIN pricing_membership vip ON vip.id = membership_id
        WHERE kind = 'plan' AND (vip.account_id, vip.plan_id) IS DISTINCT FROM (code.account_id, batch.plan_id)
    """,
    "Each batch has as many codes as were made": """
        SELECT batch.id AS batch, batch.count AS made, count(code.id) AS stored FROM redemption_batch batch
        LEFT JOIN redemption_code code ON batch_id = batch.id GROUP BY batch.id HAVING count(code.id) <> batch.count
    """,
}
