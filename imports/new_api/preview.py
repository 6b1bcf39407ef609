"""Moving a whole new-api or one-api site."""

from decimal import Decimal

from django.db.models import Sum
from django.utils.translation import gettext as _

from accounts.models import Site
from common import db
from common.errors import Invalid
from imports.files import File
from imports.models import MovedUser
from imports.new_api.keys import add_keys
from imports.new_api.old_site import OldSite
from imports.new_api.pricing import ORIGIN, add_prices
from imports.new_api.users import Users
from imports.preview import Preview
from ledger.models import Kind, Transfer
from pricing.models import PricedModel
from pricing.services import version_at


def preview_new_api(
    old_site: OldSite,
    *,
    pricing: File | None = None,
    users: File | None = None,
    keys: File | None = None,
    group_ratios: dict[str, Decimal] | None = None,
    encoding: str = "",
    overwrite: bool = False,
) -> Preview:
    if not (pricing or users):
        raise Invalid("Give --pricing, --users or both. --keys needs --users beside it.")
    if keys and not users:
        raise Invalid("--keys needs --users beside it.")
    preview = Preview()
    ratios = add_prices(preview, pricing, old_site, overwrite) if pricing else {}
    if Site.current().multiplier != 1:
        preview.note(
            _("site multiplier"), _("It is not 1, so accounts without a plan will not pay what they paid there.")
        )
    if users:
        moving = Users(preview, old_site, ratios | (group_ratios or {}))
        moving.add(users, encoding)
        if keys:
            add_keys(preview, keys, encoding, old_site, moving)
    _warn_of_losses(preview)
    return preview


def _warn_of_losses(preview: Preview) -> None:
    """A price from new-api was a selling price, so a group that pays less than that is no known loss."""
    now, has_markup = db.now(), Site.current().multiplier != 1
    with_real_cost = []
    for model in PricedModel.objects.prefetch_related("versions"):
        version = version_at(model, now)
        if has_markup or version.fields.get("multiplier") or not version.source.startswith(f"{ORIGIN} "):
            with_real_cost.append(model.name)
    preview.warnings += preview.sales_below_cost(None if has_markup else with_real_cost)
    for loss in preview.sales_below_cost():
        if loss not in preview.warnings:
            preview.note("Below cost", f"{loss} Until a channel has a deal, new-api's price counts as the cost.")


def opened_micro(prefix: str) -> int:
    """What the ledger holds as the opening balances of one site's users."""
    wallets = MovedUser.objects.filter(prefix=prefix).values("account__wallet")
    openings = Transfer.objects.filter(kind=Kind.OPENING, wallet__in=wallets)
    return openings.aggregate(all=Sum("amount_micro", default=0))["all"]
