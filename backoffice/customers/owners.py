"""What the pages of accounts and of teams share."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import Owner
from backoffice.base import Column, Table, link_to, url_of
from backoffice.base.columns import yuan_column
from backoffice.log import events
from backoffice.money.credits import GiveCredit
from backoffice.money.postings import Adjust, PayOut, Repay, TopUp
from ledger.models import Event
from ledger.templatetags.money import yuan

MONEY_PAGES = [TopUp, GiveCredit, Repay, PayOut, Adjust]
BALANCE = yuan_column(_("balance"), "wallet.balance_micro")


def cap_text(cap_micro: int | None, period: str) -> str | None:
    return None if cap_micro is None else f"{yuan(cap_micro)} · {period}"


def latest_events(request: HttpRequest, owner: Owner) -> list[Table]:
    if not request.user.has_perm("ledger.view_event"):
        return []
    named: dict[str, Any] = {owner.kind: owner.pk}
    when = Column(_("time"), lambda event: link_to(Event, event.pk, event.occurred_at))
    columns: list[Any] = [when, events.TYPE, events.AMOUNT, "actor", events.SUMMARY]
    rows = Event.objects.filter(**named).order_by("-id")
    return Table.first_of(columns, rows, _("operations log"), url_of(Event, **named))
