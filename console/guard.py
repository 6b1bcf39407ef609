"""Who is signed in to the console."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponseBase
from django.middleware.csrf import rotate_token
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.models import Account, Login

SESSION_KEY = "customer"

View = Callable[..., HttpResponseBase]


def start_session(request: HttpRequest, login: Login) -> None:
    request.session.cycle_key()
    request.session[SESSION_KEY] = [login.pk, login.stamp]
    rotate_token(request)


def end_session(request: HttpRequest) -> None:
    """An operator who is signed in to the admin in the same browser stays so."""
    request.session.pop(SESSION_KEY, None)
    request.session.cycle_key()


def actor(account: Account) -> str:
    """A customer, as the operations log names them."""
    return f"customer:{account.pk}"


def public_page(view: View) -> View:
    """Calls `view(request, account, ...)`, with None for a visitor. Templates have it as `request.account`."""

    @wraps(view)
    @never_cache
    def page(request: HttpRequest, **path: Any) -> HttpResponseBase:
        vars(request)["account"] = account = _signed_in(request)
        try:
            if any("\0" in str(part) for part in path.values()):  # PostgreSQL cannot even look for it
                raise Http404
            return view(request, account, **path)
        except Http404:
            return render(request, "console/not_found.html", status=404)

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
    account_id, stamp = request.session[SESSION_KEY]
    return Account.objects.select_related("wallet", "team__wallet").filter(pk=account_id, login__stamp=stamp).first()
