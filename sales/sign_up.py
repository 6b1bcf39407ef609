"""A stranger becomes a customer."""

from django.db import transaction

from accounts.logins import set_password
from accounts.models import Login
from accounts.owners import create_account
from accounts.throttle import attempts
from rebates.services import inviter_with_code

SIGN_UP = "sign-up"
SIGN_UPS_FROM_AN_ADDRESS = 10  # in one attempts.WINDOW


def register(account_id: str, password: str, invite_code: str, address: str) -> Login:
    attempts.count(f"sign-up {address}", SIGN_UPS_FROM_AN_ADDRESS)
    inviter_id = inviter_with_code(invite_code) if invite_code else None
    with transaction.atomic():
        return set_password(create_account(account_id, SIGN_UP, inviter_id=inviter_id), password, SIGN_UP)
