"""Who is signed in to the console."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponseBase
from django.middleware.csrf import rotate_token
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import get_language
from django.views.decorators.cache import never_cache

from accounts import logins
from accounts.models import Account, Login, customer_actor
from rebates.services import is_invite_code

SESSION_KEY = "customer"
LINK_USED_AT = "link used at"
INVITE_COOKIE = "invite"
INVITE_KEPT_FOR = timedelta(days=30)

View = Callable[..., HttpResponseBase]


def start_session(request: HttpRequest, login: Login, *, by_link: bool = False) -> None:
    request.session.cycle_key()
    request.session[SESSION_KEY] = [login.pk, login.stamp]
    request.session[LINK_USED_AT] = timezone.now().isoformat() if by_link else None
    rotate_token(request)
    logins.note_language(login, get_language() or "")


def must_give_password(request: HttpRequest, account: Account) -> bool:
    link_used_at = request.session.get(LINK_USED_AT)
    return logins.must_give_password(account, datetime.fromisoformat(link_used_at) if link_used_at else None)


def end_session(request: HttpRequest) -> None:
    """An operator who is signed in to the admin in the same browser stays so."""
    request.session.pop(SESSION_KEY, None)
    request.session.cycle_key()


def actor(account: Account) -> str:
    return customer_actor(account.pk)


def public_page(view: View) -> View:
    """Calls `view(request, account, ...)`, with None for a visitor. Templates have it as `request.account`."""

    @wraps(view)
    @never_cache
    def page(request: HttpRequest, **path: Any) -> HttpResponseBase:
        vars(request)["account"] = account = _signed_in(request)
        try:
            if any("\0" in str(part) for part in path.values()):  # PostgreSQL cannot even look for it
                raise Http404
            response = view(request, account, **path)
        except Http404:
            response = render(request, "console/not_found.html", status=404)
        _keep_invite_code(request, response)
        return response

    return page


def customer_page(view: View) -> View:
    """Like `public_page`, but sends a visitor to sign in."""

    @public_page
    @wraps(view)
    def page(request: HttpRequest, account: Account | None, **path: Any) -> HttpResponseBase:
        if account is None:
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "", "console:sign_in")
        return view(request, account, **path)

    return page


@public_page
def no_such_page(request: HttpRequest, account: Account | None) -> HttpResponseBase:
    raise Http404


def _signed_in(request: HttpRequest) -> Account | None:
    if SESSION_KEY not in request.session:
        return None
    return logins.account_in_session(*request.session[SESSION_KEY])


def invite_code(request: HttpRequest) -> str:
    """From the invite link that this visitor opened last."""
    return request.GET.get("invite") or request.COOKIES.get(INVITE_COOKIE, "")


def _keep_invite_code(request: HttpRequest, response: HttpResponseBase) -> None:
    """A visitor looks around before signing up, or comes back another day."""
    code = request.GET.get("invite", "").strip()
    if request.method == "GET" and is_invite_code(code):
        is_secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(INVITE_COOKIE, code, INVITE_KEPT_FOR, secure=is_secure, httponly=True, samesite="Lax")
