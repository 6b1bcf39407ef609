"""Paying online. No page here credits anything: only a provider's callback or its answer to a query does."""

from typing import Any

import segno
from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, Site
from console.forms import Form
from console.guard import customer_page
from ledger.forms import YuanField
from ledger.money import MICRO, plain, to_yuan
from sales.payments import amounts, orders
from sales.payments.devices import Device
from sales.payments.models import Order, Status
from sales.payments.orders import Way
from wallets import bonuses

RECENT_ORDERS = 10
PRESET_YUAN = (10, 50, 100, 500, 1000)


class OrderForm(Form):
    def __init__(self, *args: Any, ways: dict[str, Way], owns_team: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        least, most = amounts.limits()
        bounds = {"least": plain(to_yuan(least)), "most": plain(to_yuan(most))}
        self.steps = [step for step in bonuses.steps(Site.current()) if step.from_micro <= most]
        usual = {*(yuan * MICRO for yuan in PRESET_YUAN), *(step.from_micro for step in self.steps)}
        self.presets = [
            plain(to_yuan(micro)) for micro in sorted(usual) if least <= micro <= most and not micro % amounts.FEN
        ]
        self.fields["amount"] = YuanField(
            label=_("Amount (yuan)"),
            help_text=_("From %(least)s to %(most)s yuan.") % bounds,
        )
        # Always checked, so that a form filled in for the team never pays into the personal wallet instead.
        self.fields["wallet"] = forms.ChoiceField(
            label=_("Pay into"),
            choices=[("personal", _("Personal wallet")), ("team", _("Team wallet"))],
            widget=forms.RadioSelect if owns_team else forms.HiddenInput,
        )
        self.fields["way"] = forms.ChoiceField(
            label=_("Pay with"),
            choices=[(key, way.label) for key, way in ways.items()],
            initial=next(iter(ways), None),
            widget=forms.RadioSelect,
        )


@customer_page
def top_up(request: HttpRequest, account: Account) -> HttpResponse:
    ways = orders.ways_to_pay()
    team, device = account.owned_team, Device.of(request)
    initial = {"wallet": "team" if team and request.GET.get("wallet") == "team" else "personal"}
    form = OrderForm(request.POST or None, initial=initial, ways=ways, owns_team=bool(team))
    if form.is_valid():
        with form.showing_refusals():
            amount, wallet, way = (form.cleaned_data[name] for name in ("amount", "wallet", "way"))
            return_url = f"{settings.PUBLIC_URL}{reverse('console:topup')}/{{number}}"
            made = orders.open_order(
                account, amount, way, for_team=wallet == "team", return_url=return_url, device=device
            )
            return _to_checkout(made)
    recent = account.orders.exclude(checkout="").prefetch_related("mismatches").order_by("-created_at")[:RECENT_ORDERS]
    context = {"account": account, "team": team, "form": form if ways else None, "orders": recent, "device": device}
    return render(request, "console/topup/top_up.html", context)


@customer_page
def order(request: HttpRequest, account: Account, number: str) -> HttpResponse:
    """The page's script asks with `seen`, and is sent the page again only when the status has changed."""
    own = account.orders.select_related("team__wallet", "account__wallet").prefetch_related("mismatches")
    found = get_object_or_404(own, pk=number)
    if request.GET.get("seen") == found.status:
        return HttpResponse(status=204)
    qr_code = None
    if found.status == Status.PENDING and found.shows_qr_code:
        qr_code = segno.make_qr(found.checkout, error="m").svg_data_uri(light="#fff", omitsize=True)
    # Someone who has since left the team no longer sees what it holds.
    wallet = found.owner.wallet if found.team_id in (None, account.team_id) else None
    return render(
        request,
        "console/topup/order.html",
        {
            "order": found,
            "wallet": wallet,
            "qr_code": qr_code,
            "bonuses": orders.bonuses_of(found) if found.credited_micro else [],
        },
    )


def _to_checkout(order: Order) -> HttpResponse:
    response = redirect("console:order", order.number) if order.shows_qr_code else redirect(order.checkout)
    response["Referrer-Policy"] = "origin"  # WeChat Pay serves an H5 payment only to the merchant's registered domain
    return response
