"""Posting a call's legs, and posting them back."""

from collections.abc import Collection, Iterable
from datetime import datetime

from ledger.books import Books
from ledger.models import Credit, Kind
from wallets.sources import Leg

_CHARGE, _REFUND = Kind.CHARGE.value, Kind.REFUND.value


def charge(books: Books, legs: Iterable[Leg], call_id: int, note: str = "", actor: str = "") -> None:
    for leg in legs:
        if leg.credit_id:
            books.post_credit(leg.wallet_id, leg.credit_id, _CHARGE, -leg.micro, call_id, note=note, actor=actor)
        else:
            books.post(leg.wallet_id, _CHARGE, -leg.micro, call_id, note=note, actor=actor)


def ended_credits(legs: Iterable[Leg], now: datetime) -> set[int]:
    """Read it with the wallets locked."""
    credits = Credit.objects.filter(pk__in={leg.credit_id for leg in legs if leg.credit_id})
    return {credit.pk for credit in credits if credit.has_ended(now)}


def give_back(books: Books, legs: Iterable[Leg], ended: Collection[int], call_id: int, note: str, actor: str) -> None:
    """Each leg returns to where it came from. What returns to a credit that has `ended` lapses at once."""
    for leg in legs:
        if not leg.credit_id:
            books.post(leg.wallet_id, _REFUND, leg.micro, call_id, note=note, actor=actor)
            continue
        books.post_credit(leg.wallet_id, leg.credit_id, _REFUND, leg.micro, call_id, note=note, actor=actor)
        if leg.credit_id in ended:
            books.post_credit(leg.wallet_id, leg.credit_id, Kind.LAPSE.value, -leg.micro)
