"""What an account or a team has and owes, at a glance."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Owner
from backoffice.base import Column, Figure, Table, link, link_to, url_of
from backoffice.base.columns import yuan_column
from backoffice.money.credits import ENDS, GROUPS, VoidCredit
from billing.balances import Standing
from billing.own_credits import OwnCredit, own_credits
from ledger.models import Credit
from ledger.templatetags.money import yuan


def wallet_figures(owner: Owner, standing: Standing) -> Iterator[Figure]:
    """Of the owner's own wallet. Cash always shows, and the others when there are any."""
    yield Figure(_("cash"), yuan(standing.funds.cash[owner.wallet_id]))
    allowance_left = standing.allowance_left_micro
    if given := standing.credit_micro() - allowance_left:
        yield Figure(_("credit"), yuan(given), _("Only pays for calls"))
    if span := standing.payer.allowance:
        note = _("Of %(amount)s. Refills at %(time)s.")
        if span.expires_at < span.refills_at:
            note = _("Of %(amount)s. Ends at %(time)s.")
        terms = {"amount": yuan(span.amount_micro), "time": f"{timezone.localtime(span.expires_at):%m-%d %H:%M}"}
        yield Figure(_("allowance"), yuan(allowance_left), note % terms)
    if owed := owner.wallet.owed_micro:
        yield Figure(_("owed"), yuan(owed), _("For advances"))


def live_credits_of(request: HttpRequest, owner: Owner, standing: Standing) -> Iterator[Table]:
    """In the order that they pay."""
    credits = [credit for credit in own_credits(standing) if not credit.is_teams]
    if not (credits and request.user.has_perm("ledger.view_credit")):
        return
    columns = [
        Column(_("kind"), lambda credit: link_to(Credit, credit.id, credit.kind.label) or credit.kind.label),
        yuan_column(_("remaining"), "remaining_micro"),
        ENDS._replace(value=lambda credit: credit.ends_at or _("No end date")),
        GROUPS,
        *([Column("", _void_link)] if VoidCredit.allows(request) else []),
    ]
    named: dict[str, Any] = {owner.kind: owner.pk}
    yield Table(columns, credits, _("Live credits"), more_url=url_of(Credit, **named), is_short=True)


def _void_link(credit: OwnCredit) -> Any:
    return credit.id and link(url_of(Credit, credit.id, VoidCredit.slug), VoidCredit.title)
