from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.timezone import localtime
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from billing.balances import Standing
from common.limits import MAX_ID_LENGTH
from console.forms import Form, posted
from console.guard import actor, customer_page
from sales.redemption.models import Code
from sales.redemption.redeeming import Redeemed
from sales.redemption.redeeming import redeem as redeem_code

LATEST_CODES = 10


class CodeForm(Form):
    code = forms.CharField(
        label=_("Redemption code"),
        max_length=MAX_ID_LENGTH,
        help_text=_("Letter case, spaces and dashes do not matter."),
        widget=forms.TextInput(
            {"placeholder": "XXXXX-XXXXX-XXXXX-XXXXX", "autocomplete": "off", "spellcheck": "false", "autofocus": True}
        ),
    )


@customer_page
def redeem(request: HttpRequest, account: Account) -> HttpResponse:
    form = CodeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            messages.success(request, _outcome(redeem_code(account, form.cleaned_data["code"], actor(account))))
            return redirect("console:redeem")
    latest = Code.objects.filter(account=account).select_related("batch__plan").order_by("-redeemed_at")[:LATEST_CODES]
    return render(
        request, "console/redeem.html", {"form": form, "latest": latest, "credit": Standing(account).credit_micro()}
    )


def _outcome(redeemed: Redeemed) -> str:
    words = {"worth": redeemed.batch.worth}
    if redeemed.starts_at:
        message = _("You have %(worth)s, from %(start)s.")
        return message % (words | {"start": f"{localtime(redeemed.starts_at):%Y-%m-%d %H:%M}"})
    if redeemed.ends_at:
        message = _("%(worth)s was added to your personal wallet. Use it by %(end)s.")
        return message % (words | {"end": f"{localtime(redeemed.ends_at):%Y-%m-%d %H:%M}"})
    return _("%s was added to your personal wallet.") % words["worth"]
