"""What a person sees when a page is missing, refused or broken. They ask the database nothing: it may be the cause."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _page(request, 403, _("Not allowed"), _("Your login does not have the permission for this."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _page(request, 404, _("Not found"), _("There is nothing at this address for you to see."))


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = _("Nothing was changed. Open the form again and send it once more. This site needs cookies.")
    form_url = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(form_url, request.get_host())
    return _page(request, 403, _("This form has expired"), advice, form_url=form_url if is_ours else "")


def server_error(request: HttpRequest) -> HttpResponse:
    advice = _("If you were sending a form, check whether it took effect before you send it again.")
    return _page(request, 500, _("Something went wrong"), advice)


def _page(request: HttpRequest, status: int, title: str, advice: str, **more: Any) -> HttpResponse:
    context = {"title": title, "advice": advice, "in_admin": request.path.startswith("/admin/"), **more}
    return HttpResponse(render_to_string("error.html", context), status=status)
