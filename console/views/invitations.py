from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from accounts.models import Account, Site
from console.guard import customer_page
from console.paging import page_of
from ledger.money import plain
from rebates import services


@customer_page
def invitations(request: HttpRequest, account: Account) -> HttpResponse:
    site, code = Site.current(), services.invite_code(account)
    context = {
        "code": code,
        "link": site.signup_open and settings.PUBLIC_URL + reverse("console:sign_up", query={"invite": code}),
        "percent": plain(site.rebate_rate * 100),
        "earned_micro": services.total_earned(account.pk, for_customer=True),
        "page": page_of(request, services.invitees(account.pk, for_customer=True)),
        "inviter_is": services.inviter_relation(account),
    }
    return render(request, "console/invitations.html", context)
