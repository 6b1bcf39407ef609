"""A customer gives an email address, confirms it, and regains the account through it."""

from django.conf import settings
from django.db import transaction

from accounts import emails, logins
from accounts.models import Account, Login, customer_actor
from customers import gifts
from notices import letters
from notices.models import Purpose


def change_address(account: Account, address: str, client: str) -> bool:
    """True if a link is on its way to the new address. Giving the same one again sends another."""
    former = emails.confirmed_address(account)
    if address and address.lower() != former.lower() and settings.EMAIL_IS_SET_UP:
        letters.count_request(Purpose.CONFIRM, address, client, account.pk)
    with transaction.atomic():
        is_waiting = emails.propose(account, address, customer_actor(account.pk))
        if is_waiting:
            letters.queue(Purpose.CONFIRM, address, account)
        elif former and not address and settings.EMAIL_IS_SET_UP:
            letters.queue(Purpose.MOVED, former, account)
    return is_waiting


@transaction.atomic
def confirm_address(encoded_id: str, token: str) -> int:
    """Answers the sign-up gift that it brought, if any."""
    login = emails.ConfirmationLinks().login(encoded_id, token, lock=True)
    former = emails.confirmed_address(login.account)
    account = emails.confirm(login, customer_actor(login.pk))
    if former:
        letters.queue(Purpose.MOVED, former, account)
    return gifts.give(account)


def ask_for_reset(address: str, client: str) -> None:
    letters.count_request(Purpose.RESET, address, client)
    letters.queue(Purpose.RESET, address)


@transaction.atomic
def reset_password(encoded_id: str, token: str, password: str) -> Login:
    login = emails.ResetLinks().login(encoded_id, token, lock=True)
    return logins.set_password(login.account, password, customer_actor(login.pk))
