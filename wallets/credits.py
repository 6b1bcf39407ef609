"""Money that the site gives: granting it, and ending it. wallets.funds decides when it pays."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils.translation import gettext as _
from msgspec.structs import asdict

from accounts.models import Owner
from common import db
from common.errors import Conflict, Invalid
from ledger import events
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.models import Credit, CreditKind, Kind
from wallets.snapshots import OpenCredit
from wallets.sources import Leg

MAX_LIVE_CREDITS = 100  # of one wallet, beside its allowance
MAX_GROUPS = 100
WALLETS_A_LAPSE, MAX_LAPSES_A_ROUND = 200, 20_000
SPENT = F("amount_micro") - F("remaining_micro") - F("lapsed_micro")
GRANTED, ENDED = "wallet.credit", "wallet.credit_ended"

# What has expired, less what live holds reserve of it. A held call may draw on the whole of its span's allowance.
_LAPSING = """
    SELECT id, wallet_id, remaining_micro - held_micro FROM ledger_credit credit, LATERAL (
        SELECT coalesce(sum(
            CASE WHEN kind = 'allowance' AND payer #>> '{allowance,reference}' = reference THEN remaining_micro
            ELSE (credits ->> credit.id::text)::bigint END
        ), 0)::bigint AS held_micro
        FROM wallets_hold hold WHERE hold.expires_at > statement_timestamp()
            AND (hold.wallet_id = credit.wallet_id OR team_wallet_id = credit.wallet_id AND team_micro > 0)
    ) held
    WHERE wallet_id = ANY(%s::bigint[]) AND has_money AND expires_at <= statement_timestamp()
        AND remaining_micro > held_micro
"""


class TooManyCredits(Invalid):
    pass


def live() -> QuerySet[Credit]:
    """Those with money and time left. An allowance also needs its membership to be the one that counts."""
    return Credit.objects.filter(Q(expires_at=None) | Q(expires_at__gt=Now()), has_money=True)


@transaction.atomic
def grant(
    owner: Owner,
    amount_micro: int,
    reference: str,
    actor: str,
    *,
    expires_at: datetime | None = None,
    groups: Collection[str] | None = None,
    note: str = "",
    via: str = "",
    top_up_id: int | None = None,
) -> tuple[Credit, bool]:
    """Give a gift, or with `top_up_id` that top-up's bonus. Answers the credit and whether it is new."""
    if amount_micro <= 0:
        raise Invalid(_("A credit must be above zero."), "amount")
    if groups is not None and not 1 <= len(groups) <= MAX_GROUPS:
        raise Invalid(_("Name from 1 to %d model groups, or leave them out for all.") % MAX_GROUPS, "groups")
    name = {"kind": CreditKind.BONUS.value if top_up_id else CreditKind.GIFT.value, "via": via, "reference": reference}
    terms = {
        "wallet_id": owner.wallet_id,
        "amount_micro": amount_micro,
        "expires_at": expires_at,
        "groups": groups and sorted(set(groups)),
        "note": note,
    }
    books = Books([owner.wallet_id])
    # A wallet's lock does not stop the same reference for another wallet.
    db.advisory_lock(f"credit {reference}")
    if first := Credit.objects.filter(**name).first():
        if terms != {field: getattr(first, field) for field in terms}:
            raise Conflict(_("This reference was already used for another credit."), "reference")
        return first, False
    if expires_at and expires_at <= db.now():
        raise Invalid(_("The expiry must be in the future."), "expires_at")
    if live().filter(wallet=owner.wallet_id).exclude(kind=CreditKind.ALLOWANCE).count() >= MAX_LIVE_CREDITS:
        raise TooManyCredits(_("A wallet can have at most %d live credits.") % MAX_LIVE_CREDITS)
    credit = Credit.objects.create(**name, **terms, top_up_id=top_up_id, actor=actor)
    books.post_credit(owner.wallet_id, credit.pk, Kind.GRANT.value, amount_micro, note=note, actor=actor)
    books.save()
    detail = {"credit": credit.pk, **name, "expires_at": expires_at, "groups": credit.groups, "note": note}
    events.log(GRANTED, actor, amount_micro=amount_micro, detail=detail, **_named(owner))
    credit.refresh_from_db()
    return credit, True


@transaction.atomic
def end(credit: Credit, reason: str, actor: str) -> int:
    """What remains lapses now, and so does whatever is later refunded to it. Answers how much lapsed."""
    if not reason.strip():
        raise Invalid(_("Ending a credit needs a reason."), "reason")
    books = Books([credit.wallet_id])
    credit.refresh_from_db()
    if credit.ended_at:
        return 0
    lapsed_micro = credit.remaining_micro
    if lapsed_micro:
        books.post_credit(credit.wallet_id, credit.pk, Kind.LAPSE.value, -lapsed_micro, note=reason, actor=actor)
        books.save()
    Credit.objects.filter(pk=credit.pk).update(ended_at=Now())
    detail = {"credit": credit.pk, "reason": reason}
    events.log(ENDED, actor, amount_micro=lapsed_micro, detail=detail, **_named(owner_of(credit)))
    credit.refresh_from_db()
    return lapsed_micro


def owner_of(credit: Credit) -> Owner:
    return getattr(credit.wallet, "account", None) or credit.wallet.team


def allowance_used(membership_id: int) -> int:
    """Over all its spans, less refunds."""
    spans = Credit.objects.filter(kind=CreditKind.ALLOWANCE, membership_id=membership_id)
    return int(spans.aggregate(micro=Sum(SPENT, default=0))["micro"])


def open_allowances(books: Books, credits: Iterable[OpenCredit], legs: Iterable[Leg]) -> None:
    """Store each allowance that these legs are the first to draw on. Call it before they are posted."""
    unopened = {credit.id: credit for credit in credits if credit.unopened}
    opened = []
    for leg in legs if unopened else ():
        if (credit := unopened.pop(leg.credit_id or 0, None)) and credit.unopened:
            opened.append(
                Credit(id=credit.id, wallet_id=credit.wallet_id, kind=CreditKind.ALLOWANCE, **asdict(credit.unopened))
            )
            books.post_credit(credit.wallet_id, credit.id, Kind.GRANT.value, credit.remaining_micro)
    if opened:
        Credit.objects.bulk_create(opened)


def lapse_expired() -> None:
    """Put expiry on the books. It changes nothing that can be spent: a credit stops paying by the clock alone."""
    expired = Credit.objects.filter(has_money=True, expires_at__lte=Now()).order_by("expires_at")
    wallet_ids = list(set(expired.values_list("wallet_id", flat=True)[:MAX_LAPSES_A_ROUND]))
    for start in range(0, len(wallet_ids), WALLETS_A_LAPSE):
        with_wallets(set(wallet_ids[start : start + WALLETS_A_LAPSE]), _lapse)


def _lapse(books: Books) -> None:
    for credit_id, wallet_id, micro in db.run(_LAPSING, [db.array(books.balances)]):
        books.post_credit(wallet_id, credit_id, Kind.LAPSE.value, -micro)
    books.save()


def _named(owner: Owner) -> dict[str, Any]:
    return {owner.kind: owner.pk}
