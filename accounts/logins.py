"""Customers' passwords and one-time sign-in links."""

import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.hashers import check_password, make_password
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.emails import accounts_at, in_half_width
from accounts.models import Account, Login, SignInLink, new_stamp
from accounts.owners import require_open
from accounts.throttle import attempts
from accounts.tokens import hashed
from common import db
from common.errors import Invalid
from ledger import events

LINK_SECONDS = 600
MAX_LINK_SECONDS = 24 * 3600
LINK_STANDS_FOR_PASSWORD = timedelta(hours=1)

# In one attempts.WINDOW. The limit on an account is the looser, so that a stranger cannot easily lock its owner out.
GUESSES_FROM_AN_ADDRESS_AT_AN_ACCOUNT = 5
GUESSES_AT_AN_ACCOUNT = 50
GUESSES_FROM_AN_ADDRESS = 100


class Link(NamedTuple):
    url: str
    expires_at: datetime


@transaction.atomic
def create_link(account: Account, actor: str, *, seconds: int = LINK_SECONDS, reset: bool = False) -> Link:
    """A link that signs in once. `reset` first ends the account's password, sessions and earlier links."""
    require_open(account)
    if reset:
        _replace_login(account, "", "login.reset", actor)
    SignInLink.objects.filter(expires_at__lte=Now()).delete()
    secret, expires_at = secrets.token_urlsafe(32), db.now() + timedelta(seconds=seconds)
    SignInLink.objects.create(digest=hashed(secret), account=account, expires_at=expires_at)
    events.log("login.link_created", actor, account=account.pk)
    return Link(settings.PUBLIC_URL + reverse("console:link", args=[secret]), expires_at)


def live_link(secret: str) -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(digest=hashed(secret), expires_at__gt=Now())


@transaction.atomic
def use_link(secret: str) -> Login | None:
    link = live_link(secret).select_for_update().first()
    if link is None:
        return None
    link.delete()
    return Login.objects.get_or_create(account_id=link.account_id)[0]


def use_password(id_or_email: str, password: str, address: str) -> Login | None:
    """Throttled. An unknown account is answered as a wrong password is."""
    login = _login_named(id_or_email)
    # Guesses count against one password, so that a new one starts with none. They count against the name as typed,
    # or a lock on an id would tell which email address is that account's.
    target = f"{in_half_width(id_or_email).upper()} {login.stamp if login else ''}"
    limits = {
        f"address {address}": GUESSES_FROM_AN_ADDRESS,
        f"pair {address} {target}": GUESSES_FROM_AN_ADDRESS_AT_AN_ACCOUNT,
        f"account {target}": GUESSES_AT_AN_ACCOUNT,
    }
    for name, limit in limits.items():
        attempts.count(name, limit)
    if login is None:
        make_password(password)  # to take as long
        return None

    def upgrade(password: str) -> None:
        Login.objects.filter(pk=login.pk, password=login.password).update(password=make_password(password))

    if not check_password(password, login.password, upgrade):
        return None
    for name in limits:
        attempts.forgive(name)
    return login


def _login_named(id_or_email: str) -> Login | None:
    """An id comes before an address, and an address that several accounts share names none of them."""
    with_password = Login.objects.exclude(password="")
    by_id = with_password.filter(pk=id_or_email).first()
    by_email = with_password.filter(account__in=accounts_at(in_half_width(id_or_email)))[:2]
    return by_id or (by_email[0] if len(by_email) == 1 else None)


def has_password(account: Account) -> bool:
    return Login.objects.filter(account=account).exclude(password="").exists()


def must_give_password(account: Account, link_used_at: datetime | None) -> bool:
    """Before a change that could lock the owner out. Someone who has just come by a link may have forgotten it."""
    came_by_link = link_used_at is not None and timezone.now() - link_used_at < LINK_STANDS_FOR_PASSWORD
    return has_password(account) and not came_by_link


def confirm_password(account: Account, password: str, address: str) -> None:
    if not use_password(account.pk, password, address):
        raise Invalid(_("This is not your current password."), "current")


def note_language(login: Login, language: str) -> None:
    Login.objects.filter(pk=login.pk).exclude(language=language).update(language=language)


def account_in_session(account_id: str, stamp: str) -> Account | None:
    """None once the session's stamp has been replaced."""
    return Account.objects.select_related("wallet", "team__wallet").filter(pk=account_id, login__stamp=stamp).first()


@transaction.atomic
def set_password(account: Account, password: str, actor: str) -> Login:
    """Also ends every session and unused link."""
    return _replace_login(account, make_password(password), "login.password_set", actor)


def _replace_login(account: Account, password_hash: str, event: str, actor: str) -> Login:
    SignInLink.objects.filter(account=account).delete()
    events.log(event, actor, account=account.pk)
    if not password_hash or has_password(account):
        # Whoever knew the old password may have proposed an address of their own.
        Login.objects.filter(account=account).exclude(unconfirmed_email=account.email).update(unconfirmed_email="")
    replacement = {"password": password_hash, "stamp": new_stamp()}
    login, _is_new = Login.objects.update_or_create(account=account, defaults=replacement)
    return login
