from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import emails, logins
from accounts.models import Account, PayFrom
from accounts.owners import update_account
from common.addresses import client_address
from common.limits import MAX_ID_LENGTH
from console.forms import Form, GuardedForm, NewPasswordForm, email_field
from console.guard import actor, customer_page, start_session
from customers.addresses import change_address
from rebates.services import inviter_relation


class ProfileForm(Form):
    name = forms.CharField(label=_("Display name"), max_length=MAX_ID_LENGTH, required=False)


class EmailForm(GuardedForm):
    field_order = ["email"]
    email = email_field(required=False)


class PasswordForm(GuardedForm, NewPasswordForm):
    field_order = ["current"]


@customer_page
def settings(request: HttpRequest, account: Account) -> HttpResponse:
    def sent(name: str) -> Any:
        return request.POST if request.POST.get("form") == name else None

    unconfirmed = emails.unconfirmed_address(account)
    profile = ProfileForm(sent("profile"), initial=vars(account))
    email = EmailForm(
        request, account, sent("email"), initial={"email": unconfirmed or account.email}, auto_id="own_%s"
    )
    password = PasswordForm(request, account, sent("password"))
    if profile.is_valid():
        update_account(account.pk, actor(account), **profile.cleaned_data)
        return _done(request, _("Saved."))
    if email.is_valid():
        with email.showing_refusals():
            email.confirm_password()
            address = email.cleaned_data["email"]
            is_waiting = change_address(account, address, client_address(request))
            return _done(request, _("An email is on its way to %s.") % address if is_waiting else _("Saved."))
    if password.is_valid():
        with password.showing_refusals():
            password.confirm_password()
            start_session(request, logins.set_password(account, password.cleaned_data["password"], actor(account)))
            return _done(request, _("Your password is set, and every other device is signed out."))
    context = {
        "profile": profile,
        "email": email,
        "unconfirmed": unconfirmed,
        "password": password,
        "has_password": logins.has_password(account),
        "inviter_is": inviter_relation(account),
    }
    return render(request, "console/settings.html", context)


def _done(request: HttpRequest, message: Any) -> HttpResponse:
    messages.success(request, message)
    return redirect("console:settings")


@require_POST
@customer_page
def pay_from(request: HttpRequest, account: Account) -> HttpResponse:
    if (wallet := request.POST.get("pay_from")) in PayFrom.values:
        update_account(account.pk, actor(account), pay_from=wallet)
        messages.success(request, _("Saved. It counts from your next call."))
    return redirect("console:team" if request.POST.get("back") == "team" else "console:settings")
