"""Emails about access to an account.

Asking for one does the same work whether or not the address has an account, so neither the answer nor its timing tells.
Whose it is, and so what the email says, is found only when it is sent. So is its link, which is therefore never stored.
"""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.mail.message import sanitize_address
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from accounts import emails
from accounts.models import Account, Login
from accounts.throttle import attempts
from notices.models import Email, Purpose
from notices.outbox import Undeliverable

# In one attempts.WINDOW.
TO_ONE_RECIPIENT = 3
FROM_ONE_CLIENT = 10
FOR_ONE_ACCOUNT = 5

MAX_ACCOUNTS_IN_A_RESET = 10
STALE_AFTER = timedelta(hours=12)

Letter = tuple[str, str, dict[str, Any]]  # a subject, a template and its context


class Unwanted(Exception):
    """No account has the address or waits for it, so nothing is sent and the address is not kept."""


def count_request(purpose: Purpose, recipient: str, client: str, account_id: str = "") -> None:
    """Call it before `queue`, and outside any transaction."""
    attempts.count(f"letters from {client}", FROM_ONE_CLIENT)
    if account_id:
        attempts.count(f"letters for {account_id}", FOR_ONE_ACCOUNT)
    attempts.count(f"letters to {mailbox(recipient)} {purpose}", TO_ONE_RECIPIENT)


def mailbox(address: str) -> str:
    """The same for all spellings that are known to reach one inbox."""
    with suppress(ValueError):  # such an address is never sent to
        address = sanitize_address(address, "utf-8")  # as it is sent, which drops some letters and folds others
    name, _at, domain = address.lower().replace('"', "").rpartition("@")
    name = name.partition("+")[0]
    if domain in ("gmail.com", "googlemail.com"):
        return f"{name.replace('.', '')}@gmail.com"
    return f"{name}@{domain}"


def queue(purpose: Purpose, recipient: str, account: Account | None = None) -> None:
    """In the language of the page that asks."""
    language = get_language() or settings.LANGUAGE_CODE
    Email.objects.create(purpose=purpose, recipient=recipient, account=account, language=language)


def write(email: Email) -> Letter:
    if timezone.now() - email.created_at > STALE_AFTER:
        raise Undeliverable("It was asked for too long ago.")
    writers = {Purpose.CONFIRM: _confirmation, Purpose.RESET: _reset, Purpose.MOVED: _moved}
    subject, template, context = writers[Purpose(email.purpose)](email)
    return subject, template, context | {"hours": settings.PASSWORD_RESET_TIMEOUT // 3600}


def _confirmation(email: Email) -> Letter:
    login = Login.objects.filter(pk=email.account_id, unconfirmed_email=email.recipient).first()
    if login is None:
        raise Unwanted
    if holder := emails.accounts_at(email.recipient).exclude(pk=login.pk).first():
        email.recipient = holder.email
        return _("You already have an account"), "notices/address_in_use.txt", {"account": holder.pk}
    context = {"account": login.pk, "url": emails.ConfirmationLinks().url(login)}
    return _("Confirm your email address"), "notices/confirm_address.txt", context


def _reset(email: Email) -> Letter:
    accounts = emails.accounts_at(email.recipient)[:MAX_ACCOUNTS_IN_A_RESET]
    if not accounts:
        raise Unwanted
    email.recipient = accounts[0].email  # what was typed may only look like it
    logins = [Login.objects.get_or_create(account=account)[0] for account in accounts]
    links = [(login.pk, emails.ResetLinks().url(login)) for login in logins]
    return _("Reset your password"), "notices/reset_password.txt", {"links": links}


def _moved(email: Email) -> Letter:
    return _("Your email address was changed"), "notices/address_changed.txt", {"account": email.account_id}
