"""A plan's allowance, as pages offer and show it."""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Account
from billing.balances import Standing
from common import db
from ledger.templatetags.money import yuan
from pricing.allowances import allowance_at
from pricing.memberships import memberships_of
from pricing.models import Plan
from pricing.pricebook import current_pricebook

HOUR, DAY = 3600, 86400
SPANS: dict[int, Any] = {
    5 * HOUR: gettext_lazy("every 5 hours"),
    DAY: gettext_lazy("every day"),
    7 * DAY: gettext_lazy("every week"),
    30 * DAY: gettext_lazy("every 30 days"),
}


class PresentAllowance(NamedTuple):
    amount_micro: int
    left_micro: int
    groups: list[str] | None
    ends_at: datetime
    refills: bool  # as it ends, by this membership or the next


def span_in_words(seconds: int) -> str:
    """The API takes any length."""
    return str(SPANS.get(seconds) or _("every %d seconds") % seconds)


def allowance_in_words(plan: Plan) -> str:
    if not (plan.allowance_micro and plan.allowance_seconds):
        return ""
    terms = {"amount": yuan(plan.allowance_micro), "span": span_in_words(plan.allowance_seconds)}
    if plan.allowance_groups:
        return _("%(amount)s %(span)s, for %(groups)s") % (terms | {"groups": ", ".join(plan.allowance_groups)})
    return _("%(amount)s %(span)s") % terms


def present_allowance(account: Account) -> PresentAllowance | None:
    standing = Standing(account)
    if not (span := standing.payer.allowance):
        return None
    following = allowance_at(current_pricebook(), memberships_of(account, db.now()), span.expires_at)
    return PresentAllowance(
        span.amount_micro, standing.allowance_left_micro, span.groups, span.expires_at, bool(following)
    )
