"""A refusal that no view could give: JSON for a program, and a page in its own language for a browser."""

from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from common import json
from common.errors import Refusal, Throttled, TooLarge, Unavailable
from common.limits import MAX_BODY_BYTES


def refusing(refusal: Refusal, request: HttpRequest) -> HttpResponse:
    """It reads nothing from the database, which may be the cause."""
    if "text/html" not in request.headers.get("Accept", "") or request.path.startswith("/api/"):
        return HttpResponse(json.encode(refusal.body), "application/json", refusal.status, headers=refusal.headers)
    with translation.override(translation.get_language_from_request(request)):
        title, advice = _words(refusal)
        context = {"title": title, "advice": advice, "back": _way_back(request)}
        page = render_to_string("gateway/refusal.html", context)
    return HttpResponse(page, status=refusal.status, headers=refusal.headers)


def _words(refusal: Refusal) -> tuple[str, str]:
    match refusal:
        case TooLarge():
            advice = _("An upload can be at most %d MB, and nothing of this one was saved. Split it into parts.")
            return _("The file is too large"), advice % (MAX_BODY_BYTES // 2**20)
        case Throttled():
            return _("Too many downloads at once"), _("Wait for one of your downloads to end, and try again.")
        case Unavailable():
            advice = _("Try again in a moment. If you were saving something, first look whether it was saved.")
            return _("The service is not available just now"), advice
    return _("This address is not valid"), _("Check the link that you followed.")


def _way_back(request: HttpRequest) -> str:
    """The page that the reader came from, if it is one of ours."""
    try:
        came_from = urlsplit(request.headers.get("Referer", ""))
    except ValueError:
        return "/"
    is_ours = came_from.scheme in ("http", "https") and came_from.netloc == request.headers.get("Host")
    return came_from.geturl() if is_ours else "/"
