from django.db import transaction
from django.utils.translation import gettext as _

from billing.amending import Amendments, wallets_of_calls
from billing.models import Amendment, AmendmentKind, Call
from common import db
from common.errors import Conflict, Invalid
from ledger import events
from ledger.books import Books
from ledger.money import format_yuan

REFUNDED = "billing.refund"


@transaction.atomic
def refund(call: Call, reason: str, actor: str, *, amount_micro: int | None = None, reference: str = "") -> int:
    """Return some of what a call was charged, or with no amount all the rest. Answers its refunds in all.

    Each reference returns money once.
    """
    if not reason.strip():
        raise Invalid(_("A refund needs a reason."), "reason")
    if amount_micro is not None and not reference:
        raise Invalid(_("A refund of an amount needs a reference."), "reference")
    amendments = Amendments(Books(wallets_of_calls([call])), [call])
    refunded_before = call.refunded_micro
    if reference and _was_refunded(call, reference, amount_micro):
        return refunded_before
    micro = refundable(call, amount_micro)
    if micro:
        amendments.add(call, AmendmentKind.REFUND, reference, reason, actor, returned_micro=micro)
        amendments.save()
        about = {"account": call.account_id, "team": call.team_id or "", "model": call.model.name}
        events.log(REFUNDED, actor, request_id=call.request_id, amount_micro=micro, detail={"reason": reason}, **about)
    return refunded_before + micro


def refundable(call: Call, amount_micro: int | None) -> int:
    """The amount, if the call has that much left to refund, or with no amount all that it has."""
    standing = call.latest.paid_micro
    if amount_micro is None:
        return standing
    if amount_micro <= 0:
        raise Invalid(_("A refund must be above zero."), "amount")
    if amount_micro > standing:
        raise Invalid(_("Only %s yuan of this call has not been refunded.") % format_yuan(standing), "amount")
    return amount_micro


def _was_refunded(call: Call, reference: str, amount_micro: int | None) -> bool:
    # The wallets' locks do not stop the same reference for another customer's call.
    db.advisory_lock(f"refund {reference}")
    first = Amendment.objects.filter(kind=AmendmentKind.REFUND, reference=reference).exclude(reference="").first()
    if first and (first.call_id != call.pk or amount_micro not in (None, first.returned_micro)):
        raise Conflict(_("This reference was already used for another call or amount."), "reference")
    return first is not None
