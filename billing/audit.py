"""Proves the books against each other. Each check is a query for the rows that break its rule."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import module_has_submodule

from billing import totals
from ledger.models import SYSTEM_ACCOUNTS
from ledger.money import format_yuan

AUDIT_FAILED = "audit.failed"
EXAMPLES_A_CHECK = 5


class Finding(NamedTuple):
    rule: str
    faults: int
    examples: list[str]


def _differences(columns: str, left: str, right: str) -> str:
    """The rows of two queries that have no exact twin in the other."""
    return f"""
        SELECT {columns} FROM (
            SELECT *, 1 FROM ({left}) one UNION ALL SELECT *, -1 FROM ({right}) other
        ) both_sides ({columns}, side) GROUP BY {columns} HAVING sum(side) <> 0
    """


_PAYMENTS = """
    SELECT call.id, paid.wallet_id, paid.micro, paid.balance_micro
    FROM billing_call call
    LEFT JOIN wallets_account account ON account.id = account_id
    LEFT JOIN wallets_team team ON team.id = call.team_id,
    LATERAL (VALUES (account.wallet_id, paid_personal_micro, balance_micro),
                    (team.wallet_id, paid_team_micro, team_balance_micro)) paid (wallet_id, micro, balance_micro)
    WHERE paid.micro > 0
"""
_STANDING = "SELECT * FROM billing_call WHERE NOT EXISTS (SELECT FROM billing_refund WHERE call_id = id)"
_SPENDING = f"""
    SELECT spent.*, (least(occurred_at, settled_at) AT TIME ZONE %(zone)s)::date AS spent_on FROM ({_STANDING}) call
    JOIN wallets_account account ON account.id = account_id LEFT JOIN wallets_team team ON team.id = call.team_id,
    LATERAL (VALUES ('key ' || key_id, paid_team_micro + paid_personal_micro),
                    ('member ' || account.wallet_id || ' ' || team.wallet_id, paid_team_micro)) spent (name, micro)
    WHERE spent.name IS NOT NULL AND spent.micro > 0
"""
_KIND_ACCOUNTS = ", ".join(f"('{kind}', '{account}')" for kind, account in SYSTEM_ACCOUNTS.items())

CHECKS = {
    "Each wallet's balance is the sum of its transfers": """
        SELECT coalesce(id, wallet_id) AS wallet, balance_micro, coalesce(transfers_micro, 0) AS transfers_micro
        FROM ledger_wallet FULL JOIN (
            SELECT wallet_id, sum(amount_micro) AS transfers_micro FROM ledger_transfer GROUP BY 1
        ) summed ON wallet_id = id
        WHERE balance_micro IS DISTINCT FROM coalesce(transfers_micro, 0) OR balance_micro < 0
    """,
    "Each transfer follows from the one before, and has the right system account": f"""
        SELECT id AS transfer, wallet_id, kind, system_account, balance_micro, running_micro FROM (
            SELECT *, sum(amount_micro) OVER (PARTITION BY wallet_id ORDER BY id) AS running_micro FROM ledger_transfer
        ) chain WHERE balance_micro <> running_micro OR (kind, system_account) NOT IN ({_KIND_ACCOUNTS})
    """,
    "Each call's payments are its charge transfers": _differences(
        "call_id, wallet_id, amount_micro, balance_micro",
        _PAYMENTS,
        "SELECT call_id, wallet_id, -amount_micro, balance_micro FROM ledger_transfer WHERE kind = 'charge'",
    ),
    "Each call's lines come to its cost and to what was due": """
        SELECT request_id, cost_micro, due_micro FROM billing_call, LATERAL (
            SELECT coalesce(sum(micro), 0) AS cost, coalesce(sum(micro * factor), 0) * multiplier * discount AS due
            FROM (
                SELECT part[2]::numeric * part[3]::numeric
                    * CASE WHEN part[1] IN ('search', 'call') THEN 1000000 ELSE 1 END, part[4]::numeric
                FROM string_to_table(lines, ',') line, string_to_array(line, ' ') part
            ) line (micro, factor)
        ) exact WHERE cost_micro <> round(cost) OR due_micro <> greatest(round(due), sign(due))
    """,
    "Each shortfall is logged as one overdraw": _differences(
        "request_id, account, due_micro, amount_micro",
        """SELECT request_id, account_id, due_micro, due_micro - paid_team_micro - paid_personal_micro
        FROM billing_call WHERE due_micro > paid_team_micro + paid_personal_micro""",
        "SELECT request_id, account, due_micro, amount_micro FROM ledger_event WHERE type = 'billing.overdraw'",
    ),
    "Each refund returned what its call was charged, to the wallets that paid": _differences(
        "call_id, wallet_id, amount_micro",
        f"SELECT id, wallet_id, micro FROM ({_PAYMENTS}) paid JOIN billing_refund ON call_id = id",
        "SELECT call_id, wallet_id, amount_micro FROM ledger_transfer WHERE kind = 'refund'",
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
    "Each spending cap's counters are the sums of its calls": _differences(
        "meter, day_micro, month_micro, lifetime_micro",
        f"""SELECT name, coalesce(sum(micro) FILTER (WHERE spent_on >= day), 0),
            coalesce(sum(micro) FILTER (WHERE spent_on >= date_trunc('month', day)::date), 0), sum(micro)
        FROM ({_SPENDING}) spending LEFT JOIN wallets_meter USING (name) GROUP BY 1""",
        """SELECT name, day_micro, month_micro, lifetime_micro FROM wallets_meter
        WHERE (day_micro, month_micro, lifetime_micro) <> (0, 0, 0)""",
    ),
    "The daily totals are the sums of the calls, less those still queued": _differences(
        f"{totals.DAILY_GROUP}, {totals.MEASURES}",
        totals.grouped(totals.COUNTED),
        f"SELECT {totals.DAILY_GROUP}, {totals.MEASURES} FROM billing_dailytotal",
    ),
    "The site's totals are the sums of the daily totals": _differences(
        f"{totals.SITE_GROUP}, {totals.MEASURES}",
        f"SELECT {totals.SITE_GROUP}, {totals.SUMS} FROM billing_dailytotal GROUP BY {totals.SITE_GROUP}",
        f"SELECT {totals.SITE_GROUP}, {totals.MEASURES} FROM billing_sitetotal",
    ),
}


def all_checks() -> dict[str, str]:
    """These, and the CHECKS of every other app that has an `audit` module."""
    checks = dict(CHECKS)
    for app in apps.get_app_configs():
        if module_has_submodule(app.module, "audit"):
            checks |= import_module(f"{app.name}.audit").CHECKS
    return checks


def audit(checks: Mapping[str, str] | None = None) -> Iterator[Finding]:
    """A finding for each check, all from one snapshot. It takes no lock, so traffic may run."""
    with transaction.atomic(durable=True), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL work_mem = '64MB'")
        for rule, sql in (checks or all_checks()).items():
            cursor.execute(
                f"SELECT count(*) OVER (), * FROM ({sql}) faults LIMIT {EXAMPLES_A_CHECK}", {"zone": settings.TIME_ZONE}
            )
            names, rows = [column.name for column in cursor.description[1:]], cursor.fetchall()
            yield Finding(rule, rows[0][0] if rows else 0, [_describe(names, row[1:]) for row in rows])


def _describe(names: list[str], values: tuple[Any, ...]) -> str:
    return " ".join(
        f"{name.removesuffix('_micro')}={format_yuan(value) if name.endswith('_micro') else value}"
        for name, value in zip(names, values, strict=True)
        if value is not None
    )
