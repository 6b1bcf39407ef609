"""Writing moved users and keys a table at a time, because the old site is closed for as long as this takes."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from accounts.models import Account, ApiKey, Login, Period
from accounts.tokens import HINT_LENGTH, digest
from common import db
from common.errors import Conflict, Invalid
from imports.models import MovedUser
from ledger import events
from ledger.models import Kind, Wallet
from ledger.money import format_yuan
from pricing.models import Plan
from pricing.services import grant_plan
from wallets.topups import Posting, post_many

VIA = "new-api"


class NewAccount(NamedTuple):
    moved: MovedUser
    fields: dict[str, Any]  # an inviter among them has an account already, or is earlier in the import
    password: str
    plan: str | None


class NewKey(NamedTuple):
    account_id: str
    secret: str
    name: str
    expires_at: datetime | None
    cap_micro: int | None
    revoked_at: datetime | None


def open_accounts(new: Sequence[NewAccount], actor: str) -> None:
    db.advisory_lock("move users")
    ids = {each.moved.account_id for each in new}
    if Account.objects.filter(pk__in=ids).exists():
        raise Conflict("An account with this id was made during the import.")
    _check_have_moved({each.fields["inviter_id"] for each in new} - ids - {None}, "Its inviter was not taken.")

    wallets = Wallet.objects.bulk_create(Wallet() for _each in new)
    accounts = Account.objects.bulk_create(
        Account(id=each.moved.account_id, wallet=wallet, **each.fields)
        for each, wallet in zip(new, wallets, strict=True)
    )
    MovedUser.objects.bulk_create(each.moved for each in new)
    Login.objects.bulk_create(Login(pk=each.moved.account_id, password=each.password) for each in new if each.password)
    _log("account.created", actor, ((each.moved.account_id, each.fields) for each in new))

    plans = Plan.objects.in_bulk({each.plan for each in new if each.plan}, field_name="name")
    openings = []
    for (moved, _fields, _password, plan), account in zip(new, accounts, strict=True):
        if plan:
            grant_plan(account, plans[plan], actor)
        if moved.opening_micro:
            openings.append(Posting(account, moved.opening_micro, f"user {moved.old_id} {moved.prefix}".strip()))
    post_many(Kind.OPENING, openings, actor, via=VIA)


def create_keys(new: Sequence[NewKey], actor: str) -> None:
    db.advisory_lock("move users")
    _check_have_moved({key.account_id for key in new}, "Its owner was not taken.")
    keys, logged = [], []
    for key in new:
        fields: dict[str, Any] = key._asdict() | {"cap_period": Period.LIFETIME.value}
        secret, account_id = fields.pop("secret"), fields.pop("account_id")
        keys.append(ApiKey(account_id=account_id, digest=digest(secret), hint=secret[-HINT_LENGTH:], **fields))
        cap_micro = fields.pop("cap_micro")
        logged.append((account_id, fields | {"cap": None if cap_micro is None else format_yuan(cap_micro)}))
    if ApiKey.objects.filter(digest__in=[key.digest for key in keys]).exists():
        raise Conflict("This key was added during the import.")
    ApiKey.objects.bulk_create(keys)
    _log("key.created", actor, logged)


def _check_have_moved(account_ids: set[str], cause: str) -> None:
    if MovedUser.objects.filter(pk__in=account_ids).count() < len(account_ids):
        raise Invalid(cause)


def _log(type: str, actor: str, created: Iterable[tuple[str, dict[str, Any]]]) -> None:
    shared = {"type": type, "actor": actor, "occurred_at": db.now()}
    lines = []
    for account_id, fields in created:
        detail = {name.removesuffix("_id"): {"from": None, "to": value} for name, value in fields.items()}
        lines.append(shared | {"account": account_id, "detail": detail})
    db.write_together([events.log_many(lines)])
