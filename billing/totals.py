"""Keeping the daily totals. A queue row is deleted in the transaction that counts it, so each counts exactly once."""

from datetime import date

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from billing.models import COUNTERS, Call, DailyTotal, Pending, SiteTotal
from common import db
from common.days import end_of, start_of

QUEUE_ROWS_A_TRANSACTION = 4000
MAX_TRANSACTIONS_A_ROUND = 1000

DAILY_GROUP = "date, model_id, channel, account, team, key_id"
SITE_GROUP = "date, model_id, channel"

# What a call adds when it is `settled` and when it is `refunded`. A source may count either or both.
_MEASURES = {
    "calls": "settled",
    "cost_micro": "settled * cost_micro",
    "due_micro": "settled * due_micro",
    "charged_micro": "settled * (paid_team_micro + paid_personal_micro)",
    "refunded_micro": "refunded * (paid_team_micro + paid_personal_micro)",
    "rebate_micro": "(settled - refunded) * coalesce(rebate_micro, 0)",
    "team_spent_micro": "(settled - refunded) * paid_team_micro",
} | {counter: f"nullif(settled, 0) * {counter}" for counter in COUNTERS}
MEASURES = ", ".join(_MEASURES)
SUMS = ", ".join(f"sum({name}) AS {name}" for name in _MEASURES)

_QUEUED = "SELECT jsonb_array_elements(call_ids)::bigint AS id, is_refund FROM {}"
# Every call and refund that the totals should already include.
COUNTED = f"""
    WITH queued AS ({_QUEUED.format("billing_pending")})
    SELECT call.*, (queued_call.id IS NULL)::int AS settled,
        (refund.call_id IS NOT NULL AND queued_refund.id IS NULL)::int AS refunded
    FROM billing_call call
    LEFT JOIN billing_refund refund ON refund.call_id = call.id
    LEFT JOIN queued queued_call ON queued_call.id = call.id AND NOT queued_call.is_refund
    LEFT JOIN queued queued_refund ON queued_refund.id = call.id AND queued_refund.is_refund
"""


def grouped(source: str) -> str:
    return f"""
        SELECT (occurred_at AT TIME ZONE %(zone)s)::date AS date, model_id, channel, account_id AS account,
            coalesce(team_id, '') AS team, coalesce(key_id, 0) AS key_id,
            {", ".join(f"sum({added}) AS {name}" for name, added in _MEASURES.items())}
        FROM ({source}) source WHERE settled + refunded > 0 GROUP BY 1, 2, 3, 4, 5, 6
    """


def _add_to_totals(source: str, first_step: str = "") -> str:
    added = ", ".join(
        f"{name} = coalesce(old.{name} + excluded.{name}, old.{name}, excluded.{name})" for name in _MEASURES
    )
    return f"""
        WITH {first_step} changes AS ({grouped(source)}), daily AS (
            INSERT INTO billing_dailytotal AS old ({DAILY_GROUP}, {MEASURES}) SELECT * FROM changes
            ON CONFLICT ({DAILY_GROUP}) DO UPDATE SET {added}
        )
        INSERT INTO billing_sitetotal AS old ({SITE_GROUP}, {MEASURES})
        SELECT {SITE_GROUP}, {SUMS} FROM changes GROUP BY {SITE_GROUP}
        ON CONFLICT ({SITE_GROUP}) DO UPDATE SET {added}
    """


_DRAIN = _add_to_totals(
    # OFFSET keeps this a lookup by id for each queued call, however wrongly the queue's size is estimated.
    f"""
    SELECT call.*, (NOT is_refund)::int AS settled, is_refund::int AS refunded
    FROM ({_QUEUED.format("taken")}) queued, LATERAL (SELECT * FROM billing_call WHERE id = queued.id OFFSET 0) call
    """,
    "taken AS (DELETE FROM billing_pending WHERE id = ANY(%(ids)s::bigint[]) RETURNING call_ids, is_refund),",
)
_REBUILD = _add_to_totals(f"{COUNTED} WHERE occurred_at >= %(start)s AND occurred_at < %(end)s")


def catch_up() -> None:
    for _ in range(MAX_TRANSACTIONS_A_ROUND):
        with transaction.atomic(), connection.cursor() as cursor:
            db.advisory_lock("daily totals")
            ids = list(Pending.objects.order_by("id").values_list("id", flat=True)[:QUEUE_ROWS_A_TRANSACTION])
            if ids:
                cursor.execute(_DRAIN, {"ids": db.array(ids), "zone": settings.TIME_ZONE})
        if len(ids) < QUEUE_ROWS_A_TRANSACTION:
            return


def rebuild(day: date) -> None:
    """Work one day's totals out again from its calls. Safe while traffic and the worker run."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = 0")
        db.advisory_lock("daily totals")
        DailyTotal.objects.filter(date=day).delete()
        SiteTotal.objects.filter(date=day).delete()
        bounds = {"start": start_of(day), "end": end_of(day)}
        cursor.execute(_REBUILD, bounds | {"zone": settings.TIME_ZONE})


def days_in_use() -> list[date]:
    """The days that have a call or a total, rightly or not."""
    days = {*SiteTotal.objects.dates("date", "day"), *DailyTotal.objects.dates("date", "day")}
    times = Call.objects.order_by("occurred_at").values_list("occurred_at", flat=True)
    moment = times.first()
    while moment:
        days.add(day := timezone.localdate(moment))
        moment = times.filter(occurred_at__gte=end_of(day)).first()
    return sorted(days)
