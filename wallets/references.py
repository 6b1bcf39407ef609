"""References that a person typed. `BK001`, `bk 001` and `ＢＫ００１` are one payment; in the API they are three."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Owner
from common import db
from common.errors import Conflict
from common.folding import Folded, folded
from ledger.models import Kind, Transfer
from ledger.templatetags.money import yuan
from wallets import payouts, topups


def transfers_like(references: Iterable[str]) -> QuerySet[Transfer]:
    with_reference = Transfer.objects.exclude(reference="").alias(folded=Folded("reference"))
    return with_reference.filter(folded__in={folded(reference) for reference in references})


def earlier_top_ups(references: Iterable[str]) -> dict[str, Transfer]:
    """The first top-up, to any wallet, that each of these could be. The keys are `folded` references."""
    newest_first = transfers_like(references).filter(kind=Kind.TOPUP).order_by("-id")
    return {folded(transfer.reference): transfer for transfer in newest_first}


def lock_typed_references() -> None:
    """Until the transaction ends, so that two spellings entered at once meet. Take it before any wallet."""
    db.advisory_lock("typed references")


@transaction.atomic
def top_up_by_hand(
    owner: Owner,
    amount_micro: int,
    reference: str,
    actor: str,
    *,
    note: str = "",
    bonus: bool = False,
    on_credit: bool = False,
) -> tuple[Transfer, bool]:
    """Like `top_up`, but refuses a reference that an earlier top-up has in any spelling, unless this is its replay."""
    lock_typed_references()
    if earlier := earlier_top_ups([reference]).get(folded(reference)):
        posted = (earlier.reference, earlier.via, earlier.wallet_id, earlier.amount_micro, earlier.note)
        if posted != (reference, "", owner.wallet_id, amount_micro, note):
            raise Conflict(held_back(earlier), "reference")
    return topups.top_up(owner, amount_micro, reference, actor, note=note, bonus=bonus, on_credit=on_credit)


@transaction.atomic
def repay_by_hand(owner: Owner, amount_micro: int, reference: str, actor: str, *, note: str) -> tuple[Transfer, bool]:
    _refuse_another_spelling(Kind.REPAYMENT, reference)
    return topups.repay(owner, amount_micro, reference, actor, note=note)


@transaction.atomic
def pay_out_by_hand(
    owner: Owner, amount_micro: int, reference: str, actor: str, *, note: str, order: str
) -> tuple[Transfer, bool]:
    _refuse_another_spelling(Kind.PAYOUT, reference)
    return payouts.pay_out(owner, amount_micro, reference, actor, note=note, order=order)


def _refuse_another_spelling(kind: Kind, reference: str) -> None:
    lock_typed_references()
    if earlier := transfers_like([reference]).filter(kind=kind).exclude(reference=reference).first():
        message = _("This was recorded before as “%s”. If it is another payment, give it a reference of its own.")
        raise Conflict(message % earlier.reference, "reference")


def held_back(earlier: Transfer) -> str:
    owners = Transfer.objects.values_list("wallet__account", "wallet__team").get(pk=earlier.pk)
    return _(
        "Not credited: the top-up of %(amount)s to %(owner)s at %(time)s has the reference “%(reference)s”. "
        "If this is another payment, give it a reference of its own."
    ) % {
        "amount": yuan(earlier.amount_micro),
        "owner": next(filter(None, owners)),
        "time": f"{timezone.localtime(earlier.created_at):%Y-%m-%d %H:%M}",
        "reference": earlier.reference,
    }
