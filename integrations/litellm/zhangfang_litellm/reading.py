"""Reads a request by the meter's rules, and closes what is LiteLLM's alone."""

from litellm.types.utils import all_litellm_params

import metering
from metering.errors import invalid, not_accepted
from metering.fields import Json
from metering.forms import parse_form
from metering.reply import part

# Whatever is not listed is closed, so a route that LiteLLM adds is never free.
STREAMING_ROUTES = ("/chat/completions", "/completions", "/responses", "/messages")
FORM_ROUTES = ("/images/edits", "/audio/transcriptions")
BILLED_ROUTES = (*STREAMING_ROUTES, *FORM_ROUTES, "/embeddings", "/rerank", "/images/generations", "/audio/speech")

# Parameters that steer the proxy rather than the model. With them a client could have one model serve and another
# billed, or hide the usage.
PROXY_PARAMETERS = {
    *all_litellm_params,
    *("timeout", "extra_headers", "extra_query", "litellm_params", "router_settings_override"),
    *("context_window_fallbacks", "content_policy_fallbacks", "specific_deployment", "deployment_id", "model_id"),
} - {"id", "metadata", "cache", "litellm_session_id", "litellm_trace_id"}


def read(route: str, content_type: str, body: bytes, model_in_query: str | None) -> metering.Request:
    fields = _parse(route, content_type, body)
    if model_in_query:
        fields["model"] = model_in_query
    refuse_proxy_parameters(fields)
    # LiteLLM cannot read any other stream. It would ask the upstream again and again, and then fail.
    if fields.get("stream") and route not in STREAMING_ROUTES:
        raise not_accepted("stream")
    return metering.read_request(f"/v1{route}", fields)


def refuse_proxy_parameters(fields: Json) -> None:
    for name, value in fields.items():
        # LiteLLM reads a form's `fallbacks[]` as `fallbacks`.
        plain_name, bracket, _ = name.partition("[")
        if plain_name in PROXY_PARAMETERS and value is not None and value is not False:
            raise not_accepted(name)
        if bracket and plain_name not in ("image", "mask", "include", "timestamp_granularities"):
            raise not_accepted(name)
    for name in part(fields, "extra_body"):  # it is laid over the request, so there even a null does harm
        if name in PROXY_PARAMETERS:
            raise not_accepted(f"extra_body.{name}")


def _parse(route: str, content_type: str, body: bytes) -> Json:
    """As LiteLLM will parse it, which goes by the content type."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == "multipart/form-data" and route in FORM_ROUTES:
        return parse_form(body, content_type)
    if media_type in ("multipart/form-data", "application/x-www-form-urlencoded"):
        raise invalid(f"This route does not take a body of the type {media_type}.")
    return metering.parse_json(body)
