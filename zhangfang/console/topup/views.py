"""Paying online. No page here credits anything: only a provider's callback or its answer to a query does."""

import segno
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from wallets.models import Account
from wallets.payments import orders, providers
from wallets.payments.models import Order, Status
from zhangfang.console.guard import customer_page
from zhangfang.console.topup.forms import OrderForm

RECENT_ORDERS = 10


@customer_page
def top_up(request: HttpRequest, account: Account) -> HttpResponse:
    ways = orders.ways_to_pay()
    team = account.owned_team
    initial = {"wallet": "team" if team and request.GET.get("wallet") == "team" else "personal"}
    form = OrderForm(request.POST or None, initial=initial, ways=ways, owns_team=bool(team))
    if form.is_valid():
        with form.showing_refusals():
            amount, wallet, way = (form.cleaned_data[name] for name in ("amount", "wallet", "way"))
            return_url = f"{settings.PUBLIC_URL}{reverse('console:topup')}/{{number}}"
            made = orders.open_order(account, amount, way, for_team=wallet == "team", return_url=return_url)
            return redirect("console:order", made.number) if _shows_qr_code(made) else redirect(made.checkout)
    recent = account.orders.exclude(checkout="").order_by("-created_at")[:RECENT_ORDERS]
    context = {"account": account, "team": team, "form": form if ways else None, "orders": recent}
    return render(request, "console/topup/top_up.html", context)


@customer_page
def order(request: HttpRequest, account: Account, number: str) -> HttpResponse:
    """The page's script asks with `seen`, and is sent the page again only when the status has changed."""
    found = get_object_or_404(account.orders.select_related("team__wallet", "account__wallet"), pk=number)
    if request.GET.get("seen") == found.status:
        return HttpResponse(status=204)
    qr_code = None
    if found.status == Status.PENDING and _shows_qr_code(found):
        qr_code = segno.make_qr(found.checkout, error="m").svg_data_uri(light="#fff", omitsize=True)
    # Someone who has since left the team no longer sees what it holds.
    wallet = found.owner.wallet if found.team_id in (None, account.team_id) else None
    return render(request, "console/topup/order.html", {"order": found, "wallet": wallet, "qr_code": qr_code})


def _shows_qr_code(order: Order) -> bool:
    return providers.KINDS[order.provider].shows_qr_code
