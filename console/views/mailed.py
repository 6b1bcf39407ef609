"""The pages that emails lead to. Only a POST acts, since mail scanners fetch links."""

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import emails
from accounts.models import Account
from common.addresses import client_address
from common.errors import NotFound, Refusal
from console.forms import Form, NewPasswordForm, email_field, posted
from console.guard import customer_page, public_page, start_session
from customers import addresses
from ledger.templatetags.money import yuan


class ForgottenForm(Form):
    email = email_field()


@public_page
def forgot_password(request: HttpRequest, account: Account | None) -> HttpResponse:
    if not settings.EMAIL_IS_SET_UP:
        raise Http404
    form = ForgottenForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            addresses.ask_for_reset(form.cleaned_data["email"], client_address(request))
            sent = _("If an account has confirmed this address, a link is on its way. Look in your spam folder too.")
            messages.success(request, sent)
            return redirect("console:sign_in" if account is None else "console:settings")
    return render(request, "console/forgot_password.html", {"form": form})


@public_page
def reset_password(request: HttpRequest, account: Account | None, encoded_id: str, token: str) -> HttpResponse:
    form = NewPasswordForm(posted(request))
    try:
        login = emails.ResetLinks().login(encoded_id, token)
        if form.is_valid():
            start_session(request, addresses.reset_password(encoded_id, token, form.cleaned_data["password"]))
            messages.success(request, _("Your password is set, and every other device is signed out."))
            return redirect("console:overview")
    except NotFound:
        return render(request, "console/dead_link.html", {"is_reset": True}, status=404)
    return render(request, "console/reset_password.html", {"form": form, "account_id": login.pk})


@public_page
def confirm_email(request: HttpRequest, account: Account | None, encoded_id: str, token: str) -> HttpResponse:
    form = Form(posted(request))
    try:
        login = emails.ConfirmationLinks().login(encoded_id, token)
    except NotFound:
        return render(request, "console/dead_link.html", status=404)
    if form.is_valid():
        with form.showing_refusals():
            gift_micro = addresses.confirm_address(encoded_id, token)
            messages.success(request, _("Your email address is confirmed."))
            if gift_micro:
                messages.success(request, _("Your sign-up gift of %s has arrived.") % yuan(gift_micro))
            return redirect("console:overview")
    context = {"form": form, "account_id": login.pk, "address": login.unconfirmed_email}
    return render(request, "console/confirm_email.html", context)


@require_POST
@customer_page
def send_again(request: HttpRequest, account: Account) -> HttpResponse:
    if address := emails.unconfirmed_address(account):
        try:
            if addresses.change_address(account, address, client_address(request)):
                messages.success(request, _("An email is on its way to %s.") % address)
        except Refusal as refusal:
            messages.error(request, refusal.message)
    return redirect("console:overview")
