"""A check of the audit is a query for the rows that break its rule.

The nightly audit must not read the large tables from their first row. So a check reads them through NEW_CALLS and the
like, and sums them in a Tally. In a full audit every row is new, and no tally has anything noted.
"""

from dataclasses import dataclass

# Their rows never change, and their ids rise.
LARGE_TABLES = ("billing_call", "billing_amendment", "ledger_transfer", "ledger_event")
NEW_CALLS, NEW_AMENDMENTS, NEW_TRANSFERS, NEW_EVENTS = (
    f"(SELECT * FROM {table} WHERE id > %(after_{table})s AND id <= %(last_{table})s)" for table in LARGE_TABLES
)
NOTES = "billing_auditnote"


@dataclass(frozen=True)
class Tally:
    """Figures that one nightly audit notes for the next.

    `fold` is a query that sums up the table `parts`: what was noted, and the rows that `added` makes of the new rows.
    All of them have `columns`, each with its type. Folding in several goes must give what folding at once does.
    """

    name: str
    columns: str
    fold: str
    added: str = ""

    @property
    def noted(self) -> str:
        return f"""
            SELECT note.* FROM {NOTES}, jsonb_to_record(figures) note ({self.columns})
            WHERE %(resumes)s AND {NOTES}.name = '{self.name}'
        """

    @property
    def now(self) -> str:
        names = ", ".join(_names(self.columns))
        parts = " UNION ALL ".join(filter(None, [self.noted, self.added]))
        return f"SELECT * FROM (WITH parts ({names}) AS ({parts}) {self.fold}) folded ({names})"


@dataclass(frozen=True)
class Check:
    """A check that reads a large table. Any other is a plain string."""

    sql: str
    tally: Tally | None = None  # that it reads, brought up to date as the new rows are gone through
    is_of_each_row: bool = False  # it judges each new row once, by what came before it
    screen: str = ""  # for the nightly audit to run instead: it finds something whenever `sql` would
    memo: Tally | None = None  # that `screen` reads, noted each time that it finds nothing


def sums(name: str, keys: str, amounts: str, added: str) -> Tally:
    """Amounts by key. A key whose amounts all come to zero has no row."""
    groups, totals = ", ".join(_names(keys)), [f"sum({amount})" for amount in _names(amounts)]
    is_left = " OR ".join(f"{total} <> 0" for total in totals)
    fold = f"SELECT {groups}, {', '.join(totals)} FROM parts GROUP BY {groups} HAVING {is_left}"
    return Tally(name, f"{keys}, {amounts}", fold, added)


def nothing_left(tally: Tally) -> Check:
    """For a tally whose parts should cancel out."""
    return Check(tally.now, tally)


def differences(columns: str, left: str, right: str) -> str:
    """The rows of two queries that have no exact twin in the other."""
    return f"""
        SELECT {columns} FROM (
            SELECT *, 1 FROM ({left}) one UNION ALL SELECT *, -1 FROM ({right}) other
        ) both_sides ({columns}, side) GROUP BY {columns} HAVING sum(side) <> 0
    """


def stamps(rows: str, key: str) -> str:
    """For each key, a text that changes whenever one of its rows is added, changed or deleted.

    `xmin` is the transaction that last wrote a row. Reading it costs a small part of what checking the row does.
    """
    return f"SELECT {key}, count(*) || ' ' || sum(xmin::text::bigint) AS stamp FROM {rows} GROUP BY 1"


def _names(columns: str) -> list[str]:
    return [column.split()[0] for column in columns.split(",")]
