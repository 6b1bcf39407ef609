"""The money of a wallet that an invoice (发票) may name, and how much of it invoices do name.

It stands here because a payout must leave that money alone. The wallet's lock guards it.
"""

from typing import NamedTuple

from django.db.models import F, OuterRef, Q, Subquery, Sum

from ledger.models import VIA_CODE, Kind, Transfer, Wallet
from wallets.models import Invoiced

VIA_BONUS = "bonus"
# Cash that a payout took to cover a spent bonus has paid for calls, as a charge has.
_COVERS_A_BONUS = Q(kind=Kind.ADJUSTMENT, via=VIA_BONUS)
_NOT_SPENDING = [Kind.TOPUP, Kind.OPENING, Kind.ADJUSTMENT, Kind.REBATE, Kind.PAYOUT]


class Position(NamedTuple):
    received_micro: int  # what the customer really paid, less what was paid out or taken back
    spent_micro: int  # cash that went on calls and plans, less refunds
    invoiced_micro: int  # by requests that wait or are issued
    own_micro: int  # cash that is spent or still there, less what is owed for it

    def uninvoiced_micro(self, *, returns_a_payment: bool) -> int:
        """The most that invoices let a payout take. Rebates may leave too, but not as a payment returned."""
        return max((self.received_micro if returns_a_payment else self.own_micro) - self.invoiced_micro, 0)


def invoiced_micro(wallet_id: int) -> int:
    return Invoiced.objects.filter(pk=wallet_id).values_list("amount_micro", flat=True).first() or 0


def add_invoiced(wallet_id: int, micro: int) -> None:
    """Call it with the wallet locked. A negative amount frees money again."""
    Invoiced.objects.get_or_create(pk=wallet_id)
    Invoiced.objects.filter(pk=wallet_id).update(amount_micro=F("amount_micro") + micro)


def position_of(wallet_id: int) -> Position:
    """Charges are too many to read. What was spent is what came in and is no longer there."""
    came_in = Transfer.objects.filter(wallet=OuterRef("pk"), kind__in=_NOT_SPENDING).exclude(_COVERS_A_BONUS)
    summed = came_in.values("wallet").annotate(micro=Sum("amount_micro")).values("micro")
    wallet = Wallet.objects.annotate(came_in_micro=Subquery(summed)).get(pk=wallet_id)
    came_in_micro = int(wallet.came_in_micro or 0)
    return Position(
        received_micro=_received_micro(wallet_id),
        spent_micro=came_in_micro - wallet.balance_micro,
        invoiced_micro=invoiced_micro(wallet_id),
        own_micro=came_in_micro - wallet.owed_micro,
    )


def _received_micro(wallet_id: int) -> int:
    """An advance is received when it is repaid. A code, a rebate or an opening balance never is.

    An adjustment downwards first undoes those upwards. Beyond them it is taken to correct a payment.
    """
    kinds = [Kind.TOPUP, Kind.REPAYMENT, Kind.PAYOUT, Kind.ADJUSTMENT]
    history = Transfer.objects.filter(wallet=wallet_id, kind__in=kinds).exclude(_COVERS_A_BONUS).exclude(via=VIA_CODE)
    received = adjusted = 0
    for kind, amount_micro, owed_micro in history.order_by("id").values_list("kind", "amount_micro", "owed_micro"):
        if kind == Kind.ADJUSTMENT:
            adjusted += amount_micro
            received += min(adjusted, 0)
            adjusted = max(adjusted, 0)
        else:
            received += amount_micro - (owed_micro or 0)
        received = max(received, 0)
    return received
