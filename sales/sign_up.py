"""A stranger becomes a customer."""

from django.core.validators import RegexValidator
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.logins import set_password
from accounts.models import Login
from accounts.owners import create_account
from accounts.throttle import attempts
from rebates.services import inviter_with_code

SIGN_UP = "sign-up"
SIGN_UPS_FROM_AN_ADDRESS = 10  # in one attempts.WINDOW

# No capitals or look-alike scripts, so that nobody can pass for another customer in a team's list.
check_chosen_id = RegexValidator(r"^[a-z0-9][a-z0-9._-]{2,31}\Z", _("This id is not of the form described."))


def register(account_id: str, password: str, invite_code: str, address: str) -> Login:
    attempts.count(f"sign-up {address}", SIGN_UPS_FROM_AN_ADDRESS)
    inviter_id = inviter_with_code(invite_code) if invite_code else None
    with transaction.atomic():
        return set_password(create_account(account_id, SIGN_UP, inviter_id=inviter_id), password, SIGN_UP)
