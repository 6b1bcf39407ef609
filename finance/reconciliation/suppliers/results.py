"""Reading a stored comparison."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet, Sum
from django.utils.translation import gettext as _

from common import keyset
from finance.reconciliation import reading
from finance.reconciliation.models import Compared, DayTotal, Finding, SupplierBill, Verdict
from ledger.money import to_yuan

_OF_A_BILL = [Verdict.OVERCHARGED, Verdict.ONLY_THEIRS, Verdict.UNDERCHARGED, Verdict.ONLY_OURS]
_OF_OWN_LOG = [Verdict.TO_RESTATE, Verdict.RESTATED, Verdict.UNPRICEABLE, Verdict.ONLY_THEIRS, Verdict.ONLY_OURS]
_FIGURES = ["their_calls", "our_calls", "theirs", "ours", "difference"]
CSV_HEADER = ["result", "date", "model", "upstream_id", "request_id", "channel", *_FIGURES, "remark", "row"]
DAYS_CSV_HEADER = ["date", "model", *_FIGURES]


class Tally(NamedTuple):
    verdict: str
    channel: str  # that served the calls, in the log of the operator's own new-api
    findings: int
    theirs_micro: int
    ours_micro: int

    @property
    def difference_micro(self) -> int:
        return self.theirs_micro - self.ours_micro


def verdicts_of(bill: SupplierBill) -> list[Verdict]:
    return [*(_OF_OWN_LOG if bill.is_own else _OF_A_BILL), Verdict.UNREAD]


def findings_of(bill: SupplierBill, verdict: str) -> QuerySet[Finding]:
    return Finding.objects.filter(bill=bill, verdict=verdict).order_by("id")


def days_of(bill: SupplierBill) -> QuerySet[DayTotal]:
    return DayTotal.objects.filter(bill=bill).order_by("id")


def recount(bill: SupplierBill) -> None:
    """Tallies are kept on the bill, so that its page costs the same however many findings it has."""
    groups = Finding.objects.filter(bill=bill).values_list("verdict", "channel").order_by("verdict", "channel")
    sums = groups.annotate(Count("id"), Sum("theirs_micro", default=0), Sum("ours_micro", default=0))
    bill.tallies = list(sums)
    bill.save(update_fields=["tallies"])


def tallies_of(bill: SupplierBill, *verdicts: str) -> list[Tally]:
    return [tally for tally in map(Tally._make, bill.tallies) if tally.verdict in verdicts]


def tally_of(bill: SupplierBill, verdict: str) -> Tally:
    """Over all channels."""
    figures = [tally[2:] for tally in tallies_of(bill, verdict)]
    return Tally(verdict, "", *map(sum, zip((0, 0, 0), *figures, strict=True)))


def totals_of(bill: SupplierBill) -> tuple[int, int]:
    """What they billed, and our cost."""
    sums = days_of(bill).aggregate(theirs=Sum("theirs_micro", default=0), ours=Sum("ours_micro", default=0))
    return sums["theirs"], sums["ours"]


def notes_on(bill: SupplierBill) -> Iterator[str]:
    if bill.matched_by_id:
        yield _("Calls paired by the upstream's request id: %s.") % f"{bill.matched_by_id:,}"
    elif not bill.is_own:
        yield _("No request id pairs a row with a call, so they are compared by day and model.")
    if bill.rows_outside:
        yield _("Rows outside the period: %s.") % f"{bill.rows_outside:,}"
    if bill.passed_over:
        yield _("These files hold no costs, and were passed over: %s.") % ", ".join(bill.passed_over)


def place_of(finding: Finding) -> str:
    return reading.place(finding.part, finding.row) if finding.row else ""


def csv_rows(bill: SupplierBill) -> Iterator[list[Any]]:
    for verdict in verdicts_of(bill):
        for found in keyset.stream(findings_of(bill, verdict)):
            what = [str(verdict.label), found.day, found.model, found.upstream_id, found.request_id, found.channel]
            is_compared = found.theirs_micro is not None or (not bill.is_own and verdict != Verdict.UNREAD)
            yield [*what, *_figures(found, is_compared), found.remark, place_of(found)]


def days_csv_rows(bill: SupplierBill) -> Iterator[list[Any]]:
    for total in keyset.stream(days_of(bill)):
        yield [total.day, total.model, *_figures(total, True)]


def _figures(row: Compared, is_compared: bool) -> list[Any]:
    amounts = [row.theirs_micro, row.ours_micro, row.difference_micro if is_compared else None]
    return [row.their_calls, row.our_calls, *(None if micro is None else to_yuan(micro) for micro in amounts)]
