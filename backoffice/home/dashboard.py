from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from backoffice.base import Figure, Figures, link, link_to, url_of
from backoffice.calls.reports import AMOUNTS, DAYS_SHOWN, first_day
from backoffice.home import rankings
from backoffice.home.attention import RECENT_DAYS, concerns
from billing.models import DailyTotal
from billing.reports import report, report_row
from ledger.models import Wallet
from ledger.templatetags.money import money, yuan


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    context["title"] = _("Dashboard")
    if not request.user.has_perm("billing.view_dailytotal"):
        return context
    days = [first_day() + timedelta(days=n) for n in range(DAYS_SHOWN)]
    rows = {sums["date"]: report_row(sums, for_customer=False) for sums in report(["date"], {"date__gte": days[0]})}

    def by_day(name: str) -> list[Decimal]:
        return [rows[day][name] if day in rows else Decimal(0) for day in days]

    revenue = [cash + plans for cash, plans in zip(by_day("cash_revenue"), by_day("plan_sales"), strict=True)]
    series = {_("Cash revenue and plan sales"): revenue, _("Cost"): by_day("cost"), _("Margin"): by_day("margin")}
    today, calls = _("Today: %s"), by_day("calls")
    figures = [
        *(
            Figure(AMOUNTS[name], money(Decimal(sum(by_day(name))), 2), today % money(by_day(name)[-1], 2))
            for name in ("cash_revenue", "plan_sales", "credit_spent", "cost", "margin")
        ),
        Figure(_("Calls"), f"{sum(calls):,}", today % f"{calls[-1]:,}"),
    ]
    return context | {
        "days": DAYS_SHOWN,
        "recent_days": RECENT_DAYS,
        "figures": Figures(figures),
        "in_wallets": _in_wallets(),
        "chart": {
            "days": [f"{day:%m-%d}" for day in days],
            "series": [
                {"label": label, "data": values, "texts": list(map(money, values))} for label, values in series.items()
            ],
        },
        "concerns": list(concerns(request)),
        "tops": _tops(),
    }


def _in_wallets() -> Figures:
    columns = ("balance_micro", "credit_micro", "owed_micro")
    cash, credit, owed = Wallet.objects.aggregate(**{f"all_{name}": Sum(name, default=0) for name in columns}).values()
    return Figures(
        [
            Figure(_("Cash in wallets"), yuan(cash, 2), _("Prepaid or advanced, and not yet spent")),
            Figure(_("Credit in wallets"), yuan(credit, 2), _("Given and not yet spent")),
            Figure(_("Money owed"), yuan(owed, 2), _("For advances")),
        ]
    )


def _tops() -> list[dict[str, Any]]:
    customers = rankings.top_customers()
    ranked_at = _("As of %s") % f"{timezone.localtime(customers.ranked_at):%m-%d %H:%M}"

    def channel(name: str) -> Any:
        return link(url_of(DailyTotal, channel=name, since=first_day()), name) if name else _("No channel")

    return [
        _top(_("Top models"), rankings.top("model", "model__name"), lambda name: link_to("pricing.pricedmodel", name)),
        _top(_("Top channels"), rankings.top("channel", "channel"), channel),
        _top(_("Top customers"), customers.rows, lambda name: link_to("accounts.account", name), ranked_at),
    ]


def _top(title: str, places: list[rankings.Place], named: Any, note: str = "") -> dict[str, Any]:
    most = max((micro for *_rest, micro in places), default=0) or 1
    bars = [
        {"name": named(name), "calls": f"{calls:,}", "micro": micro, "percent": 100 * micro // most}
        for name, calls, micro in places
    ]
    return {"title": title, "bars": bars, "note": note}
