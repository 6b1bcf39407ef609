"""A customer leaves. The account's id and its books stay; its access and its personal details do not."""

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from accounts import tokens
from accounts.models import Account, Login, SignInLink, TeamInvitation
from accounts.owners import find_account, update_account
from common import db
from common.errors import Conflict, Invalid
from customers import erasing
from finance.invoices.models import InvoiceRequest, State
from ledger import events
from ledger.books import Books
from ledger.models import Wallet
from ledger.templatetags.money import yuan
from notices import alerts
from rebates.models import InviteCode
from sales.payments.models import Outcome, Status
from sales.purchases import renewals
from wallets import credits


def obstacles(account: Account) -> list[str]:
    """What must be dealt with before the account can close."""
    wallet, found = Wallet.objects.get(pk=account.wallet_id), []
    if wallet.balance_micro:
        found.append(_("The wallet still holds %s, which must be paid out first.") % yuan(wallet.balance_micro))
    if wallet.owed_micro:
        found.append(_("The account still owes %s, which must be repaid first.") % yuan(wallet.owed_micro))
    if team := account.owned_teams.first():
        found.append(_("The account owns the team %s, which needs another owner first.") % team.pk)
    unexpired = account.orders.filter(team=None, expires_at__gt=Now()).exclude(checkout="")
    if any(order.status == Status.PENDING for order in unexpired):
        found.append(_("A payment order is still open. Try again when it has expired."))
    if account.orders.filter(team=None, mismatches__outcome=Outcome.OPEN).exists():
        found.append(_("A payment is under review, which must be settled first."))
    if InvoiceRequest.objects.filter(wallet=account.wallet_id, state=State.WAITING).exists():
        found.append(_("An invoice request is still waiting to be issued or refused."))
    return found


@transaction.atomic
def close_account(account_id: str, reason: str, actor: str) -> None:
    """It cannot be undone. Closing again changes nothing."""
    if not reason.strip():
        raise Invalid(_("Closing an account needs a reason."), "reason")
    account = Account.objects.select_for_update(no_key=True).get(pk=find_account(account_id).pk)
    if account.closed_at:
        return
    Books([account.wallet_id])  # from here on no money can arrive unseen
    if found := obstacles(account):
        raise Conflict(" ".join(found))
    for credit in credits.live().filter(wallet=account.wallet_id):
        credits.end(credit, _("The account was closed."), actor)
    renewals.turn_off(account, actor)
    alerts.set_alert(account, None, actor)
    details = erasing.personal_details(account)
    _end_access(account, actor)
    update_account(account.pk, actor, name="", email="", team_id=None, suspended=True)
    Account.objects.filter(pk=account.pk).update(closed_at=db.now())
    events.log("account.closed", actor, account=account.pk, detail={"reason": reason})
    erasing.erase(account, details)


def _end_access(account: Account, actor: str) -> None:
    for key in account.keys.filter(revoked_at=None):
        tokens.revoke_key(key, actor)
    for model in (Login, SignInLink, InviteCode):  # no session outlives its login
        model.objects.filter(account=account).delete()
    TeamInvitation.objects.filter(Q(invitee=account) | Q(inviter=account)).delete()
