"""Creating and changing accounts and teams."""

from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from accounts.models import Account, Owner, Team
from common import db
from common.errors import Conflict, Invalid, UnknownAccount
from ledger import events
from ledger.models import Wallet

OwnerT = TypeVar("OwnerT", bound=Owner)

_IS_ABOVE = """
    WITH RECURSIVE chain (id) AS (
        SELECT %s::text COLLATE "C" UNION SELECT inviter_id FROM wallets_account JOIN chain USING (id)
    )
    SELECT FROM chain WHERE id = %s
"""


def find_account(account_id: str, param: str = "account") -> Account:
    return _find(Account, account_id, param)


def find_team(team_id: str) -> Team:
    return _find(Team, team_id, "team")


def find_owner(account_id: str | None, team_id: str | None) -> Owner:
    if account_id and not team_id:
        return find_account(account_id)
    if team_id and not account_id:
        return find_team(team_id)
    raise Invalid(_("Name either an account or a team."), "account")


def require_open(account: Account) -> None:
    if account.closed_at:
        raise Conflict(_("This account is closed."))


def create_account(id: str, actor: str, **fields: Any) -> Account:
    """`fields` are those of `update_account`."""
    [account] = create_accounts({id: fields}, actor)
    return account


def create_accounts(fields_by_id: dict[str, dict[str, Any]], actor: str) -> list[Account]:
    """Create all or none. An inviter has an account already, or comes earlier in the batch."""
    named = {fields.get("inviter_id") for fields in fields_by_id.values()}
    possible_inviters = set(Account.objects.filter(pk__in=named).values_list("pk", flat=True))
    for id, fields in fields_by_id.items():
        _check_team(fields)
        inviter_id = fields.get("inviter_id")
        if inviter_id == id:
            raise _circular_invitation()
        if inviter_id and inviter_id not in possible_inviters:
            raise UnknownAccount(inviter_id, "inviter")
        possible_inviters.add(id)
    return _create(Account, fields_by_id, actor)


@transaction.atomic
def update_account(account_id: str, actor: str, **changes: Any) -> Account:
    """Change the named columns (`team_id`, `inviter_id`, `pay_from` and so on) and no others."""
    if changes.get("inviter_id"):
        db.advisory_lock("set an inviter")  # two changes, each harmless alone, could close a cycle together
    account = _find(Account, account_id, "account", lock=True)
    require_open(account)
    _check_team(changes)
    _check_inviter(account, changes)
    if account.team_id and changes.get("team_id", account.team_id) != account.team_id:
        changes.setdefault("team_cap_micro", None)  # the cap was the old team's decision
        if Team.objects.filter(pk=account.team_id, owner=account).exists():
            update_team(account.team_id, actor, owner_id=None)
    events.save_changes(account, changes, "account.changed", actor, account=account.pk)
    return account


@transaction.atomic
def create_team(id: str, actor: str, owner_id: str | None = None, **fields: Any) -> Team:
    [team] = _create(Team, {id: fields}, actor)
    return update_team(team.pk, actor, owner_id=owner_id)


@transaction.atomic
def update_team(team_id: str, actor: str, **changes: Any) -> Team:
    """A new owner who is in no team joins this one."""
    if owner_id := changes.get("owner_id"):
        if _find(Account, owner_id, "owner", lock=True).team_id not in (None, team_id):
            raise Invalid(_("That account is in another team."), "owner")
        update_account(owner_id, actor, team_id=team_id)
    team = _find(Team, team_id, "team", lock=True)
    events.save_changes(team, changes, "team.changed", actor, team=team.pk)
    return team


def _find(model: type[OwnerT], id: str, param: str, *, lock: bool = False) -> OwnerT:
    rows = model._default_manager.filter(pk=id)
    if found := (rows.select_for_update(no_key=True) if lock else rows).first():
        return found
    raise UnknownAccount(id, param)


def _create(model: type[OwnerT], fields_by_id: dict[str, dict[str, Any]], actor: str) -> list[OwnerT]:
    owners = [model(id=id, **fields) for id, fields in fields_by_id.items()]
    created = [events.Created(fields_by_id[owner.pk], {}, {owner.kind: owner.pk}) for owner in owners]
    try:
        with transaction.atomic():
            for owner, wallet in zip(owners, Wallet.objects.bulk_create(Wallet() for _owner in owners), strict=True):
                owner.wallet = wallet
            model._default_manager.bulk_create(owners)
            events.log_created(f"{model._meta.model_name}.created", actor, created)
    except IntegrityError:
        if taken := model._default_manager.filter(pk__in=fields_by_id).first():
            raise Conflict(_("The id %r is taken.") % taken.pk, "id") from None
        raise
    return owners


def _check_team(changes: dict[str, Any]) -> None:
    if changes.get("team_id"):
        find_team(changes["team_id"])
    if (changes.get("team_cap_micro") or 0) < 0:
        raise Invalid(_("A cap cannot be negative."), "team_cap")


def _check_inviter(account: Account, changes: dict[str, Any]) -> None:
    inviter_id = changes.get("inviter_id", account.inviter_id)
    if inviter_id == account.inviter_id:
        return
    if account.inviter_id:
        raise Invalid(_("An account's inviter is set once and cannot change."), "inviter")
    if db.run(_IS_ABOVE, [inviter_id, account.pk]):
        raise _circular_invitation()
    find_account(changes["inviter_id"], "inviter")


def _circular_invitation() -> Invalid:
    return Invalid(_("An account cannot be invited by itself or by someone it brought in."), "inviter")
