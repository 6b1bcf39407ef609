"""Telling a customer that their plan could not renew itself."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from ledger.models import Event
from ledger.templatetags.money import yuan
from notices.letters import Letter
from notices.models import Email
from sales.purchases.models import Obstacle, Renewal


@transaction.atomic
def queue_emails() -> None:
    untold = Renewal.objects.exclude(untold=None).select_related("account")
    for renewal in untold.select_for_update(of=["self"], skip_locked=True):
        if settings.EMAIL_IS_SET_UP and (recipient := renewal.account.email):
            Email.objects.create(event_id=renewal.untold_id, recipient=recipient, language=renewal.language)
        Renewal.objects.filter(pk=renewal.pk).update(untold=None)


def write(event: Event) -> Letter:
    detail: dict[str, Any] = event.detail or {}
    context = {
        "plan": detail["plan"],
        "price": yuan(event.amount_micro),
        "cause": Obstacle(detail["obstacle"]).label,
        "ends_at": datetime.fromisoformat(detail["ends_at"]),
        "is_tried_again": detail["renews"],
    }
    return _("Your plan could not renew itself"), "notices/renewal_failed.txt", context
