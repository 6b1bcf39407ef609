"""Cash returned to a customer."""

import re
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from accounts.models import Owner
from common.errors import Conflict, InsufficientBalance, Invalid
from ledger.books import Books
from ledger.models import Credit, Kind, Transfer, Wallet
from ledger.money import format_yuan
from wallets import credits
from wallets.funds import unheld_cash
from wallets.invoiced import VIA_BONUS, invoiced_micro, position_of
from wallets.models import ReturnedTopUp
from wallets.topups import post_once


class Effect(NamedTuple):
    """What a payout of some amount would do."""

    bonuses: list[Credit]  # that it ends
    spent_bonus_micro: int  # is taken from cash as well
    payable_micro: int  # the most that may be paid out, if these bonuses end
    short_of_last_bonus_micro: int  # the largest payout that would not reach the last of them
    top_up_id: int | None  # of the order that it names


@transaction.atomic
def pay_out(
    owner: Owner, amount_micro: int, reference: str, actor: str, *, note: str, order: str = ""
) -> tuple[Transfer, bool]:
    """Answers the transfer and whether it is new. `order` is the number of the online payment that it returns."""
    if amount_micro <= 0:
        raise Invalid(_("A payout must be above zero."), "amount")
    Books([owner.wallet_id])  # from here on, nothing of this wallet's can change
    if first := Transfer.objects.filter(kind=Kind.PAYOUT, via="", reference=reference).exclude(reference="").first():
        if not _names(first, order):
            raise Conflict(_("This reference was already used for another order."), "reference")
        return post_once(owner, Kind.PAYOUT, -amount_micro, reference, actor, note=note)
    effect = effect_of(owner, amount_micro, order)
    if amount_micro > effect.payable_micro:
        message = _(
            "At most %s yuan can be paid out: the cash that is not held, owed or needed to cover a spent bonus."
        )
        raise InsufficientBalance(message % format_yuan(_most_payable(owner, amount_micro, order)), "amount")
    _spare_invoiced(owner, amount_micro, returns_a_payment=bool(order))
    reason = _("The top-up that earned this bonus was paid back.")
    for bonus in effect.bonuses:
        credits.end(bonus, reason, actor)
        if bonus.spent_micro:
            post_once(
                owner, Kind.ADJUSTMENT, -bonus.spent_micro, f"bonus-{bonus.pk}", actor, note=reason, via=VIA_BONUS
            )
    payout, is_new = post_once(owner, Kind.PAYOUT, -amount_micro, reference, actor, note=note)
    if effect.top_up_id:
        ReturnedTopUp.objects.create(payout_id=payout.pk, top_up_id=effect.top_up_id)
    return payout, is_new


def effect_of(owner: Owner, amount_micro: int, order: str = "") -> Effect:
    top_up_id = _top_up_of(owner, order, amount_micro) if order else None
    reached = _undo(_standing_payments(owner.wallet_id), amount_micro, top_up_id)
    # A bonus that an operator has voided is still taken back; one that an earlier payout reached is not taken twice.
    taken_back = Transfer.objects.filter(kind=Kind.ADJUSTMENT, via=VIA_BONUS).exclude(reference="")
    earned = {
        f"bonus-{bonus.pk}": bonus for bonus in Credit.objects.filter(wallet=owner.wallet_id, top_up_id__in=reached)
    }
    for reference in taken_back.filter(reference__in=earned).values_list("reference", flat=True):
        del earned[reference]
    bonuses = [bonus for bonus in earned.values() if bonus.spent_micro or not bonus.ended_at]
    spent = sum(bonus.spent_micro for bonus in bonuses)
    cash = unheld_cash(owner, without={bonus.pk for bonus in bonuses})
    owed = Wallet.objects.get(pk=owner.wallet_id).owed_micro
    short_of_last = max((reached[bonus.top_up_id or 0] for bonus in bonuses), default=0)
    return Effect(bonuses, spent, max(cash - owed - spent, 0), short_of_last, top_up_id)


