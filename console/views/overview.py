from typing import Any

from django.db.models import Q, Sum
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from accounts import emails, teams
from accounts.models import Account
from billing import call_log, exports, reports
from billing.balances import Standing
from billing.models import DailyTotal
from billing.own_credits import own_credits
from billing.receipts import logged_call
from billing.spending import SPENT, runway
from common.export import for_people
from console import charts
from console.guard import customer_page
from pricing.memberships import present_plan
from pricing.units import LABELS
from sales.purchases.renewals import renewal_of
from wallets.members import spending_of

RECENT_CALLS = 5


@customer_page
def overview(request: HttpRequest, account: Account) -> HttpResponse:
    standing, now, today = Standing(account), timezone.now(), timezone.localdate()
    totals = DailyTotal.objects.filter(account=account.pk)
    recent = call_log.calls().filter(account=account)[:RECENT_CALLS]
    context: dict[str, Any] = {
        "available_micro": standing.available_micro,
        "credit_micro": standing.credit_micro(),
        "credits": own_credits(standing),
        "renewal": renewal_of(account),
        "membership": present_plan(account),
        "unconfirmed": emails.unconfirmed_address(account),
        "is_invited": teams.open_invitations().filter(invitee=account).exists(),
        "spent": totals.filter(date__gte=today.replace(day=1)).aggregate(
            month=Sum(SPENT, default=0), today=Sum(SPENT, filter=Q(date=today), default=0)
        ),
        "chart": charts.chart(totals, "model__name", SPENT, charts.days_asked(request)),
        "calls": [logged_call(call, for_customer=True) for call in recent],
    }
    context["runway"] = runway(account, account.wallet.balance_micro + standing.credit_micro(), now)
    if team := account.team:
        context["team_credit_micro"] = team_credit_micro = standing.credit_micro(team.wallet_id)
        context["team_runway"] = runway(team, team.wallet.balance_micro + team_credit_micro, now)
        [context["own_spending"]] = spending_of(team, [account])
    return render(request, "console/overview.html", context)


@customer_page
def usage_csv(request: HttpRequest, account: Account) -> StreamingHttpResponse:
    groups = ("date", "model")
    first, *_between, last = charts.days_asked(request)
    sums = reports.report(groups, {"account": account.pk, "date__gte": first})
    return for_people(exports.report_csv(sums, groups, "CNY", for_customer=True), first, last, labels=LABELS)
