"""What a session has proved, and the one check that stands before every address of the admin."""

import time
from collections.abc import Callable
from typing import Any

import django_otp
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django_otp.plugins.otp_totp.models import TOTPDevice, default_key

from backoffice.second_factor import devices, policy

PASSWORD_GIVEN_AT = "password given at"
OFFERED_KEY = "offered key"
PASSWORD_IS_FRESH_SECONDS = 15 * 60

ASK_CODE, ENROL, ASK_PASSWORD = "second_factor:code", "second_factor:enrol", "second_factor:password"
# Where a session may go while it owes each step.
_OPEN_BEFORE = {
    ASK_CODE: {ASK_CODE, "admin:login", "admin:logout"},
    ENROL: {ENROL, ASK_PASSWORD, "admin:login", "admin:logout"},
}


class Gate:
    """It asks on each request, so it also stops a session that is older than the rule or than its login's rights."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        is_staff_at_admin = request.path.startswith(reverse("admin:index")) and request.user.is_staff
        step = step_owed(request) if is_staff_at_admin else None
        if step and request.path not in map(reverse, _OPEN_BEFORE[step]):
            return redirect_to_login(request.get_full_path(), step)
        return self.get_response(request)


def step_owed(request: Any) -> str | None:
    """The name of the page that this session must pass first."""
    device = devices.device_of(request.user)
    if device is None:
        return ENROL if policy.is_required_of(request.user) else None
    return None if request.session.get(django_otp.DEVICE_ID_SESSION_KEY) == device.persistent_id else ASK_CODE


def note_code(request: HttpRequest, device: TOTPDevice) -> None:
    request.session.cycle_key()  # a copy of the cookie from before gains nothing
    request.session.pop(OFFERED_KEY, None)
    django_otp.login(request, device)


def note_password(request: HttpRequest) -> None:
    request.session.cycle_key()
    request.session.pop(OFFERED_KEY, None)
    request.session[PASSWORD_GIVEN_AT] = time.time()


def note_sign_in(request: HttpRequest, **signal: Any) -> None:
    request.session.pop(django_otp.DEVICE_ID_SESSION_KEY, None)
    note_password(request)


def has_fresh_password(request: HttpRequest) -> bool:
    """Without it, whoever found a session left open could enrol a phone of their own."""
    return time.time() - request.session.get(PASSWORD_GIVEN_AT, 0) < PASSWORD_IS_FRESH_SECONDS


def offered_key(request: HttpRequest) -> str:
    """The same until it is enrolled, since a phone may reload the page while its owner is in the other app."""
    return request.session.setdefault(OFFERED_KEY, default_key())
