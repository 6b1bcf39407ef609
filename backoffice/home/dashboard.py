from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from backoffice.base import Figure, Figures, link, link_to, url_of
from backoffice.calls.reports import DAYS_SHOWN, first_day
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

    revenue = [charged - refunded for charged, refunded in zip(by_day("charged"), by_day("refunded"), strict=True)]
    series = {_("Revenue"): revenue, _("Cost"): by_day("cost"), _("Margin"): by_day("margin")}
    today, calls = _("Today: %s"), by_day("calls")
    held = Wallet.objects.aggregate(micro=Sum("balance_micro", default=0))["micro"]
    figures = [
        *(
            Figure(label, money(Decimal(sum(values)), 2), today % money(values[-1], 2))
            for label, values in series.items()
        ),
        Figure(_("Calls"), f"{sum(calls):,}", today % f"{calls[-1]:,}"),
        Figure(_("Held in wallets"), yuan(held, 2), _("Prepaid and not yet spent")),
    ]
    return context | {
        "days": DAYS_SHOWN,
        "recent_days": RECENT_DAYS,
        "figures": Figures(figures),
        "chart": {
            "days": [f"{day:%m-%d}" for day in days],
            "series": [
                {"label": label, "data": values, "texts": list(map(money, values))} for label, values in series.items()
            ],
        },
        "concerns": list(concerns(may_edit_prices=request.user.has_perm("pricing.change_pricedmodel"))),
        "tops": _tops(),
    }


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
