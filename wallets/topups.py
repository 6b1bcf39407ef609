"""Money that enters or leaves a wallet other than for a call. Each reference moves money once."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict, Invalid
from ledger import events
from ledger.books import Books
from ledger.models import Kind, Transfer
from wallets.models import Owner


def top_up(
    owner: Owner, amount_micro: int, reference: str, actor: str, *, note: str = "", via: str = ""
) -> tuple[Transfer, bool]:
    """Credit a wallet. Answers the transfer and whether it is new. Each `via` has references of its own."""
    if amount_micro <= 0:
        raise Invalid(_("A top-up must be above zero."), "amount")
    return post_once(owner, Kind.TOPUP, amount_micro, reference, actor, note=note, via=via)


def adjust(owner: Owner, amount_micro: int, reference: str, actor: str, *, reason: str) -> tuple[Transfer, bool]:
    """Correct a balance up or down."""
    if not amount_micro:
        raise Invalid(_("An adjustment cannot be zero."), "amount")
    if not reason.strip():
        raise Invalid(_("An adjustment needs a reason."), "reason")
    return post_once(owner, Kind.ADJUSTMENT, amount_micro, reference, actor, note=reason)


@transaction.atomic
def post_once(
    owner: Owner, kind: Kind, amount_micro: int, reference: str, actor: str, *, note: str = "", via: str = ""
) -> tuple[Transfer, bool]:
    if not reference:
        raise Invalid(_("A reference is required."), "reference")
    books = Books([owner.wallet_id])
    db.take_turn(f"reference {reference}")  # the wallet's lock does not stop the same reference for another wallet
    same_reference = Transfer.objects.filter(kind=kind, via=via, reference=reference)
    if first := same_reference.first():
        if (first.wallet_id, first.amount_micro, first.note) != (owner.wallet_id, amount_micro, note):
            raise Conflict(_("This reference was already used with another wallet, amount or note."), "reference")
        return first, False
    books.post(owner.wallet_id, kind.value, amount_micro, via=via, reference=reference, note=note, actor=actor)
    books.save()
    named: dict[str, Any] = {owner.kind: owner.pk}
    detail = {"reference": reference, "via": via, "note": note}
    events.log(f"wallet.{kind.value}", actor, amount_micro=amount_micro, detail=detail, **named)
    return same_reference.get(), True
