"""Removing a closed account's names, and its email and network addresses, from every table that may have them.

This is the one place that changes rows which are otherwise immutable. It changes their words, and never an amount.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pgtrigger
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from accounts.emails import unconfirmed_address
from accounts.models import Account
from billing.models import Amendment, Correction, ParkedCall
from finance.invoices import erasing as invoices
from finance.invoices.models import InvoiceRequest
from ledger.models import Credit, Event, Kind, Transfer
from notices.models import Email
from sales.payments.models import Mismatch
from sales.purchases.models import Undoing

ERASED = "***"

# In the detail of an event: what is personal as a whole, and what staff wrote freely and may have mentioned it in.
PERSONAL_FIELDS = {"account": ("name", "email"), "key": ("name", "addresses")}  # by the first word of the event's type
KEY_NAME = "key"  # in any type of event
FREE_TEXTS = ("note", "reason")

_GUARDS = (
    "ledger.Event:only_the_review_changes",
    "ledger.Transfer:immutable",
    "billing.Amendment:immutable",
    "purchases.Undoing:immutable",
)


class Details(NamedTuple):
    names: set[str]
    addresses: set[str]  # in lower case


def personal_details(account: Account) -> Details:
    """All that the account has ever been called, or been written to at."""
    known = {"name": {account.name}, "email": {account.email, unconfirmed_address(account)}}
    changes = Event.objects.filter(account=account.pk, type__in=["account.created", "account.changed"])
    for detail in changes.values_list("detail", flat=True):
        for field, values in known.items():
            values.update((detail or {}).get(field, {}).values())
    known["email"].update(Email.objects.filter(account=account).values_list("recipient", flat=True))
    known["name"].update(invoices.words_of(account, "name", "tax_number", "address", "phone", "bank_account"))
    known["email"].update(invoices.words_of(account, "email"))
    return Details(set(filter(None, known["name"])), {address.lower() for address in known["email"] if address})


def erase(account: Account, details: Details) -> None:
    account.keys.update(name=ERASED, addresses=[])
    _erase_emails(account, details.addresses)
    invoices.erase(account, details.addresses, ERASED)
    scrub = _scrubber(details.names | details.addresses)
    written: dict[str, list[QuerySet[Any]]] = {
        "note": [
            Transfer.objects.filter(wallet=account.wallet_id).exclude(kind=Kind.CHARGE),
            Credit.objects.filter(wallet=account.wallet_id),
            Mismatch.objects.filter(order__account=account),
        ],
        "reason": [
            Amendment.objects.filter(call__account=account),
            Correction.objects.filter(account=account.pk),
            Undoing.objects.filter(purchase__account=account),
            InvoiceRequest.objects.filter(wallet=account.wallet_id),
        ],
        "write_off_reason": [ParkedCall.objects.filter(account=account)],
        "review_note": [Event.objects.filter(account=account.pk)],
    }
    if teams := _teams_paid_from(account):
        written["note"].append(Transfer.objects.filter(kind=Kind.REFUND, wallet__team__in=teams))
    with pgtrigger.ignore(*_GUARDS):
        for column, tables in written.items():
            for rows in tables:
                _scrub_column(rows, column, scrub)
        for event in Event.objects.filter(account=account.pk, detail__isnull=False).iterator():
            if (detail := _erased_detail(event, scrub)) != event.detail:
                Event.objects.filter(pk=event.pk).update(detail=detail)


def _teams_paid_from(account: Account) -> list[str]:
    """A refund's reason is also noted on the statement of the team that paid."""
    amended = Amendment.objects.filter(call__account=account, call__team__isnull=False)
    return list(amended.order_by().values_list("call__team", flat=True).distinct())


def _erase_emails(account: Account, addresses: set[str]) -> None:
    Email.objects.filter(Q(account=account) | Q(event__account=account.pk)).delete()
    # Such as a team's alert. One that is still waiting looks its recipient up again.
    others = Email.objects.alias(address=Lower("recipient")).filter(address__in=addresses)
    others.update(recipient="", error="")


def _scrubber(words: set[str]) -> Callable[[str], str]:
    """Replaces each word, but not where it is only part of a longer one, as Li is of List."""
    if not words:
        return str
    longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return partial(re.compile(rf"(?<![a-z0-9])(?:{longest_first})(?![a-z0-9])", re.IGNORECASE).sub, ERASED)


def _scrub_column(rows: QuerySet[Any], column: str, scrub: Callable[[str], str]) -> None:
    for text in rows.exclude(**{column: ""}).order_by().values_list(column, flat=True).distinct():
        if (scrubbed := scrub(text)) != text:
            rows.filter(**{column: text}).update(**{column: scrubbed})


def _erased_detail(event: Event, scrub: Callable[[str], str]) -> dict[str, Any]:
    personal = (KEY_NAME, *PERSONAL_FIELDS.get(event.type.partition(".")[0], ()))
    detail = {field: value for field, value in (event.detail or {}).items() if field not in personal}
    return detail | {field: scrub(detail[field]) for field in FREE_TEXTS if isinstance(detail.get(field), str)}
