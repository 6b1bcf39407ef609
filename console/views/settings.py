from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import logins
from accounts.models import Account, PayFrom
from accounts.owners import update_account
from common.addresses import client_address
from common.limits import MAX_ID_LENGTH
from console.forms import Form, NewPasswordForm, password_field
from console.guard import actor, customer_page, must_give_password, start_session
from rebates.services import inviter_relation


class ProfileForm(Form):
    name = forms.CharField(label=_("Display name"), max_length=MAX_ID_LENGTH, required=False)
    email = forms.EmailField(label=_("Email"), max_length=254, required=False)


class ChangePasswordForm(NewPasswordForm):
    field_order = ["current"]
    current = password_field(_("Current password"), "current-password")


@customer_page
def settings(request: HttpRequest, account: Account) -> HttpResponse:
    needs_current = must_give_password(request, account)
    sent = request.POST.get("form")
    profile = ProfileForm(request.POST if sent == "profile" else None, initial=vars(account))
    password = (ChangePasswordForm if needs_current else NewPasswordForm)(request.POST if sent == "password" else None)
    if profile.is_valid():
        update_account(account.pk, actor(account), **profile.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect("console:settings")
    if password.is_valid():
        with password.showing_refusals():
            given = password.cleaned_data
            if needs_current:
                logins.confirm_password(account, given["current"], client_address(request))
            start_session(request, logins.set_password(account, given["password"], actor(account)))
            messages.success(request, _("Your password is set, and every other device is signed out."))
            return redirect("console:settings")
    context = {
        "profile": profile,
        "password": password,
        "has_password": logins.has_password(account),
        "inviter_is": inviter_relation(account),
    }
    return render(request, "console/settings.html", context)


@require_POST
@customer_page
def pay_from(request: HttpRequest, account: Account) -> HttpResponse:
    if (wallet := request.POST.get("pay_from")) in PayFrom.values:
        update_account(account.pk, actor(account), pay_from=wallet)
        messages.success(request, _("Saved. It counts from your next call."))
    return redirect("console:team" if request.POST.get("back") == "team" else "console:settings")
