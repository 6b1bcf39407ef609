import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.models import Account
from common import db
from common.errors import Invalid, Refusal
from common.forms import CountField, IdField
from console.guard import actor, customer_page
from ledger.templatetags.money import yuan
from pricing.memberships import memberships_of, timeline
from pricing.models import Plan
from sales.purchases import renewals, services
from sales.purchases.allowances import present_allowance
from sales.purchases.offers import offers

LATEST_PURCHASES = 10


class TermsForm(forms.Form):
    """The terms that the page showed."""

    plan_name = IdField(strip=False)
    price_micro = CountField()
    days = CountField(min_value=1)


class OrderForm(TermsForm):
    reference = IdField()
    start_now = forms.BooleanField(required=False)


@customer_page
def vip(request: HttpRequest, account: Account) -> HttpResponse:
    if request.method == "POST":
        _act(request, account)
        return redirect("console:vip")  # also after a refusal, to show the terms as they are now
    now = db.now()
    ahead = timeline(memberships_of(account, now), now)
    plans = Plan.objects.in_bulk({stretch.plan_id for stretch in ahead})
    spendable = services.spendable_micro(account)
    context = {
        "now": now,
        "ahead": [(plans[stretch.plan_id], stretch) for stretch in ahead],
        "offers": offers(account),
        "allowance": present_allowance(account),
        "renewal": renewals.renewal_of(account),
        "spendable": spendable,
        "held": account.wallet.balance_micro - spendable,
        "reference": secrets.token_hex(16),
        "latest": account.purchases.select_related("plan", "undoing").order_by("-id")[:LATEST_PURCHASES],
    }
    return render(request, "console/vip.html", context)


def _act(request: HttpRequest, account: Account) -> None:
    action = {"renew": _turn_renewal_on, "stop": _turn_renewal_off}.get(request.POST.get("action", ""), _buy)
    try:
        messages.success(request, action(request, account))
    except Refusal as refusal:
        messages.error(request, refusal.message)


def _buy(request: HttpRequest, account: Account) -> str:
    purchase, _is_new = services.buy(account, actor=actor(account), **_read(OrderForm(request.POST)))
    terms = {"plan": purchase.plan, "days": purchase.days, "price": yuan(purchase.price_micro)}
    return _("You bought %(days)d days of %(plan)s for %(price)s.") % terms


def _turn_renewal_on(request: HttpRequest, account: Account) -> str:
    renewals.turn_on(account, actor=actor(account), **_read(TermsForm(request.POST)))
    return _("Automatic renewal is on.")


def _turn_renewal_off(request: HttpRequest, account: Account) -> str:
    renewals.turn_off(account, actor(account))
    return _("Automatic renewal is off. You keep the time that you have paid for.")


def _read(form: TermsForm) -> dict[str, Any]:
    if not form.is_valid():
        raise Invalid(_("The order was incomplete, and nothing was charged. Please try again."))
    return form.cleaned_data
