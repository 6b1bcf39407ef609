"""Proves the books against each other. Each check is a query for the rows that break its rule."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import module_has_submodule

from billing.audit_checks import CHECKS
from common.auditing import LARGE_TABLES, Check
from common.limits import MAX_ROW_ID
from ledger.money import format_yuan

AUDIT_FAILED = "audit.failed"
EXAMPLES_A_CHECK = 5
MORE_MEMORY = "SET LOCAL work_mem = '64MB'"

Ids = dict[str, int]  # one for each of the large tables
BEFORE_ALL, AFTER_ALL = dict.fromkeys(LARGE_TABLES, 0), dict.fromkeys(LARGE_TABLES, MAX_ROW_ID)


class Finding(NamedTuple):
    rule: str
    faults: int
    examples: list[str]


def all_checks() -> dict[str, str | Check]:
    """These, and the CHECKS of every other app that has an `audit` module."""
    checks: dict[str, str | Check] = dict(CHECKS)
    for app in apps.get_app_configs():
        if module_has_submodule(app.module, "audit"):
            checks |= import_module(f"{app.name}.audit").CHECKS
    return checks


def audit(checks: Mapping[str, str | Check] | None = None) -> Iterator[Finding]:
    """A finding for each check, all from one snapshot. It takes no lock, so traffic may run."""
    with transaction.atomic(durable=True), connection.cursor() as cursor:
        cursor.execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {MORE_MEMORY}")
        for rule, check in (checks or all_checks()).items():
            sql = f"SELECT count(*) OVER (), * FROM ({as_check(check).sql}) faults LIMIT {EXAMPLES_A_CHECK}"
            cursor.execute(sql, parameters(BEFORE_ALL, resumes=False))
            names, rows = [column.name for column in cursor.description[1:]], cursor.fetchall()
            yield Finding(rule, rows[0][0] if rows else 0, [_describe(names, row[1:]) for row in rows])


def as_check(check: str | Check) -> Check:
    return Check(check) if isinstance(check, str) else check


def parameters(after: Ids, last: Ids = AFTER_ALL, *, resumes: bool) -> dict[str, Any]:
    """For a check's query: which rows are new, and whether its tally starts from what was noted."""
    bounds = {f"after_{table}": id for table, id in after.items()} | {f"last_{table}": id for table, id in last.items()}
    return {**bounds, "resumes": resumes, "zone": settings.TIME_ZONE}


def _describe(names: list[str], values: tuple[Any, ...]) -> str:
    return " ".join(
        f"{name.removesuffix('_micro')}={format_yuan(value) if name.endswith('_micro') else value}"
        for name, value in zip(names, values, strict=True)
        if value is not None
    )
