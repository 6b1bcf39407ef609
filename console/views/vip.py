import secrets

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.models import Account
from common import db
from common.errors import Refusal
from common.forms import CountField, IdField
from console.guard import actor, customer_page
from ledger.templatetags.money import yuan
from pricing.memberships import memberships_of, timeline
from pricing.models import Plan
from sales.purchases import services
from sales.purchases.offers import offers

LATEST_PURCHASES = 10


class OrderForm(forms.Form):
    """The terms that the page showed."""

    plan_name = IdField(strip=False)
    price_micro = CountField()
    days = CountField(min_value=1)
    reference = IdField()
    start_now = forms.BooleanField(required=False)


@customer_page
def vip(request: HttpRequest, account: Account) -> HttpResponse:
    if request.method == "POST":
        _buy(request, account)
        return redirect("console:vip")  # also after a refusal, to show the terms as they are now
    now = db.now()
    ahead = timeline(memberships_of(account, now), now)
    plans = Plan.objects.in_bulk({stretch.plan_id for stretch in ahead})
    spendable = services.spendable_micro(account)
    context = {
        "now": now,
        "ahead": [(plans[stretch.plan_id], stretch) for stretch in ahead],
        "offers": offers(account),
        "spendable": spendable,
        "held": account.wallet.balance_micro - spendable,
        "reference": secrets.token_hex(16),
        "latest": account.purchases.select_related("plan", "undoing").order_by("-id")[:LATEST_PURCHASES],
    }
    return render(request, "console/vip.html", context)


def _buy(request: HttpRequest, account: Account) -> None:
    form = OrderForm(request.POST)
    if not form.is_valid():
        messages.error(request, _("The order was incomplete, and nothing was charged. Please try again."))
        return
    try:
        purchase, _is_new = services.buy(account, actor=actor(account), **form.cleaned_data)
    except Refusal as refusal:
        messages.error(request, refusal.message)
    else:
        terms = {"plan": purchase.plan, "days": purchase.days, "price": yuan(purchase.price_micro)}
        messages.success(request, _("You bought %(days)d days of %(plan)s for %(price)s.") % terms)
