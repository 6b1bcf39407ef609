"""Operators' and gateways' tokens, customers' API keys, and the one check of both."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, Protocol

from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account, ApiKey, Token
from accounts.owners import require_open
from accounts.patterns import checked_networks, checked_patterns
from common.credentials import CUSTOMER, Credential
from common.errors import Conflict, Invalid
from ledger import events

# How long the gateway's routes may go on believing a token without asking the database.
TOKEN_CACHE_SECONDS = 1.0
HINT_LENGTH = 4
KEY_PREFIX = "sk-"
TOKEN_PREFIX = "zf-"


class Lifetime(Protocol):
    """An `ApiKey`, or a lighter copy of one."""

    @property
    def revoked_at(self) -> datetime | None: ...
    @property
    def expires_at(self) -> datetime | None: ...


class NewKey(NamedTuple):
    account_id: str
    secret: str
    fields: dict[str, Any]


def hashed(secret: str) -> str:
    """A plain hash is enough: these secrets are random, not chosen by people."""
    return hashlib.sha256(secret.encode()).hexdigest()


def digest(secret: str) -> str:
    """What is stored of a token or a key. A key may come without its prefix, as new-api and one-api allow."""
    has_prefix = secret.startswith((KEY_PREFIX, TOKEN_PREFIX))
    return hashed(secret if has_prefix else KEY_PREFIX + secret)


def key_state(key: Lifetime, now: datetime | None = None) -> Literal["live", "expired", "revoked"]:
    """Only a live key signs a request or admits a call."""
    if key.revoked_at:
        return "revoked"
    if key.expires_at and key.expires_at <= (now or timezone.now()):
        return "expired"
    return "live"


def bearer(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def identify(presented: Sequence[str]) -> list[Credential | None]:
    """Who each secret belongs to, if it is still good."""
    digests = [digest(secret) for secret in presented]
    tokens = Token.objects.filter(digest__in=set(digests), revoked_at=None)
    known = {token.digest: Credential(token.role, f"token:{token.name}") for token in tokens}
    for key in ApiKey.objects.filter(digest__in=set(digests) - set(known)):
        if key_state(key) == "live":
            known[key.digest] = Credential(CUSTOMER, f"customer:{key.account_id}", key.account_id, key.pk)
    return [known.get(each) for each in digests]


@transaction.atomic
def create_token(role: str, name: str, actor: str) -> str:
    secret = f"{TOKEN_PREFIX}{role}-{secrets.token_hex(24)}"
    token = Token.objects.create(role=role, name=name, digest=digest(secret), hint=secret[-HINT_LENGTH:])
    events.log("token.created", actor, detail={"token": token, "role": role})
    return secret


@transaction.atomic
def revoke_token(token: Token, actor: str) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=Now()):
        events.log("token.revoked", actor, detail={"token": token})
        # Outlast every server's cache, so that the token is dead everywhere by the time the caller is told so.
        transaction.on_commit(lambda: time.sleep(TOKEN_CACHE_SECONDS))


def create_key(account: Account, actor: str, **fields: Any) -> tuple[ApiKey, str]:
    """A new key and its secret, which cannot be had again."""
    require_open(account)
    if fields.get("expires_at") and fields["expires_at"] <= timezone.now():
        raise Invalid(_("The expiry must be in the future."), "expires_at")
    secret = KEY_PREFIX + secrets.token_hex(24)
    [key] = create_keys([NewKey(account.pk, secret, fields)], actor)
    return key, secret


def create_keys(new: Sequence[NewKey], actor: str) -> list[ApiKey]:
    """Store all or none. A key that is moved from another site may have expired or been revoked there."""
    keys, created = [], []
    for account_id, secret, fields in new:
        key = ApiKey(account_id=account_id, digest=digest(secret), hint=secret[-HINT_LENGTH:], **checked_limits(fields))
        keys.append(key)
        created.append(events.Created(fields, {"key": key}, {"account": account_id}))
    try:
        with transaction.atomic():
            ApiKey.objects.bulk_create(keys)
            events.log_created("key.created", actor, created)
    except IntegrityError:
        if ApiKey.objects.filter(digest__in=[key.digest for key in keys]).exists():
            raise Conflict(_("This key is already in use."), "key") from None
        raise
    return keys


@transaction.atomic
def update_key(key: ApiKey, actor: str, **changes: Any) -> None:
    # A moment ago is a way to stop the key now. A time before it existed can only be a mistake.
    expires_at = changes.get("expires_at")
    if expires_at and expires_at != key.expires_at and expires_at < key.created_at - timedelta(days=1):
        raise Invalid(_("The expiry is before the key was made."), "expires_at")
    events.save_changes(key, checked_limits(changes), "key.changed", actor, {"key": str(key)}, account=key.account_id)


@transaction.atomic
def revoke_key(key: ApiKey, actor: str) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=Now()):
        events.log("key.revoked", actor, account=key.account_id, detail={"key": key})
    key.refresh_from_db()


def checked_limits(fields: dict[str, Any]) -> dict[str, Any]:
    """A key's fields as they are stored, whichever door they came through."""
    if (fields.get("cap_micro") or 0) < 0:
        raise Invalid(_("A cap cannot be negative."), "cap")
    fields = dict(fields)
    if "models" in fields:
        fields["models"] = checked_patterns(fields["models"])
    if "addresses" in fields:
        fields["addresses"] = checked_networks(fields["addresses"])
    return fields
