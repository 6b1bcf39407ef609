"""Pairing an export's rows with our calls. PostgreSQL does it in temporary tables, so a file of any length fits.

No index finds a call by its upstream id, since every settle would pay for one. The period's calls are read once.
"""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import connection

from finance.reconciliation.models import SupplierBill
from finance.reconciliation.suppliers.charges import Charge

_THEIRS = """
    CREATE TEMPORARY TABLE theirs (
        part text, row bigint, problem text, day date, model text COLLATE "C", upstream_id text COLLATE "C",
        served_by text COLLATE "C", calls bigint, micro bigint, rounding_micro float
    ) ON COMMIT DROP
"""
_UNREAD = """
    INSERT INTO reconciliation_finding (bill_id, verdict, model, part, row, remark)
    SELECT %(bill)s, 'unread', '', part, row, problem FROM theirs WHERE day IS NULL
"""
# A supplier's bill is for the calls that stand at its channel. Our own gateway's log is of those that went through it.
_OURS = """
    CREATE TEMPORARY TABLE ours ON COMMIT DROP AS
    SELECT call.id AS call_id, request_id, coalesce(upstream_id, '') AS upstream_id,
        (occurred_at AT TIME ZONE %(zone)s)::date AS day, CASE WHEN %(by_model)s THEN model.name ELSE '' END AS model,
        coalesce(latest.channel, call.channel) AS channel, coalesce(latest.cost_micro, call.cost_micro) AS micro
    FROM billing_call call JOIN pricing_pricedmodel model ON model.id = model_id LEFT JOIN LATERAL (
        SELECT channel, cost_micro FROM billing_amendment WHERE call_id = call.id ORDER BY number DESC LIMIT 1
    ) latest ON true
    WHERE occurred_at >= %(start)s AND occurred_at < %(end)s
        AND CASE WHEN %(is_own)s THEN call.channel ELSE coalesce(latest.channel, call.channel) END = %(channel)s
"""
# A row for each upstream id, and one for each side's day and model for what has none.
_ITEMS = """
    CREATE TEMPORARY TABLE items ON COMMIT DROP AS SELECT * FROM (
        SELECT coalesce(they.day, we.day) AS day, coalesce(we.model, they.model) AS model, upstream_id,
            part, row, their_calls, theirs_micro, call_id, request_id, our_calls, ours_micro,
            coalesce(rounding_micro, 0) + coalesce(our_calls, 0) / 2.0 AS rounding_micro
        FROM (
            SELECT upstream_id, min(day) AS day, min(model) AS model, min(part) AS part, min(row) AS row,
                sum(calls) AS their_calls, sum(micro) AS theirs_micro, sum(rounding_micro) AS rounding_micro
            FROM theirs WHERE upstream_id <> '' GROUP BY 1
        ) they FULL JOIN (
            SELECT upstream_id, min(day) AS day, min(model) AS model, min(call_id) AS call_id,
                min(request_id) AS request_id, count(*) AS our_calls, sum(micro) AS ours_micro
            FROM ours WHERE upstream_id <> '' GROUP BY 1
        ) we USING (upstream_id)
        UNION ALL SELECT day, model, '', NULL, NULL, sum(calls), sum(micro), NULL, NULL, NULL, NULL, sum(rounding_micro)
        FROM theirs WHERE upstream_id = '' GROUP BY 1, 2
        UNION ALL SELECT day, model, '', NULL, NULL, NULL, NULL, NULL, NULL, count(*), sum(micro), count(*) / 2.0
        FROM ours WHERE upstream_id = '' GROUP BY 1, 2
    ) item WHERE day BETWEEN %(first)s AND %(last)s
"""
_IS_PAIRED = "theirs_micro IS NOT NULL AND ours_micro IS NOT NULL"
_SUMS = """
    sum(their_calls) AS their_calls, sum(theirs_micro) AS theirs_micro,
    sum(our_calls) AS our_calls, sum(ours_micro) AS ours_micro
"""
_FIGURES = "their_calls, theirs_micro, our_calls, ours_micro"
_DAY_TOTALS = f"""
    INSERT INTO reconciliation_daytotal (bill_id, day, model, {_FIGURES})
    SELECT %(bill)s, day, model, {_SUMS} FROM items GROUP BY day, model ORDER BY day, model
"""
# An id that one side lacks proves nothing beside calls with no id, nor when the two sides share no id at all.
# There, what is left unpaired is compared as one sum for the day and the model. The largest difference comes first.
_DIFFERENCES = f"""
    WITH pooled AS MATERIALIZED (
        SELECT DISTINCT day, model FROM items
        WHERE NOT ({_IS_PAIRED}) AND (upstream_id = '' OR their_calls = 0 OR %(matched)s = 0)
    ), marked AS NOT MATERIALIZED (
        SELECT items.*, pooled.day IS NOT NULL AND NOT ({_IS_PAIRED}) AS is_pooled
        FROM items LEFT JOIN pooled USING (day, model)
    ), compared AS (
        SELECT day, model, upstream_id, part, row, call_id, request_id, {_FIGURES}, rounding_micro
        FROM marked WHERE NOT is_pooled
        UNION ALL SELECT day, model, '', NULL, NULL, NULL, NULL, {_SUMS}, sum(rounding_micro)
        FROM marked WHERE is_pooled GROUP BY day, model
    )
    INSERT INTO reconciliation_finding
        (bill_id, verdict, day, model, upstream_id, part, row, call_id, request_id, {_FIGURES})
    SELECT %(bill)s,
        CASE WHEN ours_micro IS NULL THEN 'only_theirs' WHEN theirs_micro IS NULL THEN 'only_ours'
            WHEN difference > 0 THEN 'overcharged' ELSE 'undercharged' END,
        day, model, upstream_id, coalesce(part, ''), row, call_id, coalesce(request_id, ''), {_FIGURES}
    FROM compared, LATERAL (SELECT coalesce(theirs_micro, 0) - coalesce(ours_micro, 0) AS difference) worked_out
    WHERE abs(difference) > rounding_micro OR (upstream_id <> '' AND NOT ({_IS_PAIRED}))
    ORDER BY abs(difference) DESC, day, model, row, call_id
"""
# Should an id be logged twice, its last row counts.
_SERVED_BY = """
    INSERT INTO reconciliation_finding
        (bill_id, verdict, day, model, upstream_id, part, row, call_id, request_id, channel, theirs_micro, ours_micro)
    SELECT %(bill)s,
        CASE WHEN call_id IS NULL THEN 'only_theirs' WHEN row IS NULL THEN 'only_ours'
            WHEN served_by = ours.channel THEN 'restated' ELSE 'to_restate' END,
        coalesce(they.day, ours.day), coalesce(ours.model, they.model), upstream_id, coalesce(part, ''), row, call_id,
        coalesce(request_id, ''), coalesce(served_by, ''),
        CASE WHEN served_by = ours.channel THEN ours.micro END, ours.micro
    FROM (
        SELECT DISTINCT ON (upstream_id) * FROM theirs WHERE day IS NOT NULL ORDER BY upstream_id, row DESC
    ) they FULL JOIN ours USING (upstream_id)
    WHERE coalesce(they.day, ours.day) BETWEEN %(first)s AND %(last)s ORDER BY call_id, row
"""