def _most_payable(owner: Owner, asked_micro: int, order: str) -> int:
    """A smaller payout may reach fewer bonuses, and so have more cash to draw on."""
    micro = min(asked_micro, unheld_cash(owner))
    while (effect := effect_of(owner, micro, order)).payable_micro < micro:
        micro = max(effect.payable_micro, effect.short_of_last_bonus_micro)
    return micro


def _spare_invoiced(owner: Owner, amount_micro: int, *, returns_a_payment: bool) -> None:
    if not invoiced_micro(owner.wallet_id):
        return
    most = position_of(owner.wallet_id).uninvoiced_micro(returns_a_payment=returns_a_payment)
    if amount_micro > most:
        message = _(
            "At most %s yuan can be paid out, because the rest is invoiced. Refuse or void the invoice request first."
        )
        raise InsufficientBalance(message % format_yuan(most), "amount")


def _names(payout: Transfer, order: str) -> bool:
    returned = ReturnedTopUp.objects.filter(payout_id=payout.pk)
    if not order:
        return not returned.exists()
    return returned.filter(top_up_id__in=_top_ups_of(payout.wallet_id, order).values("pk")).exists()


def _top_ups_of(wallet_id: int, order: str) -> QuerySet[Transfer]:
    """A payment that was credited after a review has the order's number and a suffix as its reference."""
    paid = Transfer.objects.filter(kind=Kind.TOPUP, wallet=wallet_id, system_account="cash").exclude(via="")
    return paid.filter(reference__regex=rf"^{re.escape(order)}(-[0-9]+)?$")


def _top_up_of(owner: Owner, order: str, amount_micro: int) -> int:
    """Of an order that was paid twice, the later payment goes back first."""
    left = {top_up.pk: _unreturned_micro(top_up) for top_up in _top_ups_of(owner.wallet_id, order)}
    if not left:
        raise Invalid(_("No paid order of this wallet has that number."), "order")
    if amount_micro > (most := max(left.values())):
        raise Invalid(_("Only %s yuan of that order has not been returned.") % format_yuan(most), "amount")
    return max(top_up_id for top_up_id, micro in left.items() if micro >= amount_micro)


def _unreturned_micro(top_up: Transfer) -> int:
    payouts = Transfer.objects.filter(pk__in=ReturnedTopUp.objects.filter(top_up_id=top_up.pk).values("payout_id"))
    return top_up.amount_micro + payouts.aggregate(micro=Sum("amount_micro", default=0))["micro"]


def _standing_payments(wallet_id: int) -> dict[int, int]:
    """What earlier payouts have left of each payment, oldest first. An advance is paid in when it is repaid."""
    history = Transfer.objects.filter(wallet=wallet_id, kind__in=[Kind.TOPUP, Kind.REPAYMENT, Kind.PAYOUT]).order_by(
        "id"
    )
    named = dict(ReturnedTopUp.objects.filter(payout_id__in=history.values("pk")).values_list("payout_id", "top_up_id"))
    standing: dict[int, int] = {}
    for transfer in history:
        if transfer.kind == Kind.PAYOUT:
            _undo(standing, -transfer.amount_micro, named.get(transfer.pk))
        elif paid_in := transfer.amount_micro - (transfer.owed_micro or 0):
            standing[transfer.pk] = paid_in
    return standing


def _undo(standing: dict[int, int], micro: int, first: int | None) -> dict[int, int]:
    """Take `micro` off the payments, `first` and then the newest. Answers those reached, each with what went before."""
    reached, whole_micro = {}, micro
    while micro and standing:
        top_up_id = first if first in standing else next(reversed(standing))
        undone = min(micro, standing[top_up_id])
        reached[top_up_id] = whole_micro - micro
        micro -= undone
        standing[top_up_id] -= undone
        if not standing[top_up_id]:
            del standing[top_up_id]
    return reached
