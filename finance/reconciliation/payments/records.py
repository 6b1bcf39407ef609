"""What this site has recorded of the orders in a bill, and of the bill's period."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import NamedTuple

import msgspec
from django.db.models import Count, Q

from common.folding import folded
from finance.reconciliation.models import PaymentBill
from finance.reconciliation.payments.bills import Bill
from ledger.models import VIA_CODE, Kind, Transfer
from sales.payments.models import Mismatch, Order, Outcome, Via
from sales.payments.providers.base import BEIJING
from wallets.models import ReturnedTopUp
from wallets.references import transfers_like

KEYS_A_QUERY = 5000


class Credited(NamedTuple):
    trade_number: str
    amount_micro: int
    day: date
    reference: str  # of its top-up


class Payout(NamedTuple):
    id: int
    amount_micro: int
    day: date


class _Refunds(msgspec.Struct):
    """All that is read of another Bill."""

    refunded_trades: set[str]


def day_of(moment: datetime) -> date:
    return moment.astimezone(BEIJING).date()


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, BEIJING)


def seller_of(order: Order) -> str:
    """The merchant as a bill names it: without the application."""
    return order.merchant.partition("/")[0]


def credited_trades(order: Order) -> Iterator[Credited]:
    if order.paid_at:
        yield Credited(order.trade_number, order.amount_micro, day_of(order.paid_at), order.number)
    for found in order.mismatches.all():
        if found.outcome == Outcome.CREDITED and found.settled_at:
            yield Credited(found.trade_number, found.amount_micro or 0, day_of(found.settled_at), found.reference)


def revision(provider: str, last: date) -> str:
    """It changes whenever the Records of a bill that ends on that day may have. Later orders leave it alone."""
    orders = Order.objects.filter(provider=provider, created_at__lt=_start_of(last + timedelta(days=1)))
    by_hand = Transfer.objects.filter(kind=Kind.TOPUP).exclude(via__in=[*Via.values, VIA_CODE])
    return repr(
        [
            orders.aggregate(Count("pk"), Count("paid_at")),
            Mismatch.objects.aggregate(Count("pk"), Count("settled_at")),
            ReturnedTopUp.objects.count(),
            PaymentBill.objects.filter(provider=provider).count(),
            by_hand.order_by("pk").values_list("pk", flat=True).last(),
        ]
    )


class Records:
    def __init__(self, bill: Bill) -> None:
        self._bill, self._provider = bill, bill.provider
        self.orders: dict[str, Order] = {}
        self.payouts: defaultdict[str, list[Payout]] = defaultdict(list)  # by the number of the order that they return
        start, end = _start_of(bill.first), _start_of(bill.last + timedelta(days=1))

        # An order belongs to the period in which it was made, since it may have been credited long after it was paid.
        self._load_orders(Q(created_at__gte=start, created_at__lt=end))
        paid_out = Transfer.objects.filter(kind=Kind.PAYOUT, created_at__gte=start, created_at__lt=end)
        returned = ReturnedTopUp.objects.filter(payout_id__in=paid_out.values("pk")).values("top_up_id")
        repaid = set(Transfer.objects.filter(pk__in=returned, via=bill.provider).values_list("reference", flat=True))
        numbers = {entry.order_number for entry in bill.entries} | repaid
        numbers |= {reference.rpartition("-")[0] for reference in repaid}  # a mismatch's reference
        for some in _in_batches(numbers - self.orders.keys()):
            self._load_orders(Q(pk__in=some))
        self._load_payouts()
        self._by_hand: Counter[str] = Counter()
        for some in _in_batches({each for entry in bill.entries for each in (entry.order_number, entry.trade_number)}):
            self._load_top_ups_by_hand(some)

    @cached_property
    def refunded_trades(self) -> set[str]:
        """A payment's refund may be in a later day's bill, or in a bill of refunds alone."""
        others = PaymentBill.objects.filter(provider=self._provider, last__gte=self._bill.first)
        contents = others.values_list("content", flat=True).iterator(chunk_size=1)
        return self._bill.refunded_trades.union(
            *(msgspec.json.decode(content, type=_Refunds).refunded_trades for content in contents)
        )

    def by_hand_micro(self, *references: str) -> int | None:
        """What an operator has topped up under one of a payment's numbers."""
        return sum(self._by_hand[folded(reference)] for reference in references) or None

    def _load_top_ups_by_hand(self, references: list[str]) -> None:
        top_ups = transfers_like(references).filter(kind=Kind.TOPUP)
        for reference, micro in top_ups.exclude(via=self._provider).values_list("reference", "amount_micro"):
            self._by_hand[folded(reference)] += micro

    def _load_orders(self, condition: Q) -> None:
        found = Order.objects.filter(condition, provider=self._provider).defer("checkout")
        self.orders.update((order.number, order) for order in found.prefetch_related("mismatches"))

    def _load_payouts(self) -> None:
        order_of = {paid.reference: number for number, order in self.orders.items() for paid in credited_trades(order)}
        for references in _in_batches(order_of):
            top_ups = Transfer.objects.filter(kind=Kind.TOPUP, via=self._provider, reference__in=references)
            reference_of = dict(top_ups.exclude(reference="").values_list("pk", "reference"))
            returns = ReturnedTopUp.objects.filter(top_up_id__in=reference_of)
            top_up_of = dict(returns.values_list("payout_id", "top_up_id"))
            for payout in Transfer.objects.filter(pk__in=top_up_of).order_by("pk"):
                number = order_of[reference_of[top_up_of[payout.pk]]]
                self.payouts[number].append(Payout(payout.pk, -payout.amount_micro, day_of(payout.created_at)))


def _in_batches(keys: Collection[str]) -> Iterator[list[str]]:
    listed = list(keys)
    return (listed[start : start + KEYS_A_QUERY] for start in range(0, len(listed), KEYS_A_QUERY))
