CHECKS = {
    "Each plan purchase is one debit of its price, from the buyer's personal wallet, returned if it was undone": """
        SELECT reference, wallet_id, amount_micro FROM (
            SELECT 'purchase-' || purchase.id AS reference, wallet_id, -price_micro AS amount_micro
            FROM purchases_purchase purchase JOIN wallets_account account ON account.id = account_id
            UNION ALL
            SELECT 'purchase-' || purchase.id || '-undone', wallet_id, price_micro FROM purchases_undoing
            JOIN purchases_purchase purchase ON purchase.id = purchase_id
            JOIN wallets_account account ON account.id = account_id
        ) bought FULL JOIN (
            SELECT id, reference, wallet_id, amount_micro FROM ledger_transfer WHERE kind = 'purchase'
        ) debited USING (reference, wallet_id, amount_micro)
        WHERE bought.reference IS NULL OR debited.id IS NULL
    """,
    "Each plan purchase gave its buyer a membership of that plan": """
        SELECT purchase.id AS purchase, purchase.account_id, membership_id FROM purchases_purchase purchase
        LEFT JOIN pricing_membership vip ON vip.id = membership_id
        WHERE (vip.account_id, vip.plan_id) IS DISTINCT FROM (purchase.account_id, purchase.plan_id)
    """,
}
