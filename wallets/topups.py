"""Money that enters or leaves a wallet other than for a call. Each reference moves money once."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Owner
from common import db
from common.errors import Conflict, Invalid
from ledger import events
from ledger.books import Books
from ledger.models import Kind, Transfer


class Posting(NamedTuple):
    owner: Owner
    amount_micro: int
    reference: str
    note: str = ""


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


def post_once(
    owner: Owner, kind: Kind, amount_micro: int, reference: str, actor: str, *, note: str = "", via: str = ""
) -> tuple[Transfer, bool]:
    (is_new,) = post_many(kind, [Posting(owner, amount_micro, reference, note)], actor, via=via)
    return Transfer.objects.get(kind=kind, via=via, reference=reference), is_new


@transaction.atomic
def post_many(kind: Kind, postings: Sequence[Posting], actor: str, *, via: str = "") -> list[bool]:
    """Post all or none. Answers whether each is new."""
    references = sorted({posting.reference for posting in postings})
    if "" in references:
        raise Invalid(_("A reference is required."), "reference")
    books = Books({posting.owner.wallet_id for posting in postings})
    for reference in references:
        # A wallet's lock does not stop the same reference for another wallet.
        db.advisory_lock(f"reference {reference}")
    earlier = Transfer.objects.filter(kind=kind, via=via, reference__in=references).exclude(reference="")
    used = {row[0]: row[1:] for row in earlier.values_list("reference", "wallet_id", "amount_micro", "note")}
    logged = {"type": f"wallet.{kind.value}", "actor": actor, "occurred_at": db.now()}
    log, are_new = [], []
    for owner, amount_micro, reference, note in postings:
        is_new, content = reference not in used, (owner.wallet_id, amount_micro, note)
        if used.setdefault(reference, content) != content:
            raise Conflict(_("This reference was already used with another wallet, amount or note."), "reference")
        if is_new:
            books.post(owner.wallet_id, kind.value, amount_micro, via=via, reference=reference, note=note, actor=actor)
            detail = {"reference": reference, "via": via, "note": note}
            log.append(logged | {owner.kind: owner.pk, "amount_micro": amount_micro, "detail": detail})
        are_new.append(is_new)
    books.save(events.log_many(log))
    return are_new
