"""What finance records of each request. Each function acts on all or on none, and says how many it changed."""

import re
from collections.abc import Collection, Mapping

from django.db import transaction
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict, Invalid, NotFound
from common.forms import half_width
from finance.invoices.asking import log
from finance.invoices.models import OWNERS, InvoiceRequest, State
from ledger.books import Books
from wallets.invoiced import add_invoiced

MOST_AT_ONCE = 200
# A digital invoice has 20 digits. An older one has 8, which may follow its code of 10 or 12.
_NUMBER = re.compile(r"[0-9]{8}|[0-9]{18}|[0-9]{20}")


def checked_number(typed: str) -> str:
    number = "".join(half_width(typed).split())
    if not _NUMBER.fullmatch(number):
        raise Invalid(_("An invoice number has 20 digits, or 8 on an older invoice."), "number")
    return number


@transaction.atomic
def issue(numbers: Mapping[int, str], actor: str) -> int:
    """`numbers` has the number of the invoice that was issued for each request's id."""
    numbers = {pk: checked_number(number) for pk, number in numbers.items()}
    changed = 0
    for request in _locked(numbers):
        number = numbers[request.pk]
        if request.state == State.ISSUED and request.number == number:
            continue
        _require(request, State.WAITING)
        if other := InvoiceRequest.objects.filter(number=number).first():
            message = _("The invoice number %(number)s is already that of request %(request)s.")
            raise Conflict(message % {"number": number, "request": other}, "number")
        request.state, request.number, request.issued_at = State.ISSUED, number, db.now()
        request.save(update_fields=["state", "number", "issued_at"])
        log("invoice.issued", request, actor, invoice_number=number)
        changed += 1
    return changed


def refuse(ids: Collection[int], reason: str, actor: str) -> int:
    return _end(ids, State.WAITING, State.REFUSED, reason, actor)


def void(ids: Collection[int], reason: str, actor: str) -> int:
    """For invoices that were cancelled or reversed (红冲) at the tax bureau."""
    return _end(ids, State.ISSUED, State.VOIDED, reason, actor)


@transaction.atomic
def _end(ids: Collection[int], before: State, after: State, reason: str, actor: str) -> int:
    """The amount can be invoiced or paid out again."""
    if not reason.strip():
        raise Invalid(_("Give the customer a reason."), "reason")
    requests = [request for request in _locked(ids) if request.state != after]
    Books({request.wallet_id for request in requests})
    for request in requests:
        _require(request, before)
        request.state, request.reason, request.ended_at = after, reason, db.now()
        request.save(update_fields=["state", "reason", "ended_at"])
        add_invoiced(request.wallet_id, -request.amount_micro)
        log(f"invoice.{after.value}", request, actor, reason=reason)
    return len(requests)


def _locked(ids: Collection[int]) -> list[InvoiceRequest]:
    db.advisory_lock("invoice decisions")  # they are few, so they simply take turns
    requests = list(InvoiceRequest.objects.filter(pk__in=list(ids)).select_related(*OWNERS).order_by("id"))
    if missing := set(ids) - {request.pk for request in requests}:
        raise NotFound(_("No invoice request has the id %d.") % min(missing))
    return requests


def _require(request: InvoiceRequest, state: State) -> None:
    if request.state != state:
        message = _("Nothing was changed, because request %(request)s is now in the state “%(state)s”.")
        raise Conflict(message % {"request": request, "state": request.get_state_display()})
