from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import render

from accounts.models import Account, Owner, Site
from common.export import for_people
from console.forms import Form
from console.guard import customer_page
from finance.invoices import exports, forms
from finance.invoices.bills import bill_of


class MonthForm(forms.MonthForm, Form):
    pass


def owner_asked(account: Account, of_team: bool) -> Owner:
    owner = account.owned_team if of_team else account
    if owner is None:
        raise Http404
    return owner


@customer_page
def bill(request: HttpRequest, account: Account, of_team: bool = False) -> HttpResponseBase:
    owner = owner_asked(account, of_team)
    form = MonthForm(owner, request.GET.get("month"))
    context: dict[str, Any] = {"form": form, "of_team": of_team, "site_name": Site.current().shown_name}
    if not form.is_valid():
        return render(request, "console/bills/bill.html", context, status=400)
    found = bill_of(owner, form.cleaned_data["month"])
    if "csv" in request.GET:
        return for_people(exports.bill_csv(found), found.first_day, found.last_day, labels=exports.BILL_LABELS)
    return render(request, "console/bills/bill.html", context | {"bill": found})
