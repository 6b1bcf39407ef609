import logging

from celery import shared_task
from django.core.management import call_command

from billing.audit import audit
from ledger import events

AUDIT_FAILED = "audit.failed"


@shared_task
def nightly_audit() -> None:
    if faults := {finding.rule: finding.examples for finding in audit() if finding.faults}:
        events.log(AUDIT_FAILED, "nightly audit", detail=faults)
        logging.getLogger(AUDIT_FAILED).error("The books are wrong: %s", faults)


@shared_task
def clear_sessions() -> None:
    call_command("clearsessions")
