"""What is left of a closed account's invoices: their amounts, numbers and dates."""

from collections.abc import Collection

from django.db.models import Q
from django.db.models.functions import Lower

from accounts.models import Account, customer_actor
from finance.invoices.models import COMPANY_FIELDS, Buyer, InvoiceRequest, Title


def _theirs(account: Account) -> Q:
    """Its own, and those of a team that it had made out to a person."""
    return Q(wallet=account.wallet_id) | Q(actor=customer_actor(account.pk), buyer=Buyer.PERSON)


def words_of(account: Account, *fields: str) -> set[str]:
    """What these fields have held, which staff may have repeated in a note."""
    tables = Title.objects.filter(_theirs(account)), InvoiceRequest.objects.filter(_theirs(account))
    return {word for rows in tables for row in rows.values_list(*fields) for word in row if word}


def erase(account: Account, addresses: Collection[str], erased: str) -> None:
    Title.objects.filter(_theirs(account)).delete()
    blanks = dict.fromkeys([*COMPANY_FIELDS, "email", "note"], "")
    InvoiceRequest.objects.filter(_theirs(account)).update(name=erased, **blanks)
    for of_teams in Title.objects.all(), InvoiceRequest.objects.all():
        of_teams.alias(lower_email=Lower("email")).filter(lower_email__in=addresses).update(email="")
