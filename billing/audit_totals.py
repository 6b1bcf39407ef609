"""The audit's checks of the totals.

A refund or a late call changes an old day, whose calls the nightly audit must not read again. So it compares a
checksum of each day: the sum of its figures, each multiplied by a hash of what it is a figure of. Unlike a digest,
that can be kept up by adding what each new call adds.
"""

from billing import totals
from common.auditing import NEW_AMENDMENTS, NEW_CALLS, NEW_TRANSFERS, Check, Tally, differences, stamps, sums
from ledger.models import Kind

_FIGURES = " + ".join(f"{name}::numeric * hashtext('{name}')" for name in totals.NUMBERS)
_COUNTERS = "(SELECT coalesce(sum(value::numeric * hashtext(key)), 0) FROM jsonb_each(counters))"
_GROUPS = {"daily": totals.DAILY_GROUP, "team": totals.TEAM_GROUP, "site": totals.SITE_GROUP}
_DAILY_TOTALS = f"(SELECT *, {totals.HAS_KEY} FROM billing_dailytotal) daily"


def _checksums(rows: str, *levels: str) -> str:
    """For each day of these rows of totals, its checksum as each of these levels groups it."""
    columns = (f"sum(figures * hashtextextended(ROW({_GROUPS[level]})::text, 0)) AS {level}" for level in levels)
    weighed = f"SELECT *, {_FIGURES} + {_COUNTERS} AS figures FROM ({rows}) total OFFSET 0"
    return f"SELECT date, {', '.join(columns)} FROM ({weighed}) weighed GROUP BY 1"


def _days_that_differ(added: str, *taken_off: str) -> str:
    others = "".join(f" UNION ALL SELECT date, -checksum FROM ({each}) other (date, checksum)" for each in taken_off)
    return f"SELECT date FROM ({added}{others}) day (date, checksum) GROUP BY 1 HAVING sum(checksum) <> 0"


_NEW_SALES = f"SELECT * FROM {NEW_TRANSFERS} sale WHERE kind = '{Kind.PURCHASE.value}'"
_OF_THE_CALLS = sums(
    "checksums of the calls",
    "date date",
    "checksum numeric",
    _checksums(totals.changes(NEW_CALLS, NEW_AMENDMENTS, _NEW_SALES), "daily"),
)
# A day's checksums are worked out again only if one of its rows has been written.
_OF_THE_DAILY_TOTALS = Tally(
    "checksums of the daily totals",
    f"date date, stamp text, {', '.join(f'{level} numeric' for level in _GROUPS)}",
    f"""
    SELECT day.date, stamp, {", ".join(f"coalesce(day.{level}, fresh.{level})" for level in _GROUPS)} FROM (
        SELECT date, stamp, {", ".join(f"max({level}) AS {level}" for level in _GROUPS)} FROM (
            SELECT *, false AS stands FROM parts
            UNION ALL SELECT *, {"NULL, " * len(_GROUPS)} true FROM ({stamps("billing_dailytotal", "date")}) stamped
        ) known GROUP BY 1, 2 HAVING bool_or(stands)
    ) day LEFT JOIN LATERAL (
        {_checksums(f"SELECT * FROM {_DAILY_TOTALS} WHERE date = day.date AND day.daily IS NULL", *_GROUPS)}
    ) fresh ON true
    """,
)


def _sums_the_daily_totals(level: str) -> Check:
    group = _GROUPS[level]
    stored = f"SELECT {group}, {totals.MEASURES} FROM billing_{level}total"
    return Check(
        differences(
            f"{group}, {totals.MEASURES}",
            f"SELECT {group}, {totals.SUMS} FROM {_DAILY_TOTALS} GROUP BY {group}",
            stored,
        ),
        screen=_days_that_differ(
            f"SELECT date, {level} FROM ({_OF_THE_DAILY_TOTALS.now}) days", _checksums(stored, level)
        ),
    )


CHECKS = {
    "The daily totals are the sums of the calls, less those still queued": Check(
        differences(
            f"{totals.DAILY_GROUP}, {totals.MEASURES}",
            totals.counted(),
            f"SELECT {totals.DAILY_GROUP}, {totals.MEASURES} FROM billing_dailytotal",
        ),
        _OF_THE_CALLS,
        screen=_days_that_differ(
            _OF_THE_CALLS.now,
            _checksums(totals.queued(), "daily"),
            f"SELECT date, daily FROM ({_OF_THE_DAILY_TOTALS.now}) days",
        ),
        memo=_OF_THE_DAILY_TOTALS,
    ),
    "The teams' totals are the sums of the daily totals": _sums_the_daily_totals("team"),
    "The site's totals are the sums of the daily totals": _sums_the_daily_totals("site"),
}
