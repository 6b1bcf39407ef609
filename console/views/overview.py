from django.db.models import F, Q, Sum
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from accounts import teams
from accounts.models import Account
from billing import call_log, exports, reports
from billing.models import DailyTotal
from billing.receipts import logged_call
from console import charts
from console.guard import customer_page
from pricing.catalogue import membership_now
from wallets.funds import Payer, read_funds

RECENT_CALLS = 5
SPENT = F("charged_micro") - F("refunded_micro")


@customer_page
def overview(request: HttpRequest, account: Account) -> HttpResponse:
    payer, today = Payer.of(account), timezone.localdate()
    totals = DailyTotal.objects.filter(account=account.pk)
    recent = call_log.calls().filter(account=account)[:RECENT_CALLS]
    context = {
        "available_micro": read_funds([payer]).available(payer),
        "membership": membership_now(account),
        "is_invited": teams.open_invitations().filter(invitee=account).exists(),
        "spent": totals.filter(date__gte=today.replace(day=1)).aggregate(
            month=Sum(SPENT, default=0), today=Sum(SPENT, filter=Q(date=today), default=0)
        ),
        "chart": charts.chart(totals, "model__name", SPENT, charts.days_asked(request)),
        "calls": [logged_call(call, for_customer=True) for call in recent],
    }
    return render(request, "console/overview.html", context)


@customer_page
def usage_csv(request: HttpRequest, account: Account) -> StreamingHttpResponse:
    groups = ("date", "model")
    sums = reports.report(groups, {"account": account.pk, "date__gte": charts.days_asked(request)[0]})
    return exports.report_csv(sums, groups, "CNY", for_customer=True)
