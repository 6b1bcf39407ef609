"""A customer's monthly bill. It reads no cost or channel, and for a team nothing but what the team's wallet paid.

Calls count in the month of their own date, as they stand today. Balances move when money is posted.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, Min, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Owner
from billing import totals
from billing.models import Call, DailyTotal
from common import db
from common.days import end_of, start_of
from ledger.models import ADVANCE_LABEL, ADVANCES, Kind, Transfer
from ledger.statements import Statement, owed_before, statement

MONTH_PATTERN = r"\A20[0-9]{2}-(0[1-9]|1[0-2])\Z"
MOST_REFUNDS_DATED = 10_000  # each needs its call looked up

LABELS: dict[str, Any] = {
    "opening_balance": pgettext_lazy("statement", "Opening balance"),
    Kind.TOPUP.value: Kind.TOPUP.label,
    "advance": ADVANCE_LABEL,
    Kind.GRANT.value: Kind.GRANT.label,
    **dict(Kind.choices),
    "closing_balance": _("Closing balance"),
    "paid": _("Paid for the calls dated in this month"),
    "returned_later": _("Add: returned for those calls after the month ended"),
    "returned_for_others": _("Less: returned in this month for other months' calls"),
    "charged_across_months": _("Add or less: charges posted in a different month from their call"),
    "across_months": _("Add or less: charges and refunds posted in a different month from their call"),
    "posted": _("Charges less refunds in the balances below"),
}


class Use(NamedTuple):
    """One member's calls to one model. On a team's bill the last four are zero: they would tell of private calls."""

    member: str
    model: str
    paid_micro: int  # by the bill's own wallet, in cash and credit, after refunds and corrections
    calls: int = 0
    charged_micro: int = 0
    refunded_micro: int = 0
    team_micro: int = 0


class Line(NamedTuple):
    code: str
    micro: int

    @property
    def label(self) -> Any:
        return LABELS[self.code]


class Section(NamedTuple):
    code: str
    title: Any
    lines: list[Line]  # the last is the sum of the others


@dataclass
class Bill:
    owner: Owner
    first_day: date
    last_day: date
    made_at: datetime
    uses: list[Use]
    sections: list[Section]

    @property
    def is_of_team(self) -> bool:
        return self.owner.kind == "team"

    @property
    def is_running(self) -> bool:
        return self.made_at < end_of(self.last_day)

    @property
    def paid_micro(self) -> int:
        return sum(use.paid_micro for use in self.uses)

    @property
    def has_team_payments(self) -> bool:
        return any(use.team_micro for use in self.uses)

    def by_model(self) -> list[tuple[str, int]]:
        return self._paid_by("model")

    def by_member(self) -> list[tuple[str, int]]:
        return self._paid_by("member")

    def _paid_by(self, field: str) -> list[tuple[str, int]]:
        paid: Counter[str] = Counter()
        for use in self.uses:
            paid[getattr(use, field)] += use.paid_micro
        return paid.most_common()


def month_named(name: str) -> date:
    """The first day of a month that fits MONTH_PATTERN."""
    return date.fromisoformat(f"{name}-01")


def months_of(owner: Owner) -> list[date]:
    """The first day of each month that can have a bill, newest first. There is always the present one."""
    first_call = DailyTotal.objects.filter(**{owner.kind: owner.pk}).aggregate(day=Min("date"))["day"]
    earliest = min(timezone.localdate(owner.created_at), first_call or date.max)
    months = [timezone.localdate().replace(day=1)]
    while months[-1] > earliest:
        months.append((months[-1] - timedelta(days=1)).replace(day=1))
    return months


def bill_of(owner: Owner, month: date) -> Bill:
    """`month` is any day in it. All is read from one snapshot, so the bill adds up while calls are settled."""
    first_day = month.replace(day=1)
    last_day = (first_day + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    start, end = start_of(first_day), end_of(last_day)
    with transaction.atomic(durable=True), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        asked = {"owner": owner.pk, "first": first_day, "last": last_day, "zone": settings.TIME_ZONE}
        cursor.execute(_USES[owner.kind], asked)
        uses = [Use(member, model, *map(int, sums)) for member, model, *sums in cursor.fetchall()]
        returned = _returned_across_months(owner.wallet_id, start, end)
        balances = _balances(statement(owner.wallet_id, start, end), owed_before(owner.wallet_id, start))
        made_at = db.now()
    paid_micro = sum(use.paid_micro for use in uses)
    return Bill(
        owner, first_day, last_day, made_at, uses, [_calls_to_wallet(paid_micro, returned, balances), *balances]
    )


def _calls_to_wallet(paid_micro: int, returned: dict[str, int], balances: list[Section]) -> Section:
    """Charges are too many to read. Those that crossed the month's edge are what the other lines leave."""
    posted = -sum(line.micro for part in balances for line in part.lines if line.code in (Kind.CHARGE, Kind.REFUND))
    rest = "charged_across_months" if returned else "across_months"
    steps = returned | {rest: posted - paid_micro - sum(returned.values())}
    lines = [Line("paid", paid_micro), *_lines(steps), Line("posted", posted)]
    return Section("calls", _("From the calls to the wallet"), lines)


