import logging

from celery import shared_task

from billing import corrections, nightly, totals
from billing.audit import AUDIT_FAILED
from ledger import events


@shared_task
def build_daily_totals() -> None:
    totals.catch_up()


@shared_task
def nightly_audit() -> None:
    faults = {}
    try:
        for finding in nightly.findings():
            if finding.faults:
                faults[finding.rule] = finding.examples
    except Exception as error:  # whatever stopped it, the books are not proven
        faults["The audit runs to its end"] = [f"{type(error).__name__}: {error}".strip()]
    if faults:
        # The logger first, since the database may be what failed.
        logging.getLogger(AUDIT_FAILED).error("The audit failed: %s", faults)
        events.log(AUDIT_FAILED, "nightly audit", detail=faults)


@shared_task
def finish_corrections() -> None:
    corrections.go_on()
