"""Totals at any instant: the last checkpoint before it, and what was posted since.

So an answer is right however far behind the worker is, and one for a day that has been counted reads no transfer.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Max

from billing.checkpoints import entries
from billing.checkpoints.models import SITE, Checkpoint, Span

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
BETWEEN = "at >= %(start)s AND at < %(end)s"

_BALANCES = """
    SELECT wallet.id, account.id, team.id, coalesce(account.name, team.name), cash, credit, owed
    FROM ledger_wallet wallet LEFT JOIN LATERAL (
        SELECT sums FROM checkpoints_checkpoint WHERE wallet_id = wallet.id AND start < %(start)s
        ORDER BY start DESC LIMIT 1
    ) checkpoint ON true CROSS JOIN LATERAL (
        SELECT coalesce((sums ->> 'cash')::bigint, 0) + coalesce(sum(amount_micro), 0)::bigint AS cash,
            coalesce((sums ->> 'credit')::bigint, 0) + coalesce(sum(credit_micro), 0)::bigint AS credit,
            coalesce((sums ->> 'owed')::bigint, 0) + coalesce(sum(owed_micro), 0)::bigint AS owed
        FROM ledger_transfer WHERE wallet_id = wallet.id AND created_at >= %(start)s AND created_at < %(end)s
    ) balances
    LEFT JOIN wallets_account account ON account.wallet_id = wallet.id
    LEFT JOIN wallets_team team ON team.wallet_id = wallet.id
    WHERE wallet.id > %(after)s AND (cash, credit, owed) <> (0, 0, 0) ORDER BY wallet.id LIMIT %(limit)s
"""


class Balance(NamedTuple):
    wallet_id: int
    account_id: str | None
    team_id: str | None
    name: str
    cash_micro: int
    credit_micro: int
    owed_micro: int


@contextmanager
def one_snapshot() -> Iterator[None]:
    """Read inside it. The last checkpoints move on, and a reader must not see some before and some after."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def counted_until() -> datetime:
    """All that was posted before this instant is in the checkpoints."""
    return Span.objects.aggregate(end=Max("end", default=BEGINNING))["end"]


def totals_at(moment: datetime, wallet_id: int = SITE) -> Counter[str]:
    """By heading, all that was posted before `moment`."""
    with one_snapshot():
        start = _last_counted(moment, wallet_id)
        totals = sums_before(start, wallet_id)
        if start < moment:
            source = entries.of_the_site if wallet_id == SITE else entries.of_wallets
            sql = f"SELECT heading, micro FROM ({source(BETWEEN)}) entry WHERE wallet_id = %(wallet)s"
            totals.update({name: int(micro) for name, micro in query(sql, start=start, end=moment, wallet=wallet_id)})
    return totals


def balances_at(moment: datetime, *, after: int = 0, limit: int | None = None) -> list[Balance]:
    """Of the wallets that then held or owed anything, in the order of their ids."""
    with one_snapshot():
        rows = query(_BALANCES, start=_last_span_end(moment), end=moment, after=after, limit=limit)
    return [Balance(*row) for row in rows]


def sums_before(moment: datetime, wallet_id: int) -> Counter[str]:
    checkpoint = Checkpoint.objects.filter(wallet_id=wallet_id, start__lt=moment).order_by("start").last()
    return Counter(checkpoint.sums if checkpoint else {})


def query(sql: str, **params: Any) -> list[tuple[Any, ...]]:
    """Not prepared, since the best plan depends on how long the period is."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall() if cursor.description else []


def _last_counted(moment: datetime, wallet_id: int) -> datetime:
    if wallet_id != SITE:
        return _last_span_end(moment)
    if moment >= (end := counted_until()):
        return end
    utc = moment.astimezone(UTC)
    return utc.replace(minute=utc.minute // 15 * 15, second=0, microsecond=0)


def _last_span_end(moment: datetime) -> datetime:
    return Span.objects.filter(end__lte=moment).aggregate(end=Max("end", default=BEGINNING))["end"]