def _uses(kind: str, paid: str, others: str, having: str) -> str:
    """Calls that the worker has yet to total are added, since the ledger has them already."""
    columns = "date, account, team, model_id, calls, charged_micro, refunded_micro, team_spent_micro"
    return f"""
        SELECT account, (SELECT name FROM pricing_pricedmodel WHERE id = model_id) AS model, sum({paid}) {others}
        FROM (
            SELECT {columns} FROM billing_dailytotal
            UNION ALL SELECT {columns} FROM ({totals.uncounted(f"{kind}_id = %(owner)s")}) uncounted
        ) totals WHERE {kind} = %(owner)s AND {kind} <> '' AND date BETWEEN %(first)s AND %(last)s
        GROUP BY account, model_id HAVING {having} <> 0 ORDER BY account, 3 DESC, model
    """


_USES = {
    "team": _uses("team", "team_spent_micro", "", having="sum(team_spent_micro)"),
    "account": _uses(
        "account",
        "charged_micro - refunded_micro - team_spent_micro",
        ", sum(calls), sum(charged_micro), sum(refunded_micro), sum(team_spent_micro)",
        having="sum(calls)",
    ),
}


def _returned_across_months(wallet_id: int, start: datetime, end: datetime) -> dict[str, int]:
    """Nothing, if there are too many refunds to date. What a correction returns is posted as a refund too."""
    refunds = Transfer.objects.filter(wallet=wallet_id, kind=Kind.REFUND, created_at__gte=start)
    if refunds[MOST_REFUNDS_DATED:].exists():
        return {}
    dated = refunds.annotate(call_at=Subquery(Call.objects.filter(pk=OuterRef("call_id")).values("occurred_at")[:1]))
    is_of_month = Q(call_at__gte=start, call_at__lt=end)
    is_in_month = Q(created_at__lt=end)
    micro = F("amount_micro") + Coalesce("credit_micro", 0)
    sums = dated.aggregate(
        returned_later=Sum(micro, filter=is_of_month & ~is_in_month, default=0),
        returned_for_others=-Sum(micro, filter=~is_of_month & is_in_month, default=0),
    )
    return {code: int(micro) for code, micro in sums.items()}


def _balances(month: Statement, opening_owed_micro: int) -> list[Section]:
    """Cash, and credit and debt where there was any."""
    cash, credit, owed = Counter[str](), Counter[str](), Counter[str]()
    others = month.transfers.exclude(kind=Kind.CHARGE).order_by().values_list("kind", "system_account")
    sums = [Sum(column) for column in ("amount_micro", "credit_micro", "owed_micro")]
    for kind, system_account, *moved in others.annotate(*sums):
        for movements, micro in zip((cash, credit, owed), moved, strict=True):
            movements["advance" if system_account == ADVANCES else kind] += int(micro or 0)
    cash[Kind.CHARGE] = month.closing_micro - month.opening_micro - cash.total()
    credit[Kind.CHARGE] = month.closing_credit_micro - month.opening_credit_micro - credit.total()
    optional = [
        Section("credit", pgettext_lazy("wallet", "Credit"), _rolled_forward(month.opening_credit_micro, credit)),
        Section("owed", pgettext_lazy("wallet", "Owed"), _rolled_forward(opening_owed_micro, owed)),
    ]
    in_use = [section for section in optional if any(line.micro for line in section.lines)]
    return [Section("cash", _("Cash"), _rolled_forward(month.opening_micro, cash)), *in_use]


def _rolled_forward(opening_micro: int, movements: Counter[str]) -> list[Line]:
    closing = Line("closing_balance", opening_micro + movements.total())
    return [Line("opening_balance", opening_micro), *_lines(movements), closing]


def _lines(amounts: dict[str, int]) -> list[Line]:
    return [Line(code, amounts[code]) for code in LABELS if amounts.get(code)]
