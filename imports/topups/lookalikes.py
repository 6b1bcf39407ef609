"""Finding the earlier top-up that a row could be, when no reference settles it.

Two payments of one amount to one wallet are apart if they have different references or different days,
or if the later one comes under a new batch name. Otherwise they could be one. What a program sent through the API is
known by its reference alone.
"""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from common.folding import folded
from imports.cells import as_excel_leaves
from imports.models import CreditedRow
from imports.topups.sheet import Payment
from ledger.models import Kind, Transfer

# The references are those of the API, so a payment that came in there is not credited again here.
TOP_UPS = Transfer.objects.filter(kind=Kind.TOPUP, via="").exclude(reference="")


MADE_UP_IN_THE_ADMIN = re.compile(r"admin-[0-9a-f]{16}")
# A person enters a payment on the day that it arrives, or after the weekend.
DAYS_TO_ENTER = 3


class Entry(NamedTuple):
    """What a person said of a top-up, in a spreadsheet or on its wallet's page."""

    has_own_reference: bool
    possible_days: list[date | None]
    batch: str


class Earlier(NamedTuple):
    reference: str
    credit: tuple[int, int]  # the wallet and the amount
    credited_at: datetime
    entry: Entry | None


def earlier_like(payments: list[Payment], but: set[str]) -> list[Earlier]:
    credits = {payment.credit for payment in payments}
    alike = TOP_UPS.filter(wallet__in={each[0] for each in credits}, amount_micro__in={each[1] for each in credits})
    found = list(alike.order_by("id").values_list("reference", "wallet_id", "amount_micro", "created_at", "actor"))
    # Read second: a row commits with its transfer, so none of those found can be missing, whatever else is running.
    rows = CreditedRow.objects.in_bulk([reference for reference, *_rest in found])
    return [
        Earlier(reference, (wallet_id, micro), at, _entry(rows.get(reference), reference, at, actor))
        for reference, wallet_id, micro, at, actor in found
        if (wallet_id, micro) in credits and reference not in but
    ]


def _entry(row: CreditedRow | None, reference: str, credited_at: datetime, actor: str) -> Entry | None:
    if row:
        return Entry(row.has_own_reference, [row.paid_on], row.batch)
    if actor.startswith("token:"):
        return None
    credited_on = timezone.localdate(credited_at)
    days: list[date | None] = [credited_on - timedelta(before) for before in range(DAYS_TO_ENTER + 1)]
    return Entry(not MADE_UP_IN_THE_ADMIN.fullmatch(reference), days, "")


def pair_off(payments: list[Payment], earlier: list[Earlier], batch: str) -> dict[int, Earlier]:
    """For each row that could be an earlier top-up, which one. A top-up accounts for one row only."""
    having: dict[Hashable, deque[Earlier]] = defaultdict(deque)
    for each in earlier:
        if not batch or (each.entry and each.entry.batch == batch):
            for trait in _traits(each):
                having[each.credit, trait].append(each)
    twins: dict[int, Earlier] = {}
    paired = set()
    # The closest likenesses first, lest a vague row use up another's twin.
    for traits_sought in _its_reference, _its_day, _an_unknown_day:
        for payment in sorted(payments, key=lambda payment: (not payment.reference, not payment.paid_on)):
            for trait in traits_sought(payment):
                candidates = having.get((payment.credit, trait))
                while candidates and payment.row not in twins:
                    if (candidate := candidates.popleft()).reference not in paired:
                        twins[payment.row] = candidate
                        paired.add(candidate.reference)
    return twins


def _traits(earlier: Earlier) -> Iterator[Hashable]:
    reference = folded(earlier.reference)
    yield from (("reference", reference), ("damaged reference", as_excel_leaves(reference)))
    if entry := earlier.entry:
        yield from (("day", entry.has_own_reference, day) for day in entry.possible_days)
        yield "any day", entry.has_own_reference


def _its_reference(payment: Payment) -> list[Hashable]:
    """But for what a spreadsheet did to it, then or now."""
    ours = folded(payment.reference)
    return [("reference", ours), ("damaged reference", ours), ("reference", as_excel_leaves(ours))]


def _its_day(payment: Payment) -> list[Hashable]:
    return [("day", own, payment.paid_on) for own in _twin_has_own_reference(payment)]


def _an_unknown_day(payment: Payment) -> list[Hashable]:
    return [("day", own, None) if payment.paid_on else ("any day", own) for own in _twin_has_own_reference(payment)]


def _twin_has_own_reference(payment: Payment) -> list[bool]:
    return [False] if payment.reference else [False, True]
