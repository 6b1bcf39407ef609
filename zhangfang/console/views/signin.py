from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from wallets.models import Account
from zhangfang.console import access
from zhangfang.console.guard import customer_page, end_session, public_page, start_session


@public_page
def sign_in(request: HttpRequest, account: Account | None) -> HttpResponse:
    return render(request, "console/base.html")


@customer_page
def overview(request: HttpRequest, account: Account) -> HttpResponse:
    return render(request, "console/base.html")


@public_page
def link(request: HttpRequest, account: Account | None, secret: str) -> HttpResponse:
    """Only a POST uses the link up, since chat programs and mail scanners fetch links to preview them."""
    if request.method == "POST" and (login := access.use_link(secret)):
        start_session(request, login)
        return redirect("console:overview")
    found = access.live_link(secret).first()
    return render(request, "console/link.html", {"link": found}, status=200 if found else 404)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    end_session(request)
    return redirect("console:sign_in")
