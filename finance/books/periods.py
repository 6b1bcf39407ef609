"""The books of a period, for the site or for one wallet. All is by time of posting, so a past period never changes."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import Owner
from accounts.owners import find_owner
from billing.checkpoints.entries import MANUAL
from billing.checkpoints.models import SITE
from billing.checkpoints.reading import BEGINNING, one_snapshot, totals_at
from billing.reports import margin
from common.errors import Invalid
from common.limits import LATEST_TIME
from sales.payments.models import Via

CASH_MOVEMENTS = {
    "topups": _("Top-ups"),
    "advances": _("Advances"),
    "codes": _("Codes redeemed"),
    "opening_balances": _("Balances moved in"),
    "rebates": _("Rebates paid"),
    "adjustments": _("Adjustments"),
    "charges": _("Charges for calls"),
    "refunds": _("Refunds of calls"),
    "purchases": _("Plan purchases"),
    "payouts": _("Payouts"),
}
CREDIT_MOVEMENTS = {
    "granted": _("Credit granted"),
    "charges": _("Charges for calls"),
    "refunds": _("Refunds of calls"),
    "lapsed": _("Credit lapsed"),
}
OWED_MOVEMENTS = {"advances": _("Advances"), "repayments": _("Repayments")}
REBATE_MOVEMENTS = {"earned": _("Rebates earned"), "paid": _("Rebates paid")}
METHODS: dict[str, Any] = {MANUAL: _("Recorded by staff"), **dict(Via.choices)}

_TOP_UPS = "cash:topups:"


class RollForward(NamedTuple):
    """In micro-yuan. Movements are signed, and zeros are left out."""

    opening: int
    movements: dict[str, int]
    closing: int


@dataclass(frozen=True)
class Period:
    """`before` and `after` are the totals at its two ends, by the headings of billing.checkpoints.entries."""

    end: datetime
    owner: Owner | None
    before: Counter[str]
    after: Counter[str]

    def moved(self, heading: str) -> int:
        return self.after[heading] - self.before[heading]

    @property
    def topups_by_method(self) -> dict[str, int]:
        headings = sorted(heading for heading in self.after if heading.startswith(_TOP_UPS))
        return _without_zeros({heading.removeprefix(_TOP_UPS): self.moved(heading) for heading in headings})

    @property
    def cash(self) -> RollForward:
        movements = {name: self.moved(f"cash:{name}") for name in CASH_MOVEMENTS}
        return self._roll("cash", movements | {"topups": sum(self.topups_by_method.values())})

    @property
    def credit(self) -> RollForward:
        return self._roll("credit", {name: self.moved(f"credit:{name}") for name in CREDIT_MOVEMENTS})

    @property
    def owed(self) -> RollForward:
        """By customers, for advances."""
        return self._roll("owed", {"advances": self.moved("cash:advances"), "repayments": -self.moved("repayments")})

    @property
    def rebates_owed(self) -> RollForward:
        """To inviters. It is negative while a rebate that was paid and then cancelled waits to be set off."""
        opening, closing = (totals["rebates_earned"] - totals["cash:rebates"] for totals in (self.before, self.after))
        movements = {"earned": self.moved("rebates_earned"), "paid": -self.moved("cash:rebates")}
        return RollForward(opening, _without_zeros(movements), closing)

    @property
    def money_in_micro(self) -> int:
        return sum(self.topups_by_method.values()) + self.moved("repayments")

    @property
    def call_revenue_micro(self) -> int:
        """What cash paid for calls, less refunds."""
        return -self.moved("cash:charges") - self.moved("cash:refunds")

    @property
    def credit_spent_micro(self) -> int:
        return -self.moved("credit:charges") - self.moved("credit:refunds")

    @property
    def plan_sales_micro(self) -> int:
        return -self.moved("cash:purchases")

    @property
    def margin_micro(self) -> int:
        return margin(
            cash_revenue=self.call_revenue_micro,
            plan_sales=self.plan_sales_micro,
            rebate=self.moved("rebates_earned"),
            cost=self.moved("cost"),
        )

    def _roll(self, balance: str, movements: dict[str, int]) -> RollForward:
        return RollForward(self.before[balance], _without_zeros(movements), self.after[balance])


def books_for(
    start: datetime | None = None, end: datetime | None = None, account: str | None = None, team: str | None = None
) -> Period:
    """From `start` up to but not including `end`. An account's books are those of its personal wallet."""
    if start and end and end <= start:
        raise Invalid(gettext("The period ends before it starts."), "to")
    owner = find_owner(account, team) if account or team else None
    wallet_id, end = owner.wallet_id if owner else SITE, end or LATEST_TIME
    with one_snapshot():
        return Period(end, owner, totals_at(start or BEGINNING, wallet_id), totals_at(end, wallet_id))


def _without_zeros(amounts: dict[str, int]) -> dict[str, int]:
    return {name: micro for name, micro in amounts.items() if micro}
