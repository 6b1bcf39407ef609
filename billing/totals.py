"""Keeping the daily totals. A queue row is deleted in the transaction that counts it, so each counts exactly once.

A call adds its charge. An amendment adds its own and takes off the one before. A plan's sale adds its price.
"""

from datetime import date

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from billing import rows
from billing.models import NO_MODEL, Call, DailyTotal, Pending, SiteTotal, TeamTotal
from common import db
from common.days import end_of, start_of
from ledger.models import Kind, Transfer

QUEUE_ROWS_A_TRANSACTION = 4000
MAX_TRANSACTIONS_A_ROUND = 1000

_TABLES = (DailyTotal, TeamTotal, SiteTotal)
DAILY_GROUP = "date, model_id, channel, account, team, key_id"
TEAM_GROUP = "date, model_id, channel, team, has_key"
SITE_GROUP = "date, model_id, channel"
HAS_KEY = "key_id <> 0 AS has_key"

# What each charge adds to each measure.
_OF_A_CHARGE = {
    "calls": "1",
    "cost_micro": "cost_micro",
    "due_micro": "due_micro",
    "charged_micro": "paid_team_micro + paid_personal_micro + refunded_micro",
    "refunded_micro": "refunded_micro",
    "rebate_micro": "coalesce(rebate_micro, 0)",
    "team_spent_micro": "paid_team_micro",
    "credit_spent_micro": "coalesce(paid_credit_micro, 0)",
    "plan_sales_micro": "0",
}
NUMBERS = tuple(_OF_A_CHARGE)
MEASURES = ", ".join([*NUMBERS, "counters"])
_CHARGE = "channel, cost_micro, due_micro, paid_team_micro, paid_personal_micro, paid_credit_micro, rebate_micro, lines"


def counters_summed(entries: str) -> str:
    """One JSON object from the rows (code, quantity) that `entries` gives."""
    return f"""(
        SELECT coalesce(jsonb_object_agg(code, trim_scale(quantity)), jsonb_build_object()) FROM (
            SELECT code, sum(quantity) AS quantity FROM ({entries}) entry (code, quantity) GROUP BY 1
        ) summed WHERE quantity <> 0
    )"""


def sum_of_counters(array: str) -> str:
    """The sum of an array of `counters`."""
    return counters_summed(f"SELECT key, value::numeric FROM unnest({array}) one, jsonb_each(one)")


SUMS = ", ".join(
    [*(f"sum({name}) AS {name}" for name in _OF_A_CHARGE), f"{sum_of_counters('array_agg(counters)')} AS counters"]
)


def changes(calls: str, amendments: str, sales: str) -> str:
    """What these three queries' rows add to the daily totals, a row for each group."""
    sums = ", ".join(f"sum(sign * ({added})) AS {name}" for name, added in _OF_A_CHARGE.items())
    counters = counters_summed(
        """SELECT split_part(line, ' ', 1), each_sign * split_part(line, ' ', 2)::numeric
        FROM unnest(array_agg(sign), array_agg(lines)) one (each_sign, each_lines),
            string_to_table(each_lines, ',') line"""
    )
    sold = ", ".join("-sum(amount_micro)" if name == "plan_sales_micro" else "0" for name in _OF_A_CHARGE)
    return f"""
        SELECT (occurred_at AT TIME ZONE %(zone)s)::date AS date, model_id, channel, account_id AS account,
            coalesce(team_id, '') AS team, coalesce(key_id, 0) AS key_id, {sums}, {counters} AS counters
        FROM (
            SELECT occurred_at, model_id, account_id, team_id, key_id, 1 AS sign, {_CHARGE}, 0 AS refunded_micro
            FROM ({calls}) call
            UNION ALL
            SELECT occurred_at, model_id, account_id, team_id, key_id, charge.* FROM ({amendments}) amendment,
            LATERAL (SELECT * FROM billing_call WHERE id = amendment.call_id OFFSET 0) call, LATERAL (
                SELECT CASE number WHEN amendment.number THEN 1 ELSE -1 END, {_CHARGE}, refunded_micro
                FROM billing_amendment WHERE call_id = call.id AND number IN (amendment.number - 1, amendment.number)
                UNION ALL SELECT -1, {_CHARGE}, 0 FROM billing_call WHERE id = call.id AND amendment.number = 1
            ) charge
        ) charge GROUP BY 1, 2, 3, 4, 5, 6
        UNION ALL
        SELECT (sale.created_at AT TIME ZONE %(zone)s)::date, {NO_MODEL}, '', account.id, '', 0,
            {sold}, jsonb_build_object()
        FROM ({sales}) sale JOIN wallets_account account USING (wallet_id) GROUP BY 1, 4
    """


def _queued(kind: str, queue: str) -> str:
    return f"SELECT jsonb_array_elements(ids)::bigint AS id FROM {queue} WHERE kind = '{kind}'"


