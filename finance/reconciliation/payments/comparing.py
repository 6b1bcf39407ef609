"""A bill against our orders and payouts. Nothing here writes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils.translation import gettext as _

from finance.reconciliation.models import Verdict
from finance.reconciliation.payments.bills import Bill
from finance.reconciliation.payments.formats import Entry, EntryKind
from finance.reconciliation.payments.records import Payout, Records, credited_trades, day_of, seller_of
from sales.payments import crediting, mismatches
from sales.payments.models import Cause, Order, Outcome
from sales.payments.providers.base import Payment, ProviderError

VERDICTS = [Verdict.MATCHES, Verdict.ONLY_THEIRS, Verdict.ONLY_OURS, Verdict.DIFFERS]
# A payout may be recorded long after its refund, but one from much earlier returned other money.
PAYOUT_LEADS_BY_AT_MOST = timedelta(days=7)


@dataclass
class Line:
    verdict: Verdict
    kind: EntryKind
    day: date
    order_number: str
    trade_number: str
    account: str  # blank if no order has that number
    team: str
    theirs_micro: int | None
    ours_micro: int | None
    remark: str = ""
    place: str = ""
    to_act_on: Payment | None = None  # credited if we missed it, and raised for review if it differs

    @property
    def is_missed(self) -> bool:
        return self.verdict == Verdict.ONLY_THEIRS and self.to_act_on is not None


def compare(bill: Bill) -> list[Line]:
    return list(_Comparison(bill).lines())


class _Comparison:
    def __init__(self, bill: Bill) -> None:
        self._bill, self._records = bill, Records(bill)
        self._payments = [entry for entry in bill.entries if entry.kind == EntryKind.PAYMENT]
        self._refunds = [entry for entry in bill.entries if entry.kind == EntryKind.REFUND]
        self._times_listed = Counter(entry.trade_number for entry in self._payments)
        self._accounted_for: set[tuple[str, str]] = set()  # orders' numbers, each with a trade that it was credited
        self._about_to_be_paid: set[str] = set()
        self._unmatched_payouts = {number: list(payouts) for number, payouts in self._records.payouts.items()}

    def lines(self) -> Iterator[Line]:
        yield from map(self._payment, self._payments)
        # Equal amounts are paired first, so that a refund which differs cannot take another's payout.
        unpaired = []
        for entry in self._refunds:
            if payout := self._take_payout(entry, entry.amount_micro):
                yield self._line(entry, Verdict.MATCHES, payout.amount_micro)
            else:
                unpaired.append(entry)
        yield from map(self._unpaired_refund, unpaired)
        yield from self._only_ours()

    def _line(
        self, entry: Entry, verdict: Verdict, ours: int | None, remark: str = "", to_act_on: Payment | None = None
    ) -> Line:
        what = (entry.kind, entry.day, entry.order_number, entry.trade_number)
        owners = _owners(self._records.orders.get(entry.order_number))
        return Line(verdict, *what, *owners, entry.amount_micro, ours, remark, entry.place, to_act_on)

    def _against(self, entry: Entry, ours_micro: int, remark: str = "") -> Line:
        if ours_micro == entry.amount_micro:
            return self._line(entry, Verdict.MATCHES, ours_micro, remark)
        return self._line(entry, Verdict.DIFFERS, ours_micro, remark or _("The amounts differ."))

    def _payment(self, entry: Entry) -> Line:
        order = self._records.orders.get(entry.order_number)
        self._accounted_for.add((entry.order_number, entry.trade_number))
        credited = {paid.trade_number: paid.amount_micro for paid in credited_trades(order)} if order else {}
        if self._times_listed[entry.trade_number] > 1:
            remark = _("The bill lists this trade more than once, differently.")
            return self._line(entry, Verdict.DIFFERS, credited.get(entry.trade_number), remark)
        if entry.trade_number in credited:
            return self._against(entry, credited[entry.trade_number])
        references = [entry.trade_number] if credited else [entry.trade_number, entry.order_number]
        if by_hand := self._records.by_hand_micro(*references):
            return self._against(entry, by_hand, _("It was topped up by hand."))
        if order is None:
            return self._line(entry, Verdict.ONLY_THEIRS, None, _("No order of this provider has this number."))
        return self._uncredited(entry, order)

    def _uncredited(self, entry: Entry, order: Order) -> Line:
        if entry.trade_number in self._records.refunded_trades:
            return self._line(entry, Verdict.ONLY_THEIRS, None, _("It was refunded, and so is not credited."))
        if mismatches.is_settled(order, entry.trade_number):
            return self._line(entry, Verdict.DIFFERS, None, _("It was closed or refunded, with no credit."))
        merchant = order.merchant if entry.merchant in ("", seller_of(order)) else entry.merchant
        try:
            payment = Payment(order.number, merchant, entry.amount_micro, entry.trade_number)
        except ProviderError:
            return self._line(entry, Verdict.DIFFERS, None, _("Its trade number or merchant is malformed."))
        objection = crediting.objection_to(order, payment)
        if not objection and order.number not in self._about_to_be_paid:
            self._about_to_be_paid.add(order.number)
            return self._line(entry, Verdict.ONLY_THEIRS, None, _("We missed it. It can be credited."), payment)
        cause = objection.cause if objection else Cause.PAID_TWICE
        under_review = {(found.trade_number, found.cause) for found in order.mismatches.all()}
        if (entry.trade_number, cause) in under_review:
            return self._line(entry, Verdict.DIFFERS, None, f"{cause.label} · {Outcome.OPEN.label}")
        return self._line(entry, Verdict.DIFFERS, None, str(cause.label), payment)

    def _take_payout(self, entry: Entry, amount_micro: int | None = None) -> Payout | None:
        payouts = self._unmatched_payouts.get(entry.order_number, [])
        for payout in payouts:
            if payout.day >= entry.day - PAYOUT_LEADS_BY_AT_MOST and amount_micro in (None, payout.amount_micro):
                payouts.remove(payout)
                return payout
        return None

    def _unpaired_refund(self, entry: Entry) -> Line:
        if payout := self._take_payout(entry):
            return self._against(entry, payout.amount_micro)
        order = self._records.orders.get(entry.order_number)
        if order is None:
            return self._line(entry, Verdict.ONLY_THEIRS, None, _("No order of this provider has this number."))
        if entry.trade_number not in {paid.trade_number for paid in credited_trades(order)}:
            return self._line(entry, Verdict.ONLY_THEIRS, None, _("Its payment was never credited."))
        remark = _("No payout names this order, so the wallet may still hold the money.")
        return self._line(entry, Verdict.ONLY_THEIRS, None, remark)

    def _only_ours(self) -> Iterator[Line]:
        bill = self._bill
        sellers = {entry.merchant for entry in bill.entries}
        for order in sorted(self._records.orders.values(), key=lambda order: order.created_at):
            if sellers and not sellers & {"", seller_of(order)}:
                continue  # another merchant's bill has it
            if bill.lists_payments and bill.first <= day_of(order.created_at) <= bill.last:
                yield from self._unlisted_payments(order)
            if bill.lists_refunds:
                yield from self._unlisted_payouts(order)

    def _unlisted_payments(self, order: Order) -> Iterator[Line]:
        for paid in credited_trades(order):
            if (order.number, paid.trade_number) not in self._accounted_for:
                remark = _("It was credited after the period, so the next bill may have it.")
                is_late = paid.day > self._bill.last
                yield _ours(EntryKind.PAYMENT, order, paid.trade_number, paid.day, paid.amount_micro, remark * is_late)

    def _unlisted_payouts(self, order: Order) -> Iterator[Line]:
        for payout in self._unmatched_payouts.get(order.number, []):
            if self._bill.first <= payout.day <= self._bill.last:
                remark = _("It was paid out here. The money may have gone back another way, or in another period.")
                yield _ours(EntryKind.REFUND, order, order.trade_number, payout.day, payout.amount_micro, remark)


def _ours(kind: EntryKind, order: Order, trade_number: str, day: date, amount_micro: int, remark: str) -> Line:
    return Line(Verdict.ONLY_OURS, kind, day, order.number, trade_number, *_owners(order), None, amount_micro, remark)


def _owners(order: Order | None) -> tuple[str, str]:
    return (order.account_id, order.team_id or "") if order else ("", "")
