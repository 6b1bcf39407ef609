"""Operators' and gateways' tokens, customers' API keys, and the one check of both."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from accounts.models import Account, ApiKey, Token
from common.credentials import CUSTOMER, Credential
from common.errors import Invalid
from ledger import events

# How long the gateway's routes may go on believing a token without asking the database.
TOKEN_CACHE_SECONDS = 1.0
HINT_LENGTH = 4


def digest(secret: str) -> str:
    """A plain hash is enough: these secrets are random, not chosen by people."""
    return hashlib.sha256(secret.encode()).hexdigest()


def bearer(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def identify(presented: Sequence[str]) -> list[Credential | None]:
    """Who each secret belongs to, if it is still good."""
    digests = [digest(secret) for secret in presented]
    tokens = Token.objects.filter(digest__in=set(digests), revoked_at=None)
    known = {token.digest: Credential(token.role, f"token:{token.name}") for token in tokens}
    live = Q(revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=Now()))
    for key in ApiKey.objects.filter(live, digest__in=set(digests) - set(known)):
        known[key.digest] = Credential(CUSTOMER, f"customer:{key.account_id}", key.account_id, key.pk)
    return [known.get(each) for each in digests]


@transaction.atomic
def create_token(role: str, name: str, actor: str) -> str:
    secret = f"zf-{role}-{secrets.token_hex(24)}"
    token = Token.objects.create(role=role, name=name, digest=digest(secret), hint=secret[-HINT_LENGTH:])
    events.log("token.created", actor, detail={"token": token, "role": role})
    return secret


@transaction.atomic
def revoke_token(token: Token, actor: str) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=Now()):
        events.log("token.revoked", actor, detail={"token": token})
        # Outlast every server's cache, so that the token is dead everywhere by the time the caller is told so.
        transaction.on_commit(lambda: time.sleep(TOKEN_CACHE_SECONDS))


@transaction.atomic
def create_key(account: Account, actor: str, **fields: Any) -> tuple[ApiKey, str]:
    """A new key and its secret, which cannot be had again."""
    secret = f"sk-{secrets.token_hex(24)}"
    key = ApiKey(account=account, digest=digest(secret), hint=secret[-HINT_LENGTH:])
    _save_key(key, fields, "key.created", actor)
    return key, secret


@transaction.atomic
def update_key(key: ApiKey, actor: str, **changes: Any) -> None:
    _save_key(key, changes, "key.changed", actor)


@transaction.atomic
def revoke_key(key: ApiKey, actor: str) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=Now()):
        events.log("key.revoked", actor, account=key.account_id, detail={"key": key})
    key.refresh_from_db()


def _save_key(key: ApiKey, changes: dict[str, Any], event: str, actor: str) -> None:
    if (changes.get("cap_micro") or 0) < 0:
        raise Invalid(_("A cap cannot be negative."), "cap")
    events.save_changes(key, changes, event, actor, account=key.account_id)
