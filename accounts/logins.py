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

from accounts.models import Account, Login, SignInLink, new_stamp
from accounts.throttle import attempts
from accounts.tokens import hashed
from common import db
from ledger import events

LINK_SECONDS = 600
MAX_LINK_SECONDS = 24 * 3600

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


def use_password(account_id: str, password: str, address: str) -> Login | None:
    """Throttled. An unknown account is answered as a wrong password is."""
    limits = {
        f"address {address}": GUESSES_FROM_AN_ADDRESS,
        f"pair {address} {account_id}": GUESSES_FROM_AN_ADDRESS_AT_AN_ACCOUNT,
        f"account {account_id}": GUESSES_AT_AN_ACCOUNT,
    }
    for name, limit in limits.items():
        attempts.count(name, limit)
    login = Login.objects.filter(pk=account_id).exclude(password="").first()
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


def has_password(account: Account) -> bool:
    return Login.objects.filter(account=account).exclude(password="").exists()


@transaction.atomic
def set_password(account: Account, password: str, actor: str) -> Login:
    """Also ends every session and unused link."""
    return _replace_login(account, make_password(password), "login.password_set", actor)


def _replace_login(account: Account, password_hash: str, event: str, actor: str) -> Login:
    SignInLink.objects.filter(account=account).delete()
    events.log(event, actor, account=account.pk)
    return Login.objects.update_or_create(account=account, defaults={"password": password_hash, "stamp": new_stamp()})[
        0
    ]
