"""Which of a spreadsheet's payments are new.

Nothing here depends on a file's bytes, its name or the order of its rows, so saving it again changes nothing.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Invalid
from common.folding import folded
from imports.files import File, identifier
from imports.models import CreditedRow
from imports.preview import Change, Preview, Remark
from imports.topups.lookalikes import TOP_UPS, Earlier, earlier_like, pair_off
from imports.topups.sheet import Payment, read_payments, row_name
from ledger.models import Kind
from ledger.templatetags.money import yuan
from wallets.references import earlier_top_ups, held_back, lock_typed_references
from wallets.topups import Posting, post_many


def preview_top_ups(file: File, *, encoding: str = "", sheet: str = "", batch: str = "") -> Preview:
    preview = Preview()
    if batch:
        identifier(batch, _("A batch name"))
    payments = _with_distinct_references(read_payments(file, encoding, sheet, preview), preview)
    unknown, done = _sort_by_reference(payments, preview)
    earlier = earlier_like(payments, but={payment.reference for payment in done})
    taken = {each.reference for each in earlier}
    lookalikes = pair_off(unknown, earlier, batch)
    new = [payment for payment in unknown if payment.row not in lookalikes]

    how = _("If it is a separate payment, import it in a file of its own, under a new batch name.")
    if lookalikes and not new:
        done += unknown
        text = _("They match top-ups credited before. If they are separate payments, give the file a new batch name.")
        preview.note(_("Rows that no reference confirms: %d") % len(unknown), text)
    else:
        for row, twin in lookalikes.items():
            preview.leave_out(row_name(row), f"{_matches(twin)} {how}")
    for row, twin in (pair_off(new, earlier, "") if batch else {}).items():
        preview.note(
            row_name(row), _matches(twin) + " " + _("Under this batch name it is credited as another payment.")
        )

    first_row: dict[object, int] = {}
    for payment, record in zip(new, _records(new, batch, taken), strict=True):
        preview.changes.append(Change(row_name(payment.row), _describe(payment), _credit, (payment, record)))
        first = first_row.setdefault((payment.credit, payment.reference, payment.paid_on), payment.row)
        if first != payment.row:
            preview.note(row_name(payment.row), _("It is the same as row %d. Both are credited.") % first)
    preview.not_taken.sort(key=lambda remark: (len(remark.subject), remark.subject))
    preview.unchanged = len(done)
    for name, some in (_("To credit"), new), (_("Credited before"), done):
        preview.totals.append(Remark(name, yuan(sum(each.amount_micro for each in some))))
    return preview


def _sort_by_reference(payments: list[Payment], preview: Preview) -> tuple[list[Payment], list[Payment]]:
    """Those whose reference is new or missing, and those that were credited under it. The rest are left out."""
    references = [payment.reference for payment in payments if payment.reference]
    alike = earlier_top_ups(references)
    # Read second, so that a top-up which commits meanwhile is known exactly, and not as another spelling.
    exact = TOP_UPS.filter(reference__in=references).values_list("reference", "wallet_id", "amount_micro")
    used = {reference: (wallet_id, micro) for reference, wallet_id, micro in exact}
    unknown, done = [], []
    for payment in payments:
        if used.get(payment.reference) == payment.credit:
            done.append(payment)
        elif payment.reference in used:
            cause = _("The reference %r was already used with another wallet or amount.") % payment.reference
            preview.leave_out(row_name(payment.row), cause)
        elif twin := alike.get(folded(payment.reference)):
            preview.leave_out(row_name(payment.row), held_back(twin))
        else:
            unknown.append(payment)
    return unknown, done


def _with_distinct_references(payments: list[Payment], preview: Preview) -> list[Payment]:
    sharing = defaultdict(list)
    for payment in payments:
        sharing[folded(payment.reference)].append(payment)
    disputed = {reference for reference, rows in sharing.items() if len({row.credit for row in rows}) > 1}
    kept = []
    for payment in payments:
        with preview.row(row_name(payment.row)):
            if payment.reference and folded(payment.reference) in disputed:
                raise Invalid(_("Rows with different wallets or amounts share the reference %r.") % payment.reference)
            if payment.reference and (first := sharing[folded(payment.reference)][0]) is not payment:
                raise Invalid(_("It repeats row %d, with the same reference.") % first.row)
            kept.append(payment)
    return kept


def _records(payments: list[Payment], batch: str, taken: set[str]) -> Iterator[CreditedRow]:
    """Made-up references follow from the rows alone, so two runs at once make the same ones and credit once."""
    numbers: Counter[tuple[int, int, date | None]] = Counter()
    for payment in payments:
        reference, likeness = payment.reference, (*payment.credit, payment.paid_on)
        while not reference or (not payment.reference and reference in taken):
            numbers[likeness] += 1
            stem = hashlib.sha256(" ".join(map(str, [*likeness, batch])).encode()).hexdigest()[:20]
            reference = f"sheet-{stem}-{numbers[likeness]}"
        yield CreditedRow(reference, bool(payment.reference), payment.paid_on, batch)


def _matches(twin: Earlier) -> str:
    return _("It matches a top-up credited at %s.") % f"{timezone.localtime(twin.credited_at):%Y-%m-%d %H:%M}"


def _describe(payment: Payment) -> str:
    parts = [
        payment.payee,
        yuan(payment.amount_micro),
        payment.reference,
        payment.paid_on,
        payment.note,
    ]
    return " · ".join(str(part) for part in parts if part)


def _credit(items: Sequence[tuple[Payment, CreditedRow]], actor: str) -> None:
    lock_typed_references()
    typed = {payment.reference for payment, _record in items if payment.reference}
    for twin in earlier_top_ups(typed).values():
        if twin.via or twin.reference not in typed:
            raise Conflict(held_back(twin))
    postings = [Posting(each.owner, each.amount_micro, record.reference, each.note) for each, record in items]
    post_many(Kind.TOPUP, postings, actor)
    CreditedRow.objects.bulk_create([record for _payment, record in items], ignore_conflicts=True)
