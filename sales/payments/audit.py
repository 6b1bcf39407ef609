"""Each check is a query for the rows that break its rule. billing.audit runs them."""

from sales.payments.models import Via

_PROVIDERS = ", ".join(f"'{name}'" for name in Via.values)

CHECKS = {
    "Each paid order is one top-up of its wallet, and each top-up by a provider is a paid order": f"""
        SELECT coalesce(number, reference) AS order_number, paid.amount_micro AS paid_micro,
            credit.amount_micro AS credited_micro, credit.wallet_id AS credited_wallet
        FROM (
            SELECT number, provider, amount_micro, coalesce(team.wallet_id, account.wallet_id) AS wallet_id FROM (
                SELECT number, provider, amount_micro, account_id, team_id FROM payments_order WHERE paid_at IS NOT NULL
                UNION ALL
                SELECT number || '-' || mismatch.id, provider, mismatch.amount_micro, account_id, team_id
                FROM payments_mismatch mismatch JOIN payments_order ON number = order_id WHERE outcome = 'credited'
            ) payment JOIN wallets_account account ON account.id = account_id
            LEFT JOIN wallets_team team ON team.id = payment.team_id
        ) paid FULL JOIN (
            SELECT * FROM ledger_transfer WHERE kind = 'topup' AND via IN ({_PROVIDERS})
        ) credit ON (reference, via) = (number, provider)
        WHERE (paid.wallet_id, paid.amount_micro) IS DISTINCT FROM (credit.wallet_id, credit.amount_micro)
    """,
}
