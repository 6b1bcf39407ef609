"""Who must have a second factor."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

# Nearly every other change can be turned into money: a price, a deal, a bonus, a code, a customer's email address.
# So a permission that is added later needs the second factor until it is listed here.
HARMLESS_CHANGES = {"ledger.change_event", "notices.add_alert", "notices.change_alert", "books.change_journalaccount"}


def is_required_of(user: Any) -> bool:
    if urlsplit(settings.PUBLIC_URL).scheme != "https":
        return False
    return user.is_superuser or not all(map(_is_harmless, user.get_all_permissions()))


def _is_harmless(permission: str) -> bool:
    _app, _dot, codename = permission.partition(".")
    return codename.startswith("view_") or permission in HARMLESS_CHANGES
