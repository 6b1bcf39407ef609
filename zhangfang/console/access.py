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

from common import db
from ledger import events
from wallets.models import Account
from wallets.tokens import digest
from zhangfang.console.models import Login, SignInLink, new_stamp

LINK_SECONDS = 600
MAX_LINK_SECONDS = 24 * 3600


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
    SignInLink.objects.create(digest=digest(secret), account=account, expires_at=expires_at)
    events.log("login.link_created", actor, account=account.pk)
    return Link(settings.PUBLIC_URL + reverse("console:link", args=[secret]), expires_at)


def live_link(secret: str) -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(digest=digest(secret), expires_at__gt=Now())


@transaction.atomic
def use_link(secret: str) -> Login | None:
    link = live_link(secret).select_for_update().first()
    if link is None:
        return None
    link.delete()
    return Login.objects.get_or_create(account_id=link.account_id)[0]


def use_password(account_id: str, password: str) -> Login | None:
    """Takes as long for an unknown account as for a wrong password."""
    login = Login.objects.filter(pk=account_id).exclude(password="").first()
    if login is None:
        make_password(password)
        return None

    def upgrade(password: str) -> None:
        Login.objects.filter(pk=login.pk, password=login.password).update(password=make_password(password))

    return login if check_password(password, login.password, upgrade) else None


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
