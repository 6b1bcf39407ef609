"""Low-balance thresholds, and finding the transfers that crossed them.

A wallet's transfers are written under its lock, so unlike the log's events they do commit in order. Each carries the
cash and the credit after it, so a dip shows even when a top-up has followed.
"""

from datetime import datetime

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account, Owner
from billing.callers import present_payer
from common import db
from common.errors import Invalid
from common.limits import EARLIEST_TIME
from ledger import events
from ledger.models import Credit, CreditKind, Transfer
from ledger.money import format_yuan
from notices.models import LOW_BALANCE, Alert, Email, recipient_for

TRANSFERS_A_STEP = 100_000  # of one wallet
MAX_STEPS_A_ROUND = 20

_UNSEEN = "FROM ledger_transfer WHERE wallet_id = alert.wallet_id AND (created_at, id) > (seen_at, seen_id)"
_READ_ON = f"""
    WITH moved AS (
        SELECT alert.wallet_id, found.* FROM notices_alert alert, LATERAL (
            SELECT count(*) AS transfers, max(created_at) AS last_at, max(id) AS last_id,
                array_agg(id) FILTER (
                    WHERE after_micro < threshold_micro AND after_micro - change_micro >= threshold_micro
                ) AS crossings
            FROM (
                SELECT id, created_at, balance_micro + coalesce(credit_balance_micro, 0) AS after_micro,
                    amount_micro + coalesce(credit_micro, 0) AS change_micro
                {_UNSEEN} ORDER BY created_at, id LIMIT %(step)s
            ) unseen
        ) found WHERE transfers > 0 AND alert.wallet_id = coalesce(%(wallet)s, alert.wallet_id)
    )
    UPDATE notices_alert SET seen_at = last_at, seen_id = last_id FROM moved
    WHERE notices_alert.wallet_id = moved.wallet_id RETURNING transfers, crossings
"""


def alerts() -> QuerySet[Alert]:
    return Alert.objects.select_related("wallet__account", "wallet__team__owner").order_by("pk")


def check_can_email(owner: Owner) -> None:
    """Customers set alerts in order to get an email. An operator may want only the webhook's event."""
    if not settings.EMAIL_IS_SET_UP:
        raise Invalid(_("This site does not send email."))
    if not recipient_for(owner):
        raise Invalid(_("Your account has no email address to send alerts to."))


@transaction.atomic
def set_alert(owner: Owner, threshold_micro: int | None, actor: str, language: str | None = None) -> None:
    """Watch the wallet from now on, or with no threshold stop watching it."""
    if threshold_micro is not None and threshold_micro <= 0:
        raise Invalid(_("A threshold must be above zero."), "threshold")
    _read_on(owner.wallet_id)  # what happened under the old threshold is judged by it
    alert = Alert.objects.filter(pk=owner.wallet_id).first()
    named = {owner.kind: owner.pk}
    if threshold_micro is not None:
        if alert is None:
            seen_at, seen_id = _last_transfer(owner.wallet_id)
            alert = Alert(wallet_id=owner.wallet_id, seen_at=seen_at, seen_id=seen_id)
        changes = {"threshold_micro": threshold_micro, "language": language or alert.language or settings.LANGUAGE_CODE}
        events.save_changes(alert, changes, "alert.changed", actor, None, **named)
    elif alert:
        alert.delete()
        detail = {"threshold": {"from": format_yuan(alert.threshold_micro), "to": None}}
        events.log("alert.changed", actor, detail=detail, **named)


def find_crossings() -> None:
    for _step in range(MAX_STEPS_A_ROUND):
        if not _read_on():
            return


@transaction.atomic
def _read_on(wallet_id: int | None = None) -> bool:
    """Report the crossings among one wallet's unseen transfers, or every wallet's. True if more may be waiting."""
    db.advisory_lock("balance alerts")
    with connection.cursor() as cursor:
        cursor.execute(_READ_ON, {"wallet": wallet_id, "step": TRANSFERS_A_STEP})
        moved = cursor.fetchall()
    crossings = Transfer.objects.filter(pk__in=[pk for _count, found in moved for pk in found or ()]).order_by("pk")
    crossed = alerts().in_bulk({transfer.wallet_id for transfer in crossings})
    for transfer in crossings:
        _report(crossed[transfer.wallet_id], transfer)
    return any(count == TRANSFERS_A_STEP for count, _found in moved)


def _report(alert: Alert, transfer: Transfer) -> None:
    owner, credit_micro = alert.owner, transfer.credit_balance_micro or 0
    if transfer.balance_micro + credit_micro + _untouched_allowance_micro(owner) >= alert.threshold_micro:
        return
    detail = {
        "threshold": format_yuan(alert.threshold_micro),
        "balance": format_yuan(transfer.balance_micro),
        "credit": format_yuan(credit_micro),
        "crossed_at": timezone.localtime(transfer.created_at),
    }
    event = events.log(LOW_BALANCE, "", detail=detail, **{owner.kind: owner.pk})
    if settings.EMAIL_IS_SET_UP and (recipient := recipient_for(owner)):
        Email.objects.create(event=event, recipient=recipient, language=alert.language)


def _untouched_allowance_micro(owner: Owner) -> int:
    """A span is on no transfer until a call draws on it. Without it, each refill would look like a loss."""
    span = present_payer(owner).allowance if isinstance(owner, Account) else None
    if span is None or Credit.objects.filter(kind=CreditKind.ALLOWANCE, via="", reference=span.reference).exists():
        return 0
    return span.amount_micro


def _last_transfer(wallet_id: int) -> tuple[datetime, int]:
    history = Transfer.objects.filter(wallet_id=wallet_id).order_by("created_at", "id")
    return history.values_list("created_at", "id").last() or (EARLIEST_TIME, 0)
