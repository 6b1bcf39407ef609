"""Restating calls from the log of the operator's own new-api, in batches that each record their progress."""

import time
from collections.abc import Sequence

from django.db import transaction

from billing import restating
from billing.restating import Move
from common import db, keyset
from finance.reconciliation.models import Finding, SupplierBill, Verdict
from finance.reconciliation.suppliers import results
from ledger import events

RESTATED = "billing.restatement"
CALLS_A_BATCH = 300  # their wallets stay locked for about a tenth of a second
SECONDS_WHILE_ASKED = 8  # then the worker takes over
SECONDS_A_ROUND = 60

# The array keeps this a lookup by id, though the table's statistics know nothing yet of the new findings.
_UPDATE = """
    WITH new AS (SELECT * FROM json_populate_recordset(NULL::reconciliation_finding, %s::json))
    UPDATE reconciliation_finding finding
    SET (verdict, theirs_micro, remark) = (new.verdict, new.theirs_micro, new.remark)
    FROM new WHERE finding.id = new.id AND finding.id = ANY(ARRAY(SELECT id FROM new))
"""


class _Noted(db.Row):
    id: int
    verdict: str
    theirs_micro: int | None
    remark: str


def lock(digest: str) -> None:
    db.advisory_lock(f"supplier's bill {digest}")


def estimate(bill: SupplierBill) -> None:
    """Note on each finding what its call will cost."""
    cursor = None
    while True:
        findings, cursor = keyset.page(results.findings_of(bill, Verdict.TO_RESTATE), cursor, keyset.CHUNK_ROWS)
        _note(findings, restating.preview(_channels(findings)), Verdict.TO_RESTATE)
        if not cursor:
            return


def order(bill: SupplierBill, actor: str, seconds: float = SECONDS_WHILE_ASKED) -> int:
    """Work on it for so long at most. Answers how many calls are left, which the worker goes on with."""
    planned = results.tally_of(bill, Verdict.TO_RESTATE)
    with transaction.atomic():
        if planned.findings and SupplierBill.objects.filter(pk=bill.pk, restating_for="").update(restating_for=actor):
            events.log(RESTATED, actor, detail={"file": bill.name, "channel": bill.channel, "calls": planned.findings})
    _work_on(bill, seconds)
    return results.tally_of(bill, Verdict.TO_RESTATE).findings


def go_on() -> None:
    """Finish what was too large to do at once, or was cut short by a crash."""
    for bill in SupplierBill.objects.exclude(restating_for="").order_by("pk"):
        _work_on(bill, SECONDS_A_ROUND)


def _work_on(bill: SupplierBill, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    last_id: int | None = 0
    while last_id is not None:
        last_id = _do_a_batch(bill, last_id)
        if time.monotonic() >= deadline:
            break
    # The order stands until the tallies are right, so a crash between the two leaves the worker to mend them.
    results.recount(bill)
    if last_id is None:
        SupplierBill.objects.filter(pk=bill.pk).update(restating_for="")


@transaction.atomic
def _do_a_batch(bill: SupplierBill, after_id: int) -> int | None:
    """Answers the id of its last finding, or None once there is nothing to do."""
    lock(bill.digest)
    bill.refresh_from_db(fields=["restating_for"])
    findings = list(results.findings_of(bill, Verdict.TO_RESTATE).filter(pk__gt=after_id)[:CALLS_A_BATCH])
    if not (findings and bill.restating_for):
        return None
    reason = f"The log of {bill.channel} says who served it."
    moves = restating.restate(_channels(findings), f"log-{bill.pk}", reason, bill.restating_for)
    _note(findings, moves, Verdict.RESTATED)
    return findings[-1].pk


def _channels(findings: Sequence[Finding]) -> dict[int, str]:
    return {finding.call_id: finding.channel for finding in findings if finding.call_id}


def _note(findings: Sequence[Finding], moves: Sequence[Move], verdict: Verdict) -> None:
    move_of: dict[int | None, Move] = {move.call.pk: move for move in moves}
    rows = []
    for finding in findings:
        move = move_of.get(finding.call_id)
        if move is None:  # another log has restated it meanwhile
            rows.append(_Noted(finding.pk, Verdict.RESTATED.value, finding.theirs_micro, ""))
        elif move.problem:
            rows.append(_Noted(finding.pk, Verdict.UNPRICEABLE.value, None, move.problem))
        else:
            rows.append(_Noted(finding.pk, verdict.value, move.restated["cost_micro"], ""))
    db.write_together([db.Write(_UPDATE, rows)])
