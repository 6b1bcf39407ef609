"""Every form of the console acts once, however often its button is tapped.

A browser drops the answer to the first tap when the second comes, so the second is given that same answer, cookies and
all. A form needs nothing for this but its CSRF token, which differs each time a page is drawn.
"""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import msgspec
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import translation

from accounts.throttle.submissions import SentForm, StillActing

Browser = list[str | None]  # its session and CSRF cookies


class Answer(msgspec.Struct):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: bytes
    # As it was before this answer and after it. Were any browser answered, another site could sign it in.
    browsers: list[Browser]

    def response(self) -> HttpResponse:
        response = HttpResponse(self.content, status=self.status, headers=self.headers)
        if "Location" in response:
            response = HttpResponseRedirect(response["Location"], status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response


class ActOnce:
    """Middleware. It stands outside those for sessions and CSRF, since the first tap may have changed both cookies."""

    def __init__(self, respond: Callable[[HttpRequest], Any]) -> None:
        self.respond = respond

    def __call__(self, request: HttpRequest) -> Any:
        is_console_form = request.method == "POST" and request.path.startswith(reverse("console:overview"))
        if not (is_console_form and request.POST.get("csrfmiddlewaretoken")):
            return self.respond(request)
        form = SentForm(f"{request.get_full_path()} {request.POST.urlencode()}")
        try:
            earlier = form.earlier_answer()
        except StillActing:
            with translation.override(translation.get_language_from_request(request)):
                return render(request, "console/unanswered.html", status=HTTPStatus.SERVICE_UNAVAILABLE)
        if earlier is None:
            return self._act(request, form)
        answer = msgspec.msgpack.decode(earlier, type=Answer)
        return answer.response() if _browser(request.COOKIES) in answer.browsers else self.respond(request)

    def _act(self, request: HttpRequest, form: SentForm) -> Any:
        response = self.respond(request)
        has_failed = response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR
        if has_failed or response.status_code == HTTPStatus.FORBIDDEN or response.streaming:
            form.forget()
            return response
        new_cookies = {name: cookie.value or None for name, cookie in response.cookies.items()}
        answer = Answer(
            status=response.status_code,
            headers=dict(response.items()),
            cookies=[cookie.OutputString() for cookie in response.cookies.values()],
            content=response.content,
            browsers=[_browser(request.COOKIES), _browser(request.COOKIES | new_cookies)],
        )
        form.remember(msgspec.msgpack.encode(answer))
        return response


def _browser(cookies: dict[str, Any]) -> Browser:
    return [cookies.get(settings.SESSION_COOKIE_NAME), cookies.get(settings.CSRF_COOKIE_NAME)]
