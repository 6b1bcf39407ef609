from django.utils.translation import gettext_lazy as _

from ledger.admin.wording import DETAIL_NAMES, EVENT_TYPES, name_fields
from wallets.admin import keys, tokens, transfers  # noqa: F401
from wallets.admin.accounts import AccountAdmin
from wallets.admin.teams import TeamAdmin
from wallets.models import Account, ApiKey, Team, Token

__all__ = ["AccountAdmin", "TeamAdmin"]

name_fields(Account, Team, ApiKey, Token)
DETAIL_NAMES.update(key=_("API key"), token=_("token"))
EVENT_TYPES.update(
    {
        "account.created": _("Account created"),
        "account.changed": _("Account changed"),
        "team.created": _("Team created"),
        "team.changed": _("Team changed"),
        "wallet.topup": _("Top-up"),
        "wallet.opening": _("Opening balance"),
        "wallet.adjustment": _("Adjustment"),
        "key.created": _("API key created"),
        "key.changed": _("API key changed"),
        "key.revoked": _("API key revoked"),
        "token.created": _("Token created"),
        "token.revoked": _("Token revoked"),
    }
)