def load(charges: Iterable[Charge]) -> None:
    """Call it, and the others here, in one transaction."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(_THEIRS)
        with cursor.copy("COPY theirs FROM STDIN") as copy:
            for charge in charges:
                copy.write_row(charge)
        cursor.execute("ANALYZE theirs")


def days_loaded() -> tuple[date | None, date | None]:
    return _run("SELECT min(day), max(day) FROM theirs")


def first_problem() -> tuple[str, int, str] | None:
    return _run("SELECT part, row, problem FROM theirs WHERE day IS NULL LIMIT 1")


def compare(bill: SupplierBill) -> None:
    """Store the findings, and set the bill's counts."""
    # The two sides can date a call near midnight differently, so an id is looked for a day further each way.
    start, end = (
        datetime.combine(day, time.min, ZoneInfo(bill.zone))
        for day in (bill.first - timedelta(days=1), bill.last + timedelta(days=2))
    )
    params = {name: getattr(bill, name) for name in ("channel", "zone", "is_own", "first", "last")}
    params |= {"bill": bill.pk, "start": start, "end": end}
    bill.rows, dated, params["by_model"] = _run(
        """SELECT count(*) FILTER (WHERE day BETWEEN %(first)s AND %(last)s), count(day),
        coalesce(bool_or(model <> ''), false) FROM theirs""",
        params,
    )
    bill.rows_outside = dated - bill.rows
    for step in _UNREAD, _OURS, "ANALYZE ours":
        _run(step, params)
    if bill.is_own:
        _run(_SERVED_BY, params)
        return
    for step in _ITEMS, "ANALYZE items", _DAY_TOTALS:
        _run(step, params)
    [bill.matched_by_id] = _run(f"SELECT coalesce(sum(our_calls), 0)::bigint FROM items WHERE {_IS_PAIRED}")
    _run(_DIFFERENCES, params | {"matched": bill.matched_by_id})


def _run(sql: str, params: dict[str, Any] | None = None) -> Any:
    """The first row of the answer, if there is one."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchone() if cursor.description else None
