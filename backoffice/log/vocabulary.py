"""What the operations log calls each type of event, and each name and value in its detail."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from accounts.models import Account, ApiKey, Site, Team, Token
from backoffice.prices.forms import RULE_FORMS, DefinitionForm
from finance.books.journal import ROLES
from ledger.models import OVERDRAW, CreditKind
from pricing.models import Deal, ExchangeRate, Holiday, Membership, Plan, PricedModel, PriceVersion
from pricing.units import LABELS
from sales.purchases.models import Renewal
from upstreams.models import Channel

EVENT_TYPES: dict[str, Any] = {
    OVERDRAW: _("Overdraw"),
    "account.changed": _("Account changed"),
    "account.closed": _("Account closed"),
    "account.created": _("Account created"),
    "alert.changed": _("Balance alert changed"),
    "audit.failed": _("Audit failed"),
    "billing.correction": _("Correction"),
    "billing.parked_settled": _("Parked calls settled"),
    "billing.parked_written_off": _("Parked calls written off"),
    "billing.refund": _("Refund"),
    "billing.unfinished_ended": _("Unfinished calls reviewed"),
    "books.account_renamed": _("Journal account renamed"),
    "channel.changed": _("Channel changed"),
    "channel.created": _("Channel added"),
    "channel.deleted": _("Channel deleted"),
    "channel.key_replaced": _("Channel's key replaced"),
    "channel.refused": _("The upstream refused the site"),
    "codes.created": _("Redemption codes made"),
    "codes.withdrawn": _("Redemption codes withdrawn"),
    "deal.changed": _("Deal's end changed"),
    "deal.created": _("Deal made"),
    "exchange_rate.changed": _("Exchange rate set"),
    "exchange_rate.deleted": _("Exchange rate deleted"),
    "holiday.changed": _("Holiday changed"),
    "invoice.issued": _("Invoice issued"),
    "invoice.refused": _("Invoice request refused"),
    "invoice.requested": _("Invoice asked for"),
    "invoice.title_changed": _("Invoice title changed"),
    "invoice.voided": _("Invoice voided"),
    "key.changed": _("API key changed"),
    "key.created": _("API key created"),
    "key.revoked": _("API key revoked"),
    "line.changed": _("Line changed"),
    "login.link_created": _("Sign-in link made"),
    "login.password_set": _("Console password set"),
    "login.reset": _("Console access reset"),
    "membership.changed": _("VIP changed"),
    "membership.granted": _("VIP granted"),
    "model.changed": _("Model changed"),
    "payment.mismatch": _("Payment does not match its order"),
    "payment.mismatch_closed": _("Payment mismatch closed"),
    "payment.mismatch_credited": _("Payment mismatch credited"),
    "payment.refund_reported": _("Refunded at the provider"),
    "plan.changed": _("VIP plan changed"),
    "price.cancelled": _("Scheduled price change cancelled"),
    "price.changed": _("Price changed"),
    "renewal.changed": _("Automatic renewal changed"),
    "renewal.failed": _("Automatic renewal failed"),
    "site.changed": _("Site settings changed"),
    "site.logo_changed": _("Logo changed"),
    "staff.changed": _("Staff changed"),
    "staff.unlocked": _("Login unlocked"),
    "team.changed": _("Team changed"),
    "team.created": _("Team created"),
    "team.invitation_ended": _("Team invitation ended"),
    "team.invited": _("Invited to a team"),
    "token.created": _("Token created"),
    "token.revoked": _("Token revoked"),
    "wallet.adjustment": _("Adjustment"),
    "wallet.bonus_withheld": _("Bonus not given"),
    "wallet.credit": _("Credit granted"),
    "wallet.credit_ended": _("Credit ended"),
    "wallet.low_balance": _("Low balance"),
    "wallet.opening": _("Opening balance"),
    "wallet.payout": _("Payout"),
    "wallet.purchase": _("Plan purchase"),
    "wallet.repayment": _("Repayment"),
    "wallet.topup": _("Top-up"),
    "webhook.changed": _("Webhook changed"),
    "webhook.created": _("Webhook created"),
    "webhook.deleted": _("Webhook deleted"),
}

_LOGGED_MODELS = (
    Channel,
    Account,
    Team,
    ApiKey,
    Token,
    PricedModel,
    PriceVersion,
    Plan,
    Membership,
    Renewal,
    ExchangeRate,
    Site,
    Deal,
    Holiday,
)
_FIELDS: list[Any] = [field for model in _LOGGED_MODELS for field in model._meta.concrete_fields]

DETAIL_NAMES: dict[str, Any] = {
    **{field.name.removesuffix("_micro"): field.verbose_name for field in reversed(_FIELDS)},
    **{name: field.label for form in (DefinitionForm, *RULE_FORMS) for name, field in form.base_fields.items()},
    **{form.part: form.singular for form in RULE_FORMS},
    **LABELS,
    "balance": _("balance"),
    "aliases": _("aliases"),
    "as_model": _("charge as"),
    "calls": _("calls"),
    "channel": _("channel"),
    "collected": _("collected"),
    "cost_change": _("change in cost"),
    "credit": _("credit"),
    "credit_id": _("credit's id"),
    "days": _("days"),
    "gift": _("Gift"),
    "kind": _("kind"),
    "on_credit": _("Advance"),
    "deal": _("deal"),
    "definition": _("definition"),
    "group_name": _("group name"),
    "groups": _("model groups"),
    "invoice": _("invoice request"),
    "invoice_number": _("invoice number"),
    "is_active": _("may sign in"),
    "is_superuser": _("superuser"),
    "key": _("API key"),
    "note": _("note"),
    "password_set": _("new password set"),
    "permissions_added": _("permissions given"),
    "permissions_removed": _("permissions taken away"),
    "prices": _("price"),
    "reason": _("reason"),
    "reference": _("reference"),
    "journal_account": _("journal account"),
    "staff_groups": _("Staff groups"),
    "status": _("status"),
    "renews": _("renews itself"),
    "obstacle": _("cause"),
    "threshold": _("threshold"),
    "token": _("token"),
    "via": _("via"),
}
# Where a name has another meaning than its usual one, by the event's type and that name.
OTHER_MEANINGS = {
    ("staff.changed", "groups"): "staff_groups",
    ("wallet.credit", "credit"): "credit_id",
    ("wallet.credit_ended", "credit"): "credit_id",
}
DETAIL_VALUES = {(field.name, value): label for field in _FIELDS for value, label in field.flatchoices}
DETAIL_VALUES |= {("kind", value): label for value, label in CreditKind.choices}
DETAIL_VALUES |= {("journal_account", value): role.purpose for value, role in ROLES.items()}
AMOUNTS = {field.name.removesuffix("_micro") for field in _FIELDS if field.name.endswith("_micro")}
AMOUNTS |= {"balance", "collected", "cost_change", "credit", "each", "threshold"}
