from common.auditing import differences

# What a wallet's requests named at a moment.
_INVOICED_THEN = """
    SELECT sum(amount_micro) AS invoiced_micro FROM invoices_invoicerequest
    WHERE wallet_id = {0}.wallet_id AND created_at <= {0}.created_at AND coalesce(ended_at, 'infinity') > {0}.created_at
"""

CHECKS = {
    "Each wallet's invoiced total is the sum of its requests that wait or are issued": differences(
        "wallet, invoiced_micro",
        "SELECT wallet_id, amount_micro FROM wallets_invoiced WHERE amount_micro <> 0",
        """SELECT wallet_id, sum(amount_micro) FROM invoices_invoicerequest
        WHERE state IN ('waiting', 'issued') GROUP BY 1""",
    ),
    "No invoice was asked for beyond the money that had been received": f"""
        SELECT id AS invoice_request, invoiced_micro, received_micro
        FROM invoices_invoicerequest request, LATERAL ({_INVOICED_THEN.format("request")}) invoiced, LATERAL (
            SELECT coalesce(sum(amount_micro - coalesce(owed_micro, 0)), 0) AS received_micro FROM ledger_transfer
            WHERE wallet_id = request.wallet_id AND kind IN ('topup', 'repayment') AND via <> 'code'
            AND created_at <= request.created_at
        ) received WHERE invoiced_micro > received_micro
    """,
    "No payout took money that was invoiced": f"""
        SELECT id AS payout, invoiced_micro, kept_micro
        FROM ledger_transfer payout, LATERAL ({_INVOICED_THEN.format("payout")}) invoiced, LATERAL (
            SELECT sum(amount_micro - coalesce(owed_micro, 0)) AS kept_micro FROM ledger_transfer
            WHERE wallet_id = payout.wallet_id AND id <= payout.id AND invoiced_micro IS NOT NULL
            AND kind NOT IN ('charge', 'refund', 'purchase') AND (kind, via) <> ('adjustment', 'bonus')
        ) kept WHERE kind = 'payout' AND invoiced_micro > kept_micro
    """,
}
