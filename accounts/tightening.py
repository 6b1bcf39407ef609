"""Changing a key without the right to make one: whoever may loosen a key may as well have a new one."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import ApiKey, Period
from accounts.patterns import match_length
from accounts.tokens import update_key
from common.errors import Invalid

_SHORTEST_FIRST = [Period.DAILY, Period.MONTHLY, Period.LIFETIME]


@transaction.atomic
def tighten_key(key: ApiKey, actor: str, **changes: Any) -> None:
    """Like `update_key`, but refuses a change that would let the key do anything that it cannot do now."""
    key = ApiKey.objects.select_for_update(no_key=True).get(pk=key.pk)
    for name, value in changes.items():
        if value != getattr(key, name) and not _is_no_looser(key, name, value):
            raise Invalid(_("Your login may only tighten a key. This change would loosen it."), name)
    update_key(key, actor, **changes)


def _is_no_looser(key: ApiKey, name: str, value: Any) -> bool:
    """A field that has no rule here counts as loosened by any change."""
    if name in ("expires_at", "cap_micro"):
        limit = getattr(key, name)
        return limit is None or (value is not None and value <= limit)
    if name == "cap_period":
        return key.cap_micro is None or _SHORTEST_FIRST.index(value) >= _SHORTEST_FIRST.index(Period(key.cap_period))
    if name == "models":
        return not key.models or (bool(value) and all(match_length(key.models, pattern) for pattern in value))
    if name == "addresses":
        return not key.addresses or (bool(value) and set(value) <= set(key.addresses))
    if name == "may_buy_plans":
        return not value
    return name == "name"
