import logging

from celery import shared_task

from billing import totals
from billing.audit import AUDIT_FAILED, audit
from ledger import events


@shared_task
def build_daily_totals() -> None:
    totals.catch_up()


@shared_task
def nightly_audit() -> None:
    if faults := {finding.rule: finding.examples for finding in audit() if finding.faults}:
        events.log(AUDIT_FAILED, "nightly audit", detail=faults)
        logging.getLogger(AUDIT_FAILED).error("The books are wrong: %s", faults)
