from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import logins
from accounts.models import Account, Site
from common.addresses import client_address
from common.limits import MAX_ID_LENGTH
from console.forms import Form, NewPasswordForm, email_field, password_field, posted
from console.guard import INVITE_COOKIE, end_session, invite_code, public_page, start_session
from customers.sign_up import check_chosen_id, register

ID_INPUT = forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "autofocus": True})
WRONG_ID = _("The account id or the password is wrong.")
WRONG_ADDRESS = _(
    "The email address or the password is wrong. "
    "If you have not confirmed the address yet, sign in with your account id."
)


class SignInForm(Form):
    id = forms.CharField(label=_("Account id or email"), max_length=254, widget=ID_INPUT)
    password = password_field(_("Password"), "current-password")


class SignUpForm(NewPasswordForm):
    field_order = ["id", "email"]
    id = forms.CharField(
        label=_("Account id"),
        widget=ID_INPUT,
        help_text=_("3 to 32 lower-case letters, digits, dots, hyphens or underscores."),
        validators=[check_chosen_id],
    )
    email = email_field(help_text=_("We send it a link to confirm it."))
    invite_code = forms.CharField(
        label=_("Invite code (optional)"),
        max_length=MAX_ID_LENGTH,
        required=False,
        help_text=_("Its owner sees your account id, and can tell from their rebates how much you spend, and when."),
    )


@public_page
def sign_in(request: HttpRequest, account: Account | None) -> HttpResponse:
    form = SignInForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            given = form.cleaned_data
            if login := logins.use_password(given["id"], given["password"], client_address(request)):
                start_session(request, login)
                return _go_on(request)
            form.add_error(None, WRONG_ADDRESS if "@" in given["id"] else WRONG_ID)
    elif account and not form.is_bound:
        return _go_on(request)
    return render(request, "console/sign_in.html", {"form": form})


@public_page
def sign_up(request: HttpRequest, account: Account | None) -> HttpResponse:
    if not Site.current().signup_open:
        raise Http404
    form = SignUpForm(posted(request), initial={"invite_code": invite_code(request)})
    if not settings.EMAIL_IS_SET_UP:
        del form.fields["email"]
    if form.is_valid():
        with form.showing_refusals():
            given = form.cleaned_data
            login = register(
                given["id"],
                given["password"],
                client_address(request),
                invite_code=given["invite_code"],
                email=given.get("email", ""),
            )
            start_session(request, login)
            response = redirect("console:overview")
            response.delete_cookie(INVITE_COOKIE)
            return response
    return render(request, "console/sign_up.html", {"form": form})


@public_page
def link(request: HttpRequest, account: Account | None, secret: str) -> HttpResponse:
    """Only a POST uses the link up, since chat programs and mail scanners fetch links to preview them."""
    if request.method == "POST" and (login := logins.use_link(secret)):
        start_session(request, login, by_link=True)
        return _go_on(request)
    found = logins.live_link(secret).first()
    context = {"link": found, "has_password": found and logins.has_password(found.account)}
    return render(request, "console/link.html", context, status=200 if found else 404)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    end_session(request)
    return redirect("console:sign_in")


def _go_on(request: HttpRequest) -> HttpResponse:
    home, asked = reverse("console:overview"), request.GET.get("next", "")
    return redirect(asked if asked.startswith(home) else home)
