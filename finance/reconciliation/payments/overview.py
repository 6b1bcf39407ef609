"""What a kept bill's page shows. A large bill is slow to compare, so this is stored until our records change."""

import msgspec
from django.utils.translation import get_language

from finance.reconciliation.models import PaymentBill, Verdict
from finance.reconciliation.payments import records
from finance.reconciliation.payments.comparing import VERDICTS, Line, compare
from finance.reconciliation.payments.services import bill_in
from imports.preview import Remark


class Overview(msgspec.Struct):
    counts: dict[Verdict, int]
    first_lines: dict[Verdict, list[Line]]
    has_lines_to_act_on: bool
    unread: list[Remark]
    notes: list[Remark]


def overview_of(kept: PaymentBill, lines_shown: int) -> Overview:
    revision = repr([records.revision(kept.provider, kept.last), get_language(), lines_shown])
    if kept.overview and kept.overview_revision == revision:
        return msgspec.json.decode(kept.overview, type=Overview)
    bill = bill_in(kept)
    lines = compare(bill)
    by_verdict = {verdict: [line for line in lines if line.verdict == verdict] for verdict in VERDICTS}
    overview = Overview(
        counts={verdict: len(found) for verdict, found in by_verdict.items()},
        first_lines={verdict: found[:lines_shown] for verdict, found in by_verdict.items()},
        has_lines_to_act_on=any(line.to_act_on for line in lines),
        unread=bill.unread,
        notes=bill.notes,
    )
    PaymentBill.objects.filter(pk=kept.pk).update(overview=msgspec.json.encode(overview), overview_revision=revision)
    return overview
