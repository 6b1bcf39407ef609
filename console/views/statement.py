from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from accounts.models import Account
from billing import exports
from billing.spending import sum_by_kind, sum_credit_by_kind, sum_owed_by_kind
from billing.statements import wallet_statement
from common.export import for_people
from console.forms import PeriodForm
from console.guard import customer_page
from console.paging import page_of


@customer_page
def statement(request: HttpRequest, account: Account, of_team: bool = False) -> HttpResponseBase:
    team = account.owned_team
    owner = team if of_team else account
    if owner is None:
        raise Http404
    today = timezone.localdate()
    is_asked = "start" in request.GET or "end" in request.GET
    form = PeriodForm(request.GET if is_asked else {"start": today.replace(day=1), "end": today})
    context: dict[str, Any] = {"form": form, "owns_team": team, "of_team": of_team}
    if not form.is_valid():
        return render(request, "console/statement.html", context, status=400)
    found = wallet_statement(owner.wallet_id, *form.bounds())
    if "csv" in request.GET:
        return for_people(exports.statement_csv(found, for_customer=True), *form.days())
    page = page_of(request, found.transfers.order_by("-created_at", "-id"))
    context |= {
        "statement": found,
        "page": page,
        "sums": sum_by_kind(found),
        "credit_sums": sum_credit_by_kind(found),
        "owed_sums": sum_owed_by_kind(found),
    }
    return render(request, "console/statement.html", context)
