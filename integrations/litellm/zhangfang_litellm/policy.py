"""What a customer's key may do. Whatever is not listed is closed, so a route that LiteLLM adds is never free."""

from typing import Any

from litellm.types.utils import all_litellm_params

from .client import Refusal

# Each billed route, with the format of the usage in its replies.
BILLED_ROUTES = {
    "/chat/completions": "openai",
    "/completions": "openai",
    "/embeddings": "openai",
    "/images/generations": "responses",
    "/messages": "anthropic",
    "/responses": "responses",
}

# Parameters that steer the proxy rather than the model. With them a client could have one model serve and another
# billed, hide the usage, or leave work running upstream after the request has ended.
CLOSED_PARAMETERS = {
    *all_litellm_params,
    *("background", "timeout", "extra_headers", "extra_query", "litellm_params", "router_settings_override"),
    *("context_window_fallbacks", "content_policy_fallbacks", "specific_deployment"),
    *("deployment_id", "model_id", "models"),
} - {"id", "metadata", "cache", "litellm_session_id", "litellm_trace_id"}
# extra_body is laid over the upstream request after the proxy has decided these.
CLOSED_IN_EXTRA_BODY = CLOSED_PARAMETERS | {"model", "stream", "stream_options", "extra_body"}
# Vendors charge more for these, and Zhangfang has one price for each model.
SURCHARGED = {"service_tier": "priority", "speed": "fast"}


def check_parameters(body: dict[str, Any], closed: set[str] = CLOSED_PARAMETERS) -> None:
    for name, value in body.items():
        if value is not None and value is not False and (name in closed or SURCHARGED.get(name) == value):
            raise Refusal(400, "invalid_request", f"This gateway does not accept the parameter '{name}' as sent.", name)
    if isinstance(extra_body := body.get("extra_body"), dict):
        check_parameters(extra_body, CLOSED_IN_EXTRA_BODY)
