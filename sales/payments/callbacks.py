from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from sales.payments import providers
from sales.payments.crediting import logger, receive_callback
from sales.payments.providers.base import ProviderError, Unreachable

MAX_CALLBACK_BYTES = 2**16


@csrf_exempt
@never_cache
@require_http_methods(["GET", "POST"])
def callback(request: HttpRequest, name: str) -> HttpResponse:
    """Success is answered only after the commit. Anything else makes the provider send the callback again."""
    if not (provider := providers.enabled().get(name)):
        return HttpResponseNotFound("This payment provider is off.", "text/plain")
    if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_CALLBACK_BYTES:
        return provider.answer_callback(413)
    try:
        receive_callback(provider, request)
    except (Unreachable, OperationalError) as error:
        logger.warning("Put off a callback from %s: %s", name, error)
        return provider.answer_callback(503)
    except ProviderError as error:
        logger.warning("Refused a callback from %s: %s", name, error)
        return provider.answer_callback(400)
    return provider.answer_callback(200)
