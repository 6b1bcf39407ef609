"""Money that enters or leaves a wallet other than for a call. Each reference moves money once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Owner
from common import db
from common.errors import Conflict, Invalid
from ledger import events
from ledger.books import Books
from ledger.models import Kind, Transfer
from wallets import bonuses


class Posting(NamedTuple):
    owner: Owner
    amount_micro: int
    reference: str
    note: str = ""
    owed_micro: int = 0  # added to what the owner owes


@transaction.atomic
def top_up(
    owner: Owner,
    amount_micro: int,
    reference: str,
    actor: str,
    *,
    note: str = "",
    via: str = "",
    bonus: bool = False,
    on_credit: bool = False,
) -> tuple[Transfer, bool]:
    """Add cash to a wallet. Answers the transfer and whether it is new. Each `via` has references of its own.

    With `bonus` it earns the site's top-up bonus. With `on_credit` it is an advance, which the owner then owes.
    """
    if amount_micro <= 0:
        raise Invalid(_("A top-up must be above zero."), "amount")
    owed_micro = amount_micro if on_credit else 0
    transfer, is_new = post_once(
        owner, Kind.TOPUP, amount_micro, reference, actor, note=note, via=via, owed_micro=owed_micro
    )
    if is_new and bonus and not on_credit:
        bonuses.grant_for(owner, transfer)
    return transfer, is_new


def repay(owner: Owner, amount_micro: int, reference: str, actor: str, *, note: str = "") -> tuple[Transfer, bool]:
    """Record that some of an advance has been paid for. The balance stays as it is."""
    if amount_micro <= 0:
        raise Invalid(_("A repayment must be above zero."), "amount")
    return post_once(owner, Kind.REPAYMENT, 0, reference, actor, note=note, owed_micro=-amount_micro)


def adjust(owner: Owner, amount_micro: int, reference: str, actor: str, *, reason: str) -> tuple[Transfer, bool]:
    """Correct a balance up or down."""
    if not amount_micro:
        raise Invalid(_("An adjustment cannot be zero."), "amount")
    if not reason.strip():
        raise Invalid(_("An adjustment needs a reason."), "reason")
    return post_once(owner, Kind.ADJUSTMENT, amount_micro, reference, actor, note=reason)


def post_once(
    owner: Owner,
    kind: Kind,
    amount_micro: int,
    reference: str,
    actor: str,
    *,
    note: str = "",
    via: str = "",
    owed_micro: int = 0,
) -> tuple[Transfer, bool]:
    (is_new,) = post_many(kind, [Posting(owner, amount_micro, reference, note, owed_micro)], actor, via=via)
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
    used = {each.reference: (each.wallet_id, each.amount_micro, each.note, each.owed_micro or 0) for each in earlier}
    now, log, are_new = db.now(), [], []
    for owner, amount_micro, reference, note, owed_micro in postings:
        content = (owner.wallet_id, amount_micro, note, owed_micro)
        are_new.append(reference not in used)
        if used.setdefault(reference, content) != content:
            raise Conflict(_("This reference was already used with another wallet, amount or note."), "reference")
        if not are_new[-1]:
            continue
        books.post(
            owner.wallet_id,
            kind.value,
            amount_micro,
            owed_micro=owed_micro,
            via=via,
            reference=reference,
            note=note,
            actor=actor,
        )
        detail = {"reference": reference, "via": via, "note": note} | ({"on_credit": True} if owed_micro > 0 else {})
        named: dict[str, Any] = {owner.kind: owner.pk}
        log.append(
            events.EventRow(
                f"wallet.{kind.value}", now, actor, amount_micro=amount_micro or -owed_micro, detail=detail, **named
            )
        )
    books.save(events.log_many(log))
    return are_new