def counted(within: str = "true") -> str:
    """The totals as they should be: of all that is not still queued, and whose time `{}` is `within`."""

    def unqueued(kind: str, table: str) -> str:
        return f"NOT EXISTS (SELECT FROM ({_queued(kind, 'billing_pending')}) queued WHERE queued.id = {table}.id)"

    return changes(
        f"""SELECT * FROM billing_call
        WHERE {within.format("occurred_at")} AND {unqueued(Pending.CALLS, "billing_call")}""",
        f"""SELECT call_id, number FROM billing_amendment JOIN billing_call ON billing_call.id = call_id
        WHERE {within.format("occurred_at")} AND {unqueued(Pending.AMENDMENTS, "billing_amendment")}""",
        f"""SELECT * FROM ledger_transfer WHERE kind = '{Kind.PURCHASE.value}' AND {within.format("created_at")}
        AND {unqueued(Pending.SALES, "ledger_transfer")}""",
    )


# Most of the drain's work is done for each total that it writes, so this avoids the grouping of `sum_of_counters`.
_COUNTERS_ADDED = """jsonb_strip_nulls(old.counters || (
    SELECT coalesce(jsonb_object_agg(key, nullif(trim_scale(quantity), 0)), jsonb_build_object())
    FROM jsonb_each(excluded.counters),
    LATERAL (SELECT value::numeric + coalesce((old.counters -> key)::numeric, 0)) added (quantity)
))"""


def _add_to_totals(changed: str, first_step: str = "") -> str:
    added = ", ".join(f"{name} = old.{name} + excluded.{name}" for name in NUMBERS)

    def add(table: str, group: str, source: str) -> str:
        return f"""
            INSERT INTO {table} AS old ({group}, {MEASURES}) {source}
            ON CONFLICT ({group}) DO UPDATE SET {added}, counters = {_COUNTERS_ADDED}
        """

    return f"""
        WITH {first_step} changes AS ({changed}),
        by_team AS (SELECT {TEAM_GROUP}, {SUMS} FROM (SELECT *, {HAS_KEY} FROM changes) change GROUP BY {TEAM_GROUP}),
        daily AS ({add("billing_dailytotal", DAILY_GROUP, "TABLE changes")}),
        team AS ({add("billing_teamtotal", TEAM_GROUP, "TABLE by_team")})
        {add("billing_sitetotal", SITE_GROUP, f"SELECT {SITE_GROUP}, {SUMS} FROM by_team GROUP BY {SITE_GROUP}")}
    """


def _taken(kind: str, table: str, queue: str) -> str:
    # OFFSET keeps this a lookup by id for each queued row, however wrongly the queue's size is estimated.
    return f"""
        SELECT found.* FROM ({_queued(kind, queue)}) queued,
        LATERAL (SELECT * FROM {table} WHERE id = queued.id OFFSET 0) found
    """


def uncounted(of_call: str) -> str:
    """What the calls that meet a condition have yet to add to the daily totals, with their amendments."""
    return changes(
        f"{_taken(Pending.CALLS, 'billing_call', 'billing_pending')} WHERE {of_call}",
        f"""{_taken(Pending.AMENDMENTS, "billing_amendment", "billing_pending")}
        WHERE (SELECT {of_call} FROM billing_call WHERE id = found.call_id)""",
        "SELECT * FROM ledger_transfer WHERE false",
    )


def queued(queue: str = "billing_pending") -> str:
    """What the rows of the queue have yet to add to the daily totals."""
    return changes(
        _taken(Pending.CALLS, "billing_call", queue),
        _taken(Pending.AMENDMENTS, "billing_amendment", queue),
        _taken(Pending.SALES, "ledger_transfer", queue),
    )


_DRAIN = _add_to_totals(
    queued("taken"), "taken AS (DELETE FROM billing_pending WHERE id = ANY(%(ids)s::bigint[]) RETURNING ids, kind),"
)
_REBUILD = _add_to_totals(counted("{0} >= %(start)s AND {0} < %(end)s"))


def count_sale(transfer: Transfer) -> None:
    """Call it in the transaction that posts a plan's purchase, or its undoing."""
    db.write_together([rows.queue_for_totals(Pending.SALES, [transfer.pk])])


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
        for table in _TABLES:
            table.objects.filter(date=day).delete()
        bounds = {"start": start_of(day), "end": end_of(day)}
        cursor.execute(_REBUILD, bounds | {"zone": settings.TIME_ZONE})


def days_in_use() -> list[date]:
    """The days that have a call, a sale or a total, rightly or not."""
    days = {day for table in _TABLES for day in table.objects.dates("date", "day")}
    days.update(moment.date() for moment in Transfer.objects.filter(kind=Kind.PURCHASE).datetimes("created_at", "day"))
    times = Call.objects.order_by("occurred_at").values_list("occurred_at", flat=True)
    moment = times.first()
    while moment:
        days.add(day := timezone.localdate(moment))
        moment = times.filter(occurred_at__gte=end_of(day)).first()
    return sorted(days)
