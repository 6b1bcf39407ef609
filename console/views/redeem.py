from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.limits import MAX_ID_LENGTH
from console.forms import Form, posted
from console.guard import actor, customer_page
from ledger.templatetags.money import yuan
from sales.redemption import services
from sales.redemption.models import Code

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
            transfer = services.redeem(account, form.cleaned_data["code"], actor(account))
            messages.success(request, _("%s was added to your personal wallet.") % yuan(transfer.amount_micro))
            return redirect("console:redeem")
    latest = Code.objects.filter(account=account).select_related("batch").order_by("-redeemed_at")[:LATEST_CODES]
    return render(request, "console/redeem.html", {"form": form, "latest": latest})
