"""Invite codes, and rebates from accrual to payout."""

import secrets
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from django.db import connection, transaction
from django.db.models import BigIntegerField, Case, F, QuerySet, Sum, When
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from accounts.models import Account, Team
from accounts.owners import update_account
from common import db
from common.decimals import EXACT
from common.errors import Invalid
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.models import Kind
from rebates.models import Accrual, InviteCode, Payable

CODE_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # no 0, O, 1 or I
CODE_LENGTH = 10
MAX_ACCRUALS_A_ROUND = 200_000
WALLETS_A_TRANSACTION = 200


class _AccrualRow(db.Row):
    invitee_id: str
    amount_micro: int


_INSERT = db.insert_sql(Accrual, _AccrualRow)
_COLLECT = """
    WITH taken AS (
        DELETE FROM rebates_accrual
        WHERE id <= (SELECT max(id) FROM (SELECT id FROM rebates_accrual ORDER BY id LIMIT %s) oldest)
        RETURNING invitee_id, amount_micro
    ), earned AS (
        SELECT invitee_id, sum(amount_micro) AS micro FROM taken GROUP BY 1
    ), by_invitee AS (
        INSERT INTO rebates_earning AS old (invitee_id, earned_micro) SELECT * FROM earned
        ON CONFLICT (invitee_id) DO UPDATE SET earned_micro = old.earned_micro + excluded.earned_micro
    )
    INSERT INTO rebates_payable AS old (inviter_id, owed_micro)
    SELECT inviter_id, sum(micro) FROM earned JOIN wallets_account ON id = invitee_id GROUP BY 1
    ON CONFLICT (inviter_id) DO UPDATE SET owed_micro = old.owed_micro + excluded.owed_micro
"""


def invite_code(account: Account) -> str:
    code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))
    return InviteCode.objects.get_or_create(account=account, defaults={"code": code})[0].code


def is_invite_code(code: str) -> bool:
    return code.isalnum() and InviteCode.objects.filter(code=code.upper()).exists()


def inviter_with_code(code: str) -> str:
    """The id of the account that this code belongs to."""
    if found := InviteCode.objects.filter(code=code.strip().upper()).first():
        return found.account_id
    raise Invalid(_("No one has this invite code."), "invite_code")


def accept_invitation(account_id: str, code: str, actor: str) -> Account:
    return update_account(account_id, actor, inviter_id=inviter_with_code(code))


def total_earned(inviter_id: str, *, for_customer: bool = False) -> int:
    shown = invitees(inviter_id, for_customer=for_customer)
    return int(shown.aggregate(all=Sum("earned_micro", default=0))["all"])


def invitees(inviter_id: str, *, for_customer: bool = False) -> QuerySet[Account, Any]:
    """The accounts that someone invited, each with its `earned_micro`. For their own eyes, a teammate's is None."""
    earned: Any = Coalesce("earning__earned_micro", 0)
    if for_customer:
        earned = Case(When(team=F("inviter__team"), then=None), default=earned, output_field=BigIntegerField())
    return Account.objects.filter(inviter_id=inviter_id).annotate(earned_micro=earned).order_by("id")


def inviter_relation(account: Account, team: Team | None = None) -> Literal["owner", "teammate", "outsider"] | None:
    """What the account's inviter is to it, in its own team or in one that it may join. That decides what they learn."""
    team = team or account.team
    if account.inviter is None:
        return None
    if team is None or account.inviter.team_id != team.pk:
        return "outsider"
    return "owner" if team.owner_id == account.inviter_id else "teammate"


def rebate_for(rate: Decimal, team_micro: int, personal_micro: int, inviter_is_teammate: bool) -> int:
    # A teammate's rebate on the team's money would turn team money into personal money.
    return int(EXACT.multiply(rate, personal_micro if inviter_is_teammate else team_micro + personal_micro))


def accrue(rebates: Sequence[tuple[str, int]]) -> db.Write:
    """Rows for (invitee, amount) pairs. They touch nothing of the inviter's, so a popular one is never a hot row."""
    return db.Write(_INSERT, [_AccrualRow(invitee, micro) for invitee, micro in rebates if micro])


def pay_out() -> None:
    """Credit each inviter once with all that is owed. One whose wallet is blocked waits for the next round."""
    with transaction.atomic():
        db.advisory_lock("rebates")
        with connection.cursor() as cursor:
            cursor.execute(_COLLECT, [MAX_ACCRUALS_A_ROUND])
    owed = list(Payable.objects.filter(owed_micro__gt=0).values_list("inviter__wallet_id", flat=True))
    for start in range(0, len(owed), WALLETS_A_TRANSACTION):
        with_wallets(set(owed[start : start + WALLETS_A_TRANSACTION]), _pay)


def _pay(books: Books) -> None:
    db.advisory_lock("rebates")
    payable = Payable.objects.filter(inviter__wallet__in=list(books.balances), owed_micro__gt=0)
    for wallet_id, owed_micro in payable.values_list("inviter__wallet_id", "owed_micro"):
        books.post(wallet_id, Kind.REBATE.value, owed_micro)
    payable.delete()
    books.save()
