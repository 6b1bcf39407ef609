"""Giving a code, enrolling, and looking after one's own second factor."""

from base64 import b32encode
from textwrap import wrap
from typing import Any

import segno
from django import forms
from django.contrib import admin, messages
from django.contrib.auth import authenticate
from django.contrib.auth.views import RedirectURLMixin, redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.generic import FormView
from django_otp.plugins.otp_totp.models import TOTPDevice

from backoffice.second_factor import devices, gate, policy
from common.errors import Forbidden, Invalid, Refusal

OWN_PAGE = "second_factor:own"


class CodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code from the app"),
        max_length=64,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )


class AnyCodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code from the app, or a recovery code"),
        max_length=64,
        help_text=_("If you have lost both, whoever runs the server can reset your second factor."),
        widget=forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none", "autofocus": True}),
    )


class PasswordForm(forms.Form):
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password", "autofocus": True}),
    )


class Step(RedirectURLMixin, FormView):
    """A form on a page like the login's, with no menu: the session may not have earned one yet."""

    request: Any
    title: Any
    intro: Any = ""
    submit: Any = _("Continue")
    is_dangerous = False
    needs_fresh_password = False
    form_class: Any = forms.Form
    template_name = "backoffice/second_factor/step.html"
    next_page = "admin:index"

    def perform(self, **typed: Any) -> HttpResponse | None:
        """Answer a page, or None to go on to where the visitor was heading."""
        raise NotImplementedError

    def is_needless(self) -> bool:
        """As when it was done in another tab."""
        return False

    def dispatch(self, request: HttpRequest) -> HttpResponseBase:
        self.device = devices.device_of(self.request.user)
        if self.is_needless():
            return redirect(self.get_success_url())
        if self.needs_fresh_password and not gate.has_fresh_password(request):
            return redirect_to_login(request.get_full_path(), gate.ASK_PASSWORD)
        return super().dispatch(request)

    def form_valid(self, form: Any) -> HttpResponse:
        try:
            return self.perform(**form.cleaned_data) or super().form_valid(form)
        except Refusal as refusal:
            form.add_error(refusal.param, refusal.message)
            return self.form_invalid(form)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        own = {"title": self.title, "is_held_up": gate.step_owed(self.request)}
        return admin.site.each_context(self.request) | own | super().get_context_data(**context)

    def show_once(self, codes: list[str]) -> HttpResponse:
        self.template_name, self.title = "backoffice/second_factor/recovery_codes.html", _("Recovery codes")
        return self.render_to_response(self.get_context_data(codes=codes, onward=self.get_success_url()))


class AskCode(Step):
    title, form_class = _("Second factor"), AnyCodeForm

    def is_needless(self) -> bool:
        return gate.step_owed(self.request) != gate.ASK_CODE

    def perform(self, **typed: Any) -> None:
        device = devices.verify(self.request.user, typed["code"])
        gate.note_code(self.request, device)
        if (left := devices.recovery_codes_left(device)) <= devices.FEW_RECOVERY_CODES:
            warning = _("Recovery codes left: %d. Make new ones under Second factor, in your own menu.")
            messages.warning(self.request, warning % left)


class AskPassword(Step):
    title, form_class = _("Confirm your password"), PasswordForm
    intro = _("It is asked again before a second factor is set up or changed.")

    def perform(self, **typed: Any) -> None:
        # django-axes counts a miss here as a failed login.
        if not authenticate(self.request, username=self.request.user.get_username(), **typed):
            raise Invalid(gettext("This is not your current password."), "password")
        gate.note_password(self.request)


class Enrol(Step):
    title, submit, form_class = _("Set up a second factor"), _("Turn it on"), CodeForm
    template_name, needs_fresh_password = "backoffice/second_factor/enrol.html", True

    def is_needless(self) -> bool:
        return self.device is not None

    def offer(self) -> dict[str, str]:
        offered = TOTPDevice(user=self.request.user, key=gate.offered_key(self.request))
        return {
            "url": offered.config_url,
            "qr_code": segno.make_qr(offered.config_url, error="m").svg_data_uri(light="#fff", omitsize=True),
            "key": " ".join(wrap(b32encode(offered.bin_key).decode(), 4)),
        }

    def perform(self, **typed: Any) -> HttpResponse:
        device, codes = devices.enrol(self.request.user, gate.offered_key(self.request), typed["code"], self.device)
        gate.note_code(self.request, device)
        return self.show_once(codes)


class _ChangesDevice(Step):
    needs_fresh_password, next_page = True, OWN_PAGE

    def is_needless(self) -> bool:
        return self.device is None


class Move(_ChangesDevice, Enrol):
    title = _("Move to another phone")
    intro = _("The old phone's codes and the old recovery codes stop working once you finish.")


class RenewRecoveryCodes(_ChangesDevice):
    title = submit = _("Make new recovery codes")
    intro = _("The old recovery codes stop working.")

    def perform(self, **typed: Any) -> HttpResponse:
        return self.show_once(devices.renew_recovery_codes(self.request.user))


class TurnOff(_ChangesDevice):
    title = submit = _("Turn off the second factor")
    intro, is_dangerous = _("Your password alone will then sign you in."), True

    def perform(self, **typed: Any) -> None:
        if policy.is_required_of(self.request.user):
            raise Forbidden(gettext("Your login can move money or make tokens, so it needs a second factor."))
        devices.remove(self.request.user, self.request.user.get_username())


def own_page(request: Any) -> HttpResponse:
    device = devices.device_of(request.user)
    context = {
        "title": _("Second factor"),
        "device": device,
        "codes_left": device and devices.recovery_codes_left(device),
        "is_required": policy.is_required_of(request.user),
    }
    return render(request, "backoffice/second_factor/own.html", admin.site.each_context(request) | context)


app_name = "second_factor"
_VIEWS = {
    "code": AskCode,
    "password": AskPassword,
    "enrol": Enrol,
    "move": Move,
    "recovery-codes": RenewRecoveryCodes,
    "turn-off": TurnOff,
}
urlpatterns = [
    path("", admin.site.admin_view(own_page), name="own"),
    *(path(f"{name}/", admin.site.admin_view(step.as_view()), name=name) for name, step in _VIEWS.items()),
]
