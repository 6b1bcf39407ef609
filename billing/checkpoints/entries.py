"""What the ledger and the calls add to the books, by time of posting and under which heading.

cash, credit, owed      the balances
cash:NAME, credit:NAME  their movements, signed as the wallet sees them. A top-up is cash:topups:METHOD
repayments              money paid in for advances
cost, overdraw          of calls, as corrected. They count for the wallet that paid more of the call
rebates_earned          less those cancelled. They count for the inviter's wallet
"""

from billing.checkpoints.models import SITE
from billing.models import AmendmentKind
from ledger.models import VIA_CODE

MANUAL = "manual"  # the method of a top-up that no payment provider made
QUARTER_HOUR = "date_bin('15 minutes', at, 'epoch')"  # every time zone's day starts on one

# By kind and not by system account, since the first release booked codes as cash received.
_HEADING = f"""
    CASE WHEN credit IS NOT NULL THEN 'credit:' || CASE kind
        WHEN 'grant' THEN 'granted' WHEN 'lapse' THEN 'lapsed' ELSE kind || 's' END
    WHEN kind = 'repayment' THEN 'repayments'
    WHEN kind = 'opening' THEN 'cash:opening_balances'
    WHEN kind <> 'topup' THEN 'cash:' || kind || 's'
    WHEN owed IS NOT NULL THEN 'cash:advances'
    WHEN via = '{VIA_CODE}' THEN 'cash:codes'
    ELSE 'cash:topups:' || coalesce(nullif(via, ''), '{MANUAL}') END
"""
_PAID = "{0}.paid_team_micro + {0}.paid_personal_micro"
_TEAM_IF_IT_PAID_MORE = "CASE WHEN call.paid_team_micro >= call.paid_personal_micro THEN call.team_id END"
_AMENDMENT_KINDS = ", ".join(f"'{kind}'" for kind in AmendmentKind.values)  # they lead the index on time

# A call adds its charge. An amendment adds its own and takes off the one before.
_CHARGES = f"""
    SELECT settled_at AS at, account_id, {_TEAM_IF_IT_PAID_MORE} AS team_id,
        cost_micro AS cost, due_micro - ({_PAID.format("call")}) AS overdraw, rebate_micro AS rebate
    FROM billing_call call
    UNION ALL
    SELECT amendment.created_at, call.account_id, {_TEAM_IF_IT_PAID_MORE}, amendment.cost_micro - before.cost_micro,
        amendment.due_micro - before.due_micro + CASE kind WHEN 'correction' THEN returned_micro ELSE 0 END,
        coalesce(amendment.rebate_micro, 0) - coalesce(before.rebate_micro, 0)
    FROM billing_amendment amendment,
    LATERAL (SELECT * FROM billing_call WHERE id = amendment.call_id OFFSET 0) call, LATERAL (
        SELECT call.cost_micro, call.due_micro, call.rebate_micro WHERE amendment.number = 1
        UNION ALL SELECT cost_micro, due_micro, rebate_micro FROM billing_amendment
        WHERE call_id = call.id AND number = amendment.number - 1
    ) before WHERE kind IN ({_AMENDMENT_KINDS})
"""


def of_wallets(within: str, start: str = "NULL") -> str:
    """Rows (wallet_id, start, heading, micro) for all whose time `at` is `within`, grouped by `start` of that time."""
    charges = f"""
        SELECT entry.wallet_id, start, heading, micro FROM ({_charges(within, start, "account_id, team_id")}) summed
        JOIN wallets_account account ON account.id = account_id
        LEFT JOIN wallets_team team ON team.id = summed.team_id
        LEFT JOIN wallets_account inviter ON inviter.id = account.inviter_id,
        LATERAL (VALUES (coalesce(team.wallet_id, account.wallet_id), 'cost', cost),
            (coalesce(team.wallet_id, account.wallet_id), 'overdraw', overdraw),
            (inviter.wallet_id, 'rebates_earned', rebate)) entry (wallet_id, heading, micro)
    """
    return _summed(_transfers(within, start, "wallet_id"), charges)


def of_the_site(within: str, start: str = "NULL") -> str:
    """The same for all wallets together."""
    site = f"{SITE}::bigint"
    charges = f"""
        SELECT {site}, start, heading, micro FROM ({_charges(within, start, site)}) summed,
        LATERAL (VALUES ('cost', cost), ('overdraw', overdraw), ('rebates_earned', rebate)) entry (heading, micro)
    """
    return _summed(_transfers(within, start, site), charges)


def _transfers(within: str, start: str, wallet: str) -> str:
    return f"""
        SELECT wallet_id, start, heading, micro FROM (
            SELECT {wallet} AS wallet_id, {start}::timestamptz AS start, kind, via,
                sum(amount_micro) AS cash, sum(credit_micro) AS credit, sum(owed_micro) AS owed
            FROM (SELECT created_at AS at, * FROM ledger_transfer) transfer WHERE {within}
            GROUP BY 1, 2, 3, 4, credit_micro IS NULL, owed_micro IS NULL
        ) summed, LATERAL (
            VALUES ('cash', cash), ('credit', credit), ('owed', owed),
                ({_HEADING}, CASE kind WHEN 'repayment' THEN -owed ELSE coalesce(credit, cash) END)
        ) entry (heading, micro)
    """


def _charges(within: str, start: str, owner: str) -> str:
    return f"""
        SELECT {start}::timestamptz AS start, {owner},
            sum(cost) AS cost, sum(overdraw) AS overdraw, sum(rebate) AS rebate
        FROM ({_CHARGES}) charge WHERE {within} GROUP BY 1, {owner}
    """


def _summed(transfers: str, charges: str) -> str:
    return f"""
        SELECT wallet_id, start, heading, sum(micro) AS micro FROM ({transfers} UNION ALL {charges}) entry
        WHERE micro <> 0 GROUP BY 1, 2, 3
    """
