"""A stranger becomes a customer."""

from django.core.validators import RegexValidator
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts import emails
from accounts.logins import set_password
from accounts.models import Account, Login
from accounts.owners import create_account
from accounts.throttle import attempts
from notices import letters
from notices.models import Purpose
from rebates.services import inviter_with_code

SIGN_UP = "sign-up"
SIGN_UPS_FROM_A_CLIENT = 10  # in one attempts.WINDOW

# No capitals or look-alike scripts, so that nobody can pass for another customer in a team's list.
check_chosen_id = RegexValidator(r"^[a-z0-9][a-z0-9._-]{2,31}\Z", _("This account id is not of the form described."))


def register(account_id: str, password: str, client: str, *, invite_code: str = "", email: str = "") -> Login:
    """The account works at once. Its address, and the gift with it, wait until the link sent there is opened."""
    attempts.count(f"sign-up {client}", SIGN_UPS_FROM_A_CLIENT)
    inviter_id = inviter_with_code(invite_code) if invite_code else None
    if email and not Account.objects.filter(pk=account_id).exists():  # looking for a free id sends nothing
        letters.count_request(Purpose.CONFIRM, email, client)
    with transaction.atomic():
        account = create_account(account_id, SIGN_UP, inviter_id=inviter_id)
        login = set_password(account, password, SIGN_UP)
        if email and emails.propose(account, email, SIGN_UP):
            Login.objects.filter(pk=login.pk).update(awaits_gift=True)
            letters.queue(Purpose.CONFIRM, email, account)
    return login
