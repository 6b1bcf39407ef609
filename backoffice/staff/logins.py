from typing import Any

from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone

from common.addresses import client_address

GUESSES_FROM_AN_ADDRESS_AT_A_LOGIN = 5
GUESSES_AT_A_LOGIN = 50


def login_address(request: HttpRequest) -> str | None:
    """django-axes stores an address, so an IPv6 network goes by its first one. A login made by code has none."""
    return client_address(request).partition("/")[0] if "REMOTE_ADDR" in request.META else None


def failure_limit(request: HttpRequest, credentials: dict[str, Any] | None) -> int:
    """What one address may try. A guesser can change address, so none may once the login has had too many in all."""
    recent = AccessAttempt.objects.filter(
        username=get_client_username(request, credentials),
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    failures = recent.aggregate(total=Sum("failures_since_start", default=0))["total"]
    return GUESSES_FROM_AN_ADDRESS_AT_A_LOGIN if failures < GUESSES_AT_A_LOGIN else 0


def end_sessions(user: User) -> None:
    """Django only ignores an inactive user's sessions, and would honour them again on reactivation."""
    live = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    theirs = [session.pk for session in live if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()
