"""Moving a whole new-api or one-api site."""

from decimal import Decimal

from django.db.models import Sum

from accounts.models import Site
from common.errors import Invalid
from imports.files import File
from imports.models import MovedUser
from imports.new_api.keys import add_keys
from imports.new_api.old_site import OldSite
from imports.new_api.pricing import add_prices
from imports.new_api.users import Users
from imports.preview import Preview
from ledger.models import Kind, Transfer


def preview_new_api(
    old_site: OldSite,
    *,
    pricing: File | None = None,
    users: File | None = None,
    keys: File | None = None,
    group_ratios: dict[str, Decimal] | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Preview:
    if not (pricing or users):
        raise Invalid("Give --pricing, --users or both. --keys needs --users beside it.")
    if keys and not users:
        raise Invalid("--keys needs --users beside it.")
    preview = Preview()
    ratios = add_prices(preview, pricing, old_site, overwrite) if pricing else {}
    if Site.current().multiplier != 1:
        preview.note("Site multiplier", "It is not 1, so accounts without a plan will not pay what they paid there.")
    if users:
        moving = Users(preview, old_site, ratios | (group_ratios or {}))
        moving.add(users, encoding)
        if keys:
            add_keys(preview, keys, encoding, old_site, moving)
    return preview


def opened_micro(prefix: str) -> int:
    """What the ledger holds as the opening balances of one site's users."""
    wallets = MovedUser.objects.filter(prefix=prefix).values("account__wallet")
    openings = Transfer.objects.filter(kind=Kind.OPENING, wallet__in=wallets)
    return openings.aggregate(all=Sum("amount_micro", default=0))["all"]
