"""Proves the books against each other. Each check is a query for the rows that break its rule."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import module_has_submodule

from billing.audit_checks import CHECKS
from ledger.money import format_yuan

AUDIT_FAILED = "audit.failed"
EXAMPLES_A_CHECK = 5


class Finding(NamedTuple):
    rule: str
    faults: int
    examples: list[str]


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
