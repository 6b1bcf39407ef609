from sales.redemption.services import VIA

CHECKS = {
    "Each redeemed code is one top-up of its value, to the account that redeemed it": f"""
        SELECT reference, wallet_id, amount_micro FROM (
            SELECT 'code-' || code.id AS reference, wallet_id, amount_micro FROM redemption_code code
            JOIN redemption_batch batch ON batch.id = batch_id JOIN wallets_account account ON account.id = account_id
        ) redeemed FULL JOIN (
            SELECT id, reference, wallet_id, amount_micro FROM ledger_transfer WHERE kind = 'topup' AND via = '{VIA}'
        ) credited USING (reference, wallet_id, amount_micro)
        WHERE redeemed.reference IS NULL OR credited.id IS NULL
    """,
    "Each batch has as many codes as were made": """
        SELECT batch.id AS batch, batch.count AS made, count(code.id) AS stored FROM redemption_batch batch
        LEFT JOIN redemption_code code ON batch_id = batch.id GROUP BY batch.id HAVING count(code.id) <> batch.count
    """,
}
