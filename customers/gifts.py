"""The sign-up gift: once for each account that signed up, and once for each inbox."""

from contextlib import suppress
from datetime import timedelta

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.models import Account, Login, Site
from common import db
from common.errors import Conflict
from notices.letters import mailbox
from wallets import credits

VIA_SIGN_UP = "sign-up"


def awaited_micro(account: Account) -> int:
    """What confirming an address may bring this account."""
    return Site.current().signup_gift_micro if Login.objects.filter(account=account, awaits_gift=True).exists() else 0


def give(account: Account) -> int:
    """Call it in the transaction that confirms the account's address. Answers how much was given."""
    micro, days = awaited_micro(account), Site.current().signup_gift_days
    Login.objects.filter(account=account).update(awaits_gift=False)
    if not micro:
        return 0
    # The ledger takes each reference once. This one outlives a closed account, and does not give its address away.
    reference = salted_hmac(VIA_SIGN_UP, mailbox(account.email), algorithm="sha256").hexdigest()[:32]
    expires_at = db.now() + timedelta(days=days) if days else None
    with suppress(Conflict):
        credits.grant(
            account, micro, reference, VIA_SIGN_UP, expires_at=expires_at, via=VIA_SIGN_UP, note=_("Sign-up gift")
        )
        return micro
    return 0
