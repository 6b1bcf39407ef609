"""Asking for an invoice. From then until it is refused or voided, its amount counts as invoiced."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import InvoiceBasis, Owner, Site
from common import db
from common.errors import Conflict, Invalid
from finance.invoices.models import FEN_MICRO, SPECIAL_FIELDS, Buyer, InvoiceRequest, InvoiceType, Title
from finance.invoices.titles import copy_of, lock_open_wallet, title_of
from ledger import events
from ledger.templatetags.money import yuan
from wallets.invoiced import Position, add_invoiced, position_of


def earned_micro(position: Position, basis: str) -> int:
    """What all of a wallet's invoices may add up to. It is never more than the customer has really paid."""
    if basis == InvoiceBasis.PAID_IN:
        return position.received_micro
    return min(position.spent_micro, position.received_micro)


def left_micro(position: Position, basis: str) -> int:
    """In whole fen, as invoices are. The rest waits for the next one."""
    if basis == InvoiceBasis.NONE:
        return 0
    left = max(earned_micro(position, basis) - position.invoiced_micro, 0)
    return left - left % FEN_MICRO


def invoiceable_micro(owner: Owner) -> int:
    return left_micro(position_of(owner.wallet_id), Site.current().invoice_basis)


@transaction.atomic
def ask(
    owner: Owner,
    amount_micro: int,
    actor: str,
    *,
    type: str = InvoiceType.ORDINARY.value,
    note: str = "",
    reference: str = "",
) -> tuple[InvoiceRequest, bool]:
    """Answers the request and whether it is new. A `reference` asks once."""
    if amount_micro <= 0 or amount_micro % FEN_MICRO:
        raise Invalid(_("An invoice is for an amount above zero, with at most 2 decimals."), "amount")
    lock_open_wallet(owner)
    asked = {"wallet_id": owner.wallet_id, "amount_micro": amount_micro, "type": type, "note": note}
    if reference and (earlier := _earlier(reference, asked)):
        return earlier, False
    if Site.current().invoice_basis == InvoiceBasis.NONE:
        raise Conflict(_("This site takes no invoice requests."))
    title = _title_for(owner, type)
    if amount_micro > (left := invoiceable_micro(owner)):
        raise Invalid(_("At most %s can be invoiced now.") % yuan(left), "amount")
    request = InvoiceRequest.objects.create(**asked, **copy_of(title), reference=reference, actor=actor)
    add_invoiced(owner.wallet_id, amount_micro)
    log("invoice.requested", request, actor)
    return request, True


def log(type: str, request: InvoiceRequest, actor: str, **detail: str) -> None:
    named: dict[str, Any] = {request.owner.kind: request.owner.pk}
    events.log(type, actor, amount_micro=request.amount_micro, detail={"invoice": str(request), **detail}, **named)


def _earlier(reference: str, asked: dict[str, Any]) -> InvoiceRequest | None:
    db.advisory_lock(f"invoice reference {reference}")  # a wallet's lock does not stop it for another wallet
    earlier = InvoiceRequest.objects.filter(reference=reference).first()
    if earlier and any(getattr(earlier, field) != value for field, value in asked.items()):
        raise Conflict(_("This reference was already used for another invoice request."), "reference")
    return earlier


def _title_for(owner: Owner, type: str) -> Title:
    title = title_of(owner)
    if title is None or not title.email:
        raise Invalid(_("Save an invoice title and an email address first."))
    if type == InvoiceType.SPECIAL:
        if title.buyer == Buyer.PERSON:
            raise Invalid(_("A special VAT invoice cannot be made out to a person."), "type")
        if not all(getattr(title, field) for field in SPECIAL_FIELDS):
            message = _(
                "A special VAT invoice needs the title's address, phone, bank and bank account. Add them first."
            )
            raise Invalid(message, "type")
    return title
