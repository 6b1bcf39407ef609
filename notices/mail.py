"""Sending email in the site's name, and the low-balance alert."""

from datetime import datetime
from decimal import Decimal
from email.utils import formataddr, parseaddr
from smtplib import SMTPRecipientsRefused
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from accounts.models import Owner, Site
from accounts.owners import find_owner
from billing.balances import Standing
from ledger.models import Event
from ledger.money import plain, to_yuan
from notices import leaks, letters, outbox, renewals
from notices.models import CAP_REACHED, SURGE, Email, Purpose, recipient_for
from sales.purchases.renewals import FAILED as RENEWAL_FAILED

PERMANENT_REFUSAL = 500  # SMTP's codes from here on


def send_due() -> None:
    if settings.EMAIL_IS_SET_UP:  # or else the dummy backend would swallow them as sent
        outbox.send_due(Email.objects.all(), _send)


def _send(email: Email) -> None:
    site = Site.current()
    with translation.override(email.language):
        try:
            subject, template, context = _alert(email) if email.purpose == Purpose.ALERT else letters.write(email)
        except letters.Unwanted:
            email.delete()
            return
        name = site.shown_name
        body = render_to_string(template, context | {"site": settings.PUBLIC_URL})
    signature = "\n".join(filter(None, ["-- ", name, site.contact, site.terms_url]))
    headers = {
        "Message-ID": f"<{email.message_id}@{urlsplit(settings.PUBLIC_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
    own_name, address = parseaddr(settings.DEFAULT_FROM_EMAIL)
    message = EmailMessage(
        subject=f"[{site.name}] {subject}" if site.name else subject,
        body=f"{body.rstrip()}\n\n{signature}\n",
        from_email=formataddr((own_name or name, address)),
        to=[email.recipient],
        headers=headers,
    )
    try:
        message.send()
    except SMTPRecipientsRefused as refused:
        # A stranger's mistyped address must not hold up the emails behind it.
        if all(code >= PERMANENT_REFUSAL for code, _text in refused.recipients.values()):
            raise outbox.Undeliverable(f"The mail server refused the address: {refused}") from None
        raise


def _alert(email: Email) -> letters.Letter:
    event = email.event
    owner = find_owner(event.account, event.team)
    # The address may have changed hands, or the team its owner, since the email was queued.
    email.recipient = recipient_for(owner)
    email.save(update_fields=["recipient"])
    if not email.recipient:
        raise outbox.Undeliverable("The owner no longer has an email address.")
    if event.type in (SURGE, CAP_REACHED):
        return leaks.write(event)
    return renewals.write(event) if event.type == RENEWAL_FAILED else _low_balance(event, owner)


def _low_balance(event: Event, owner: Owner) -> letters.Letter:
    detail = event.detail or {}
    holds = to_yuan(owner.wallet.balance_micro + Standing(owner).credit_micro())
    context = {
        "name": owner.name or owner.pk,
        "is_team": bool(event.team),
        "threshold": plain(Decimal(detail["threshold"])),
        "crossed_at": datetime.fromisoformat(detail["crossed_at"]),
        "balance": plain(holds),
        "is_still_low": holds < Decimal(detail["threshold"]),
    }
    subject = _("Your team's balance fell below %s yuan") if event.team else _("Your balance fell below %s yuan")
    return subject % context["threshold"], "notices/low_balance.txt", context
