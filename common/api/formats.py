"""How DRF reads bodies, writes answers and words its errors."""

import logging
from collections.abc import Mapping
from typing import IO, Any

from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.response import Response
from rest_framework.settings import api_settings

from common import errors, json
from common.outages import as_outage

logger = logging.getLogger(__name__)
_read_object = json.decoder(dict[str, Any])


class Parser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        return _read_object(stream.read())


class Renderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        return b"" if data is None else json.encode(data)


class AlwaysJson(BaseContentNegotiation):
    """Like the gateway's routes, take a body as JSON whatever its label, so that a plain `curl -d` works."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


def handle_exception(error: Exception, context: dict[str, Any]) -> Response:
    refusal = _as_refusal(error, context["view"])
    return Response(refusal.body, refusal.status, headers=refusal.headers)


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    refusal = errors.NotFound("No such route. /api/docs lists them; none ends in a slash.")
    return HttpResponse(json.encode(refusal.body), status=refusal.status, content_type="application/json")


def _as_refusal(error: Exception, view: Any) -> errors.Refusal:
    match error:
        case errors.Refusal():
            return error
        case exceptions.ValidationError():
            return _first_invalid(error.detail, [])
        case Http404():
            return errors.NotFound(str(error))
        case exceptions.MethodNotAllowed():
            return errors.MethodNotAllowed(", ".join(view.allowed_methods))
        case exceptions.Throttled():
            return errors.Throttled(str(error))
        case SuspiciousOperation():
            return errors.Invalid(str(error))
    if outage := as_outage(error):
        logger.warning("Database unavailable: %s", error)
        return outage
    logger.error("Unexpected failure", exc_info=error)
    return errors.InternalError()


def _first_invalid(detail: Any, path: list[str]) -> errors.Invalid:
    if isinstance(detail, dict):
        field, inner = next(iter(detail.items()))
        return _first_invalid(inner, path if field == api_settings.NON_FIELD_ERRORS_KEY else [*path, str(field)])
    if isinstance(detail, list):
        return _first_invalid(next(filter(None, detail)), path)
    return errors.Invalid(str(detail), ".".join(path) or None)
