"""Which email address stands for an account, and the links that prove that someone reads it.

An address stands for its account if an operator gave it or the customer confirmed it. One that the customer only typed
is the login's `unconfirmed_email`, and can neither sign in nor reset a password.
"""

import unicodedata

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import DataError, transaction
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode
from django.utils.translation import gettext as _

from accounts.models import Account, Login
from accounts.owners import update_account
from common import db
from common.errors import Conflict, NotFound


class MailedLinks(PasswordResetTokenGenerator):
    """Links that are stored nowhere. One lasts for PASSWORD_RESET_TIMEOUT, or until what it was made of changes."""

    url_name: str

    def url(self, login: Login) -> str:
        path = reverse(self.url_name, args=[urlsafe_base64_encode(login.pk.encode()), self.make_token(login)])  # type: ignore[arg-type]
        return settings.PUBLIC_URL + path

    def login(self, encoded_id: str, token: str, *, lock: bool = False) -> Login:
        logins = Login.objects.select_related("account")
        try:
            account_id = urlsafe_base64_decode(encoded_id).decode()
            login = (logins.select_for_update(no_key=True) if lock else logins).filter(pk=account_id).first()
        except (ValueError, DataError):
            login = None
        if login is None or not self.check_token(login, token):  # type: ignore[arg-type]
            raise NotFound(_("This link no longer works"))
        return login


class ConfirmationLinks(MailedLinks):
    url_name = key_salt = "console:confirm_email"

    def _make_hash_value(self, login: Login, timestamp: int) -> str:  # type: ignore[override]
        return repr((login.pk, login.unconfirmed_email, timestamp))


class ResetLinks(MailedLinks):
    url_name = key_salt = "console:reset_password"

    def _make_hash_value(self, login: Login, timestamp: int) -> str:  # type: ignore[override]
        return repr((login.pk, login.stamp, login.account.email, timestamp))


def in_half_width(typed: str) -> str:
    """A Chinese keyboard may type an address's letters, its @ and its dots in full width."""
    return unicodedata.normalize("NFKC", typed).replace("。", ".")


def accounts_at(address: str) -> QuerySet[Account]:
    """Those that this address stands for. There are several only if an operator gave it to several."""
    found = Account.objects.filter(email__iexact=address).exclude(email="")
    return found.exclude(login__unconfirmed_email=F("email")).order_by("pk")


def unconfirmed_address(account: Account) -> str:
    return Login.objects.filter(account=account).values_list("unconfirmed_email", flat=True).first() or ""


def confirmed_address(account: Account) -> str:
    return "" if account.email == unconfirmed_address(account) else account.email


@transaction.atomic
def propose(account: Account, address: str, actor: str) -> bool:
    """A customer types an address, or clears theirs. True if it now waits to be confirmed.

    The confirmed address stands meanwhile. A site that sends no email can confirm none, and just keeps what was typed.
    """
    confirmed = confirmed_address(account)
    if not address or address.lower() == confirmed.lower():
        shown, unconfirmed = address, ""
    elif settings.EMAIL_IS_SET_UP and address != account.email:
        shown, unconfirmed = confirmed, address
    else:
        shown = unconfirmed = address
    update_account(account.pk, actor, email=shown)
    Login.objects.update_or_create(account=account, defaults={"unconfirmed_email": unconfirmed})
    return bool(unconfirmed) and settings.EMAIL_IS_SET_UP


@transaction.atomic
def confirm(login: Login, actor: str) -> Account:
    address = login.unconfirmed_email
    db.advisory_lock(f"confirm {address.upper()}")
    if accounts_at(address).exclude(pk=login.pk).exists():
        raise Conflict(_("This email address already belongs to another account."))
    Login.objects.filter(pk=login.pk).update(unconfirmed_email="")
    return update_account(login.pk, actor, email=address)
