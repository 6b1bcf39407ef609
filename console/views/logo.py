from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from accounts.models import Logo

YEAR_SECONDS = 365 * 24 * 3600


@require_safe
@cache_control(public=True, max_age=YEAR_SECONDS, immutable=True)
def logo(request: HttpRequest, version: str) -> HttpResponse:
    """Whatever follows the picture's signature, a browser neither guesses another type nor runs anything."""
    found = get_object_or_404(Logo, version=version)
    inert = {"Content-Security-Policy": "default-src 'none'; sandbox", "X-Content-Type-Options": "nosniff"}
    return HttpResponse(bytes(found.content), content_type=found.media_type, headers=inert)
