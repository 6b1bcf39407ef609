"""Which of a spreadsheet's payments are new.

Nothing here depends on a file's bytes, its name or the order of its rows, so saving it again changes nothing.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Invalid
from ledger.models import Kind, Transfer
from ledger.templatetags.money import yuan
from wallets.topups import Posting, post_many
from zhangfang.imports.files import File, identifier
from zhangfang.imports.models import CreditedRow
from zhangfang.imports.preview import Change, Preview, Remark
from zhangfang.imports.topups.cells import as_excel_leaves
from zhangfang.imports.topups.sheet import Payment, read_payments, row_name

# The references are those of the API, so a payment that came in there is not credited again here.
_TOP_UPS = Transfer.objects.filter(kind=Kind.TOPUP, via="").exclude(reference="")


class Earlier(NamedTuple):
    """A top-up that was credited before."""

    reference: str
    credited_at: datetime
    row: CreditedRow | None  # unless it came from elsewhere than a spreadsheet


def preview_top_ups(file: File, *, encoding: str = "utf-8", sheet: str = "", batch: str = "") -> Preview:
    preview = Preview()
    if batch:
        identifier(batch, _("A batch name"))
    payments = _with_distinct_references(read_payments(file, encoding, sheet, preview), preview)
    references = [payment.reference for payment in payments if payment.reference]
    used = {row[0]: row[1:] for row in _TOP_UPS.filter(reference__in=references).values_list(*_IDENTITY)}
    earlier = _earlier(payments, set(used))

    done = [payment for payment in payments if used.get(payment.reference) == _kind_of(payment)]
    unknown = []
    for payment in payments:
        if payment.reference not in used:
            unknown.append(payment)
        elif used[payment.reference] != _kind_of(payment):
            cause = _("The reference %r was already used with another wallet or amount.") % payment.reference
            preview.leave_out(row_name(payment.row), cause)
    taken = {each.reference for alike in earlier.values() for each in alike}
    lookalikes = _pair_off(unknown, earlier, batch)
    new = [payment for payment in unknown if payment.row not in lookalikes]

    how = _("If it is a separate payment, import it under a new batch name.")
    if lookalikes and not new:
        done += unknown
        text = _("They match top-ups credited before. If they are separate payments, give the file a new batch name.")
        preview.note(_("Rows that no reference confirms: %d") % len(unknown), text)
    else:
        for row, twin in lookalikes.items():
            when = f"{timezone.localtime(twin.credited_at):%Y-%m-%d %H:%M}"
            preview.leave_out(row_name(row), _("It matches a top-up credited at %s.") % when + " " + how)

    first_row: dict[object, int] = {}
    for payment, record in zip(new, _records(new, batch, taken), strict=True):
        preview.changes.append(Change(row_name(payment.row), _describe(payment), _credit, (payment, record)))
        first = first_row.setdefault((_kind_of(payment), payment.reference, payment.paid_on), payment.row)
        if first != payment.row:
            preview.note(row_name(payment.row), _("It is the same as row %d. Both are credited.") % first)
    preview.not_taken.sort(key=lambda remark: (len(remark.subject), remark.subject))
    preview.unchanged = len(done)
    for name, some in (_("To credit"), new), (_("Credited before"), done):
        preview.totals.append(Remark(name, yuan(sum(each.amount_micro for each in some))))
    return preview


_IDENTITY = ("reference", "wallet_id", "amount_micro")


def _kind_of(payment: Payment) -> tuple[int, int]:
    return payment.owner.wallet_id, payment.amount_micro


def _with_distinct_references(payments: list[Payment], preview: Preview) -> list[Payment]:
    sharing = defaultdict(list)
    for payment in payments:
        sharing[payment.reference].append(payment)
    disputed = {reference for reference, rows in sharing.items() if len(set(map(_kind_of, rows))) > 1}
    kept = []
    for payment in payments:
        with preview.row(row_name(payment.row)):
            if payment.reference and payment.reference in disputed:
                raise Invalid(_("Rows with different wallets or amounts share the reference %r.") % payment.reference)
            if payment.reference and (first := sharing[payment.reference][0]) is not payment:
                raise Invalid(_("It repeats row %d, with the same reference.") % first.row)
            kept.append(payment)
    return kept


def _earlier(payments: list[Payment], but: set[str]) -> dict[tuple[int, int], list[Earlier]]:
    """Top-ups of the same amounts to the same wallets."""
    kinds = set(map(_kind_of, payments))
    alike = _TOP_UPS.filter(wallet__in={kind[0] for kind in kinds}, amount_micro__in={kind[1] for kind in kinds})
    rows = CreditedRow.objects.filter(reference__in=alike.values("reference")).in_bulk()
    earlier = defaultdict(list)
    for reference, wallet_id, amount_micro, created_at in alike.order_by("id").values_list(*_IDENTITY, "created_at"):
        if reference not in but:
            earlier[wallet_id, amount_micro].append(Earlier(reference, created_at, rows.get(reference)))
    return earlier


def _pair_off(payments: list[Payment], earlier: dict[tuple[int, int], list[Earlier]], batch: str) -> dict[int, Earlier]:
    """For each row that could be an earlier top-up, which one. A top-up accounts for one row only."""
    twins: dict[int, Earlier] = {}
    # The closest likenesses first, lest a vague row use up another's twin.
    for is_like in _has_its_reference, _has_its_day, _could_be:
        for payment in payments:
            candidates = [] if payment.row in twins else earlier[_kind_of(payment)]
            for index, candidate in enumerate(candidates):
                if is_like(payment, candidate, batch):
                    twins[payment.row] = candidates.pop(index)
                    break
    return twins


def _has_its_reference(payment: Payment, earlier: Earlier, batch: str) -> bool:
    """But for what a spreadsheet does to one."""
    ours, theirs = payment.reference.casefold(), earlier.reference.casefold()
    if batch and not (earlier.row and earlier.row.batch == batch):
        return False
    return ours in (theirs, as_excel_leaves(theirs)) or as_excel_leaves(ours) == theirs


def _has_its_day(payment: Payment, earlier: Earlier, batch: str) -> bool:
    return _could_be(payment, earlier, batch) and bool(earlier.row and earlier.row.paid_on == payment.paid_on)


def _could_be(payment: Payment, earlier: Earlier, batch: str) -> bool:
    """Whether nothing proves the two apart: two references, two days, or a new batch name."""
    row = earlier.row
    return not (
        row is None
        or (payment.reference and row.has_own_reference)
        or (payment.paid_on and row.paid_on and payment.paid_on != row.paid_on)
        or (batch and batch != row.batch)
    )


def _records(payments: list[Payment], batch: str, taken: set[str]) -> Iterator[CreditedRow]:
    """Made-up references follow from the rows alone, so two runs at once make the same ones and credit once."""
    numbers: Counter[tuple[int, int, date | None]] = Counter()
    for payment in payments:
        reference, likeness = payment.reference, (*_kind_of(payment), payment.paid_on)
        while not reference or (not payment.reference and reference in taken):
            numbers[likeness] += 1
            stem = hashlib.sha256(" ".join(map(str, [*likeness, batch])).encode()).hexdigest()[:20]
            reference = f"sheet-{stem}-{numbers[likeness]}"
        yield CreditedRow(reference, bool(payment.reference), payment.paid_on, batch)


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
    postings = [Posting(each.owner, each.amount_micro, record.reference, each.note) for each, record in items]
    post_many(Kind.TOPUP, postings, actor)
    CreditedRow.objects.bulk_create([record for _payment, record in items], ignore_conflicts=True)
