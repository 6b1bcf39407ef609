"""Restating calls that are settled. A call and its transfers never change: each amendment is a new row."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_DOWN, Decimal
from typing import Any

from django.db.models.expressions import RawSQL
from django.utils import timezone

from billing import columns, rows
from billing.deciding import rebate_on
from billing.models import Amendment, AmendmentKind, Call, Pending
from billing.rows import AmendmentRow, ChargeRow
from common import db
from ledger.books import Books
from rebates.services import accrue
from wallets import legs as posting
from wallets.meters import Meters, key_meter, member_meter
from wallets.sources import Leg, reverse, total


def wallets_of_calls(calls: Iterable[Call]) -> set[int]:
    return {owner.wallet_id for call in calls for owner in (call.account, call.team) if owner}


def load_histories(calls: Sequence[Call]) -> None:
    """Read each call's `history` afresh. Prefetching would cost more than pricing the calls does."""
    histories: dict[int, list[Amendment]] = {call.pk: [] for call in calls}
    for amendment in Amendment.objects.filter(call__in=RawSQL("SELECT unnest(%s::bigint[])", [db.array(histories)])):
        histories[amendment.call_id].append(amendment)
    for call in calls:
        call.history = histories[call.pk]


def standing_legs(call: Call) -> list[Leg]:
    """What stands paid for the call, in the order that it paid."""
    charge = call.latest
    packed = charge.legs or f"t {charge.paid_team_micro},p {charge.paid_personal_micro}"
    return columns.read_legs(packed, call.account.wallet_id, _team_wallet_id(call))


class Amendments:
    """At most one amendment for each of some calls, whose wallets `books` has locked."""

    def __init__(self, books: Books, calls: Sequence[Call]) -> None:
        load_histories(calls)  # what was read before the lock may be stale
        self._books = books
        self.now, (new_ids,) = db.read_together(db.new_ids("billing_amendment", len(calls)))
        self._new_ids = (row.value for row in new_ids)
        self._ended_credits = posting.ended_credits((leg for call in calls for leg in standing_legs(call)), self.now)
        self._meters = Meters.load(
            {key_meter(call.key_id) for call in calls if call.key_id}
            | {member_meter(call.account.wallet_id, _team_wallet_id(call)) for call in calls if call.team_id}
        )
        self._rows: list[AmendmentRow] = []
        self._rebates: list[tuple[str, int]] = []

    def add(
        self,
        call: Call,
        kind: AmendmentKind,
        reference: str,
        reason: str,
        actor: str,
        *,
        returned_micro: int = 0,
        collected: Sequence[Leg] = (),
        restated: dict[str, Any] | None = None,
    ) -> None:
        """Return some of what stands paid, or collect more. `restated` has the columns of the bill that change."""
        before, wallet_id = call.latest, call.account.wallet_id
        standing, returned = reverse(standing_legs(call), returned_micro)
        posting.give_back(self._books, returned, self._ended_credits, call.pk, reason, actor)
        posting.charge(self._books, collected, call.pk, reason, actor)
        kept = {name: getattr(before, name) for name in ChargeRow.__struct_fields__}
        kept["corrected_version_id"] = getattr(before, "corrected_version_id", None)
        row = AmendmentRow(
            id=next(self._new_ids),
            call_id=call.pk,
            number=len(call.history) + 1,
            returned_micro=returned_micro - total(collected),
            refunded_micro=call.refunded_micro + (returned_micro if kind == AmendmentKind.REFUND else 0),
            kind=kind.value,
            reference=reference,
            reason=reason,
            actor=actor,
            **kept | (restated or {}),
        )
        paid = row.set_payment([*standing, *collected], wallet_id)
        if row.returned_micro:
            row.rebate_micro = rebate_on(paid, _rebate_rate(call), call.inviter_is_teammate) or None
            self._rebates.append((call.account_id, (row.rebate_micro or 0) - (before.rebate_micro or 0)))
            team, personal = paid.team - before.paid_team_micro, paid.personal - before.paid_personal_micro
            day = timezone.localdate(min(call.occurred_at, call.settled_at))
            self._meters.add_call(wallet_id, _team_wallet_id(call), call.key_id, team, personal, day)
        self._rows.append(row)

    def save(self, *with_them: db.Write) -> None:
        self._books.save(
            db.Write(rows.INSERT_AMENDMENTS, self._rows),
            rows.queue_for_totals(Pending.AMENDMENTS, [row.id for row in self._rows]),
            self._meters.write(),
            accrue(self._rebates),
            *with_them,
        )


def _team_wallet_id(call: Call) -> int:
    return call.team.wallet_id if call.team else 0


def _rebate_rate(call: Call) -> Decimal:
    """A call of the first release kept its rebate but not the rate."""
    if call.rebate_rate is None and call.rebate_micro:
        return (Decimal(call.rebate_micro) / call.paid_micro).quantize(Decimal("1e-18"), ROUND_DOWN)
    return call.rebate_rate or Decimal(0)
