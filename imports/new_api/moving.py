"""Writing moved users and keys a table at a time, because the old site is closed for as long as this takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from accounts import tokens
from accounts.models import Login
from accounts.owners import create_accounts
from common import db
from common.errors import Invalid
from imports.models import MovedUser
from ledger.models import Kind
from pricing.models import Plan
from pricing.services import grant_plan
from wallets.topups import Posting, post_many

VIA = "new-api"


class NewAccount(NamedTuple):
    moved: MovedUser
    fields: dict[str, Any]  # an inviter among them has an account already, or is earlier in the import
    password: str
    plan: str | None


def open_accounts(new: Sequence[NewAccount], actor: str) -> None:
    db.advisory_lock("move users")
    ids = {each.moved.account_id for each in new}
    _check_have_moved({each.fields["inviter_id"] for each in new} - ids - {None}, "Its inviter was not taken.")

    accounts = create_accounts({each.moved.account_id: each.fields for each in new}, actor)
    MovedUser.objects.bulk_create(each.moved for each in new)
    Login.objects.bulk_create(Login(pk=each.moved.account_id, password=each.password) for each in new if each.password)

    plans = Plan.objects.in_bulk({each.plan for each in new if each.plan}, field_name="name")
    openings = []
    for (moved, _fields, _password, plan), account in zip(new, accounts, strict=True):
        if plan:
            grant_plan(account, plans[plan], actor)
        if moved.opening_micro:
            openings.append(Posting(account, moved.opening_micro, f"user {moved.old_id} {moved.prefix}".strip()))
    post_many(Kind.OPENING, openings, actor, via=VIA)


def move_keys(new: Sequence[tokens.NewKey], actor: str) -> None:
    db.advisory_lock("move users")
    _check_have_moved({key.account_id for key in new}, "Its owner was not taken.")
    tokens.create_keys(new, actor)


def _check_have_moved(account_ids: set[str], cause: str) -> None:
    if MovedUser.objects.filter(pk__in=account_ids).count() < len(account_ids):
        raise Invalid(cause)
