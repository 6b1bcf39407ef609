from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.forms import NoteField
from console.forms import GuardedForm, posted
from console.guard import actor, customer_page, end_session
from customers import closing


class ClosingForm(GuardedForm):
    field_order = ["reason", "id"]
    reason = NoteField(label=_("Why are you leaving? (optional)"), required=False)
    id = forms.CharField(
        label=_("Type your account id to confirm"),
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}),
    )

    def clean_id(self) -> None:
        if self.cleaned_data["id"] != self.account.pk.strip():
            raise forms.ValidationError(_("This is not your account id."))


@customer_page
def close(request: HttpRequest, account: Account) -> HttpResponse:
    form = ClosingForm(request, account, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            form.confirm_password()
            reason = form.cleaned_data["reason"] or str(_("Closed by the customer."))
            closing.close_account(account.pk, reason, actor(account))
            end_session(request)
            messages.success(request, _("The account is closed."))
            return redirect("console:sign_in")
    return render(request, "console/close.html", {"form": form, "obstacles": closing.obstacles(account)})
