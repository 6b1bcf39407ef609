from django.utils.translation import gettext_lazy as _

from ledger.admin.wording import EVENT_TYPES
from zhangfang.backoffice.admin import console_access, staff  # noqa: F401

EVENT_TYPES.update(
    {
        "audit.failed": _("Audit failed"),
        "staff.changed": _("Staff changed"),
        "staff.unlocked": _("Login unlocked"),
        "login.link_created": _("Sign-in link made"),
        "login.reset": _("Console access reset"),
        "login.password_set": _("Console password set"),
        "team.invited": _("Invited to a team"),
        "team.invitation_ended": _("Team invitation ended"),
        "codes.created": _("Redemption codes made"),
        "codes.withdrawn": _("Redemption codes withdrawn"),
        "wallet.purchase": _("Plan purchase"),
        "wallet.low_balance": _("Low balance"),
        "alert.changed": _("Balance alert changed"),
        "webhook.created": _("Webhook created"),
        "webhook.changed": _("Webhook changed"),
        "webhook.deleted": _("Webhook deleted"),
        "payment.mismatch": _("Payment does not match its order"),
        "payment.mismatch_closed": _("Payment mismatch closed"),
    }
)
