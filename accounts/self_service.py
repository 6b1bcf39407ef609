"""What customers may do to their own accounts, where that is less than an operator may."""

from typing import Any

from accounts import tokens
from accounts.models import Account, ApiKey
from accounts.throttle import attempts

NEW_KEYS_A_WINDOW = 30


def create_key(account: Account, actor: str, **fields: Any) -> tuple[ApiKey, str]:
    """It is likely to be pasted into some other program, so it buys no plan unless its owner says so."""
    attempts.count(f"keys {account.pk}", NEW_KEYS_A_WINDOW)
    return tokens.create_key(account, actor, **{"may_buy_plans": False} | fields)
