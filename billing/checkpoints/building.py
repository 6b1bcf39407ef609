"""Keeping the checkpoints. Settlement does nothing for them: a task counts what can no longer change."""

import time
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from billing.checkpoints import entries
from billing.checkpoints.models import SITE, Checkpoint, Span
from billing.checkpoints.reading import BEGINNING, BETWEEN, query, sums_before
from billing.models import Call
from common import db
from common.days import end_of, start_of
from ledger.models import Transfer

CLOCK_MARGIN = timedelta(seconds=2)  # the database's clock may be set back a little

# Whatever is posted takes its time from the database after its wallets are locked, and a lock gives the transaction
# an id. So a row that is yet to commit is no older than the oldest transaction that has one.
# The start of another role's transaction is hidden, and while there is such a one the answer is null.
_ALL_COMMITTED_BEFORE = """
    SELECT least(statement_timestamp(), min(xact_start)) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_xid IS NOT NULL HAVING count(*) = count(xact_start)
"""
_LAST_SUMS = """
    SELECT wallet.id, key, value::numeric FROM unnest(%(ids)s::bigint[]) wallet (id), LATERAL (
        SELECT sums FROM checkpoints_checkpoint WHERE wallet_id = wallet.id ORDER BY start DESC LIMIT 1
    ) checkpoint, jsonb_each(sums)
"""


class _CheckpointRow(db.Row):
    wallet_id: int
    start: datetime
    sums: dict[str, int]


_STORE = f"""
    {db.insert_sql(Checkpoint, _CheckpointRow)} ON CONFLICT (wallet_id, start) DO UPDATE SET sums = excluded.sums
"""


def catch_up(seconds: float = float("inf"), margin: timedelta = CLOCK_MARGIN) -> None:
    """Count a day at a time, until all is counted or `seconds` have passed."""
    deadline = time.monotonic() + seconds
    for (committed_before,) in query(_ALL_COMMITTED_BEFORE):
        while _count_on(committed_before - margin) and time.monotonic() < deadline:
            pass


@transaction.atomic
def forget_from(day: date) -> None:
    """Drop the checkpoints from this day on, to have them counted again."""
    _wait_for_other_builders()
    if first := Span.objects.filter(end__gt=start_of(max(day, BEGINNING.date()))).order_by("start").first():
        Checkpoint.objects.filter(start__gte=first.start).delete()
        Span.objects.filter(start__gte=first.start).delete()


@transaction.atomic
def _count_on(limit: datetime) -> bool:
    """Count up to the next midnight or to `limit`. Answers whether there is more."""
    _wait_for_other_builders()
    span = _open_span()
    if span is None or span.end >= limit:
        return False
    start, span.end = span.end, min(end_of(timezone.localdate(span.end)), limit)
    rows = [*_of_wallets(span, start), *_of_the_site(start, span.end)]
    db.write_together([db.Write(_STORE, rows)])
    span.save()
    return span.end < limit


def _wait_for_other_builders() -> None:
    query("SET LOCAL lock_timeout = 0")
    db.advisory_lock("checkpoints")


def _open_span() -> Span | None:
    """The span to go on with. There is none while nothing has ever been posted."""
    if last := Span.objects.order_by("start").last():
        is_whole = last.end == start_of(timezone.localdate(last.end))
        return Span(last.end, last.end) if is_whole else last
    firsts = Transfer.objects.aggregate(at=Min("created_at")), Call.objects.aggregate(at=Min("settled_at"))
    if not (times := [first["at"] for first in firsts if first["at"]]):
        return None
    # A day early, for the sake of an even older row that had not committed when these were read.
    midnight = start_of(timezone.localdate(min(times)) - timedelta(days=1))
    return Span(midnight, midnight)


def _of_wallets(span: Span, start: datetime) -> list[_CheckpointRow]:
    sums: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for wallet_id, _, heading, micro in query(entries.of_wallets(BETWEEN), start=start, end=span.end):
        sums[wallet_id][heading] += int(micro)
    for wallet_id, heading, micro in query(_LAST_SUMS, ids=db.array(sums.keys())):
        sums[wallet_id][heading] += int(micro)
    return [_CheckpointRow(wallet_id, span.start, dict(each)) for wallet_id, each in sums.items()]


def _of_the_site(start: datetime, end: datetime) -> list[_CheckpointRow]:
    running, by_quarter = sums_before(start, SITE), {}
    sql = f"{entries.of_the_site(BETWEEN, entries.QUARTER_HOUR)} ORDER BY start"
    for _, quarter, heading, micro in query(sql, start=start, end=end):
        running[heading] += int(micro)
        by_quarter[quarter] = dict(running)
    return [_CheckpointRow(SITE, quarter, sums) for quarter, sums in by_quarter.items()]
