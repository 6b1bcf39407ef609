"""The low-balance email."""

from datetime import datetime
from decimal import Decimal
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from accounts.owners import find_owner
from ledger.money import plain, to_yuan
from notices import outbox
from notices.models import Email, recipient_for


def send_due() -> None:
    if settings.EMAIL_IS_SET_UP:  # or else the dummy backend would swallow them as sent
        outbox.send_due(Email.objects.all(), _send)


def _send(email: Email) -> None:
    event, detail = email.event, email.event.detail or {}
    owner = find_owner(event.account, event.team)
    # The address may have changed hands, or the team its owner, since the email was queued.
    recipient = recipient_for(owner)
    Email.objects.filter(pk=email.pk).update(recipient=recipient)
    if not recipient:
        raise outbox.Undeliverable("The owner no longer has an email address.")
    context = {
        "name": owner.name or owner.pk,
        "is_team": bool(event.team),
        "threshold": plain(Decimal(detail["threshold"])),
        "crossed_at": datetime.fromisoformat(detail["crossed_at"]),
        "balance": plain(to_yuan(owner.wallet.balance_micro)),
        "is_still_low": to_yuan(owner.wallet.balance_micro) < Decimal(detail["threshold"]),
        "site": settings.PUBLIC_URL,
    }
    with translation.override(email.language):
        subject = _("Your team's balance fell below %s yuan") if event.team else _("Your balance fell below %s yuan")
        body = render_to_string("notices/low_balance.txt", context)
    headers = {
        "Message-ID": f"<{email.message_id}@{urlsplit(settings.PUBLIC_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
    EmailMessage(subject % context["threshold"], body, to=[recipient], headers=headers).send()
