"""What a customer's key may do. Whatever is not listed is closed, so a route that LiteLLM adds is never free."""

import re
from typing import Any

from litellm.types.utils import all_litellm_params

from .client import Refusal
from .estimates import OUTPUT_LIMIT_FIELDS, PROMPT_FIELDS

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
# extra_body is laid over the upstream request after the proxy has read these, so there even a null does harm.
CLOSED_IN_EXTRA_BODY = {
    *CLOSED_PARAMETERS,
    *PROMPT_FIELDS,
    *OUTPUT_LIMIT_FIELDS,
    *("n", "contents", "model", "stream", "stream_options", "extra_body"),
}
# Vendors charge more for these, and Zhangfang has one price for each model.
SURCHARGED = (("service_tier", "priority"), ("speed", "fast"))
# How the types of the tools begin that cost only tokens and web searches. Vendors add a date or a version.
BILLED_TOOLS = (
    *("function", "custom", "namespace", "mcp", "tool_search", "web_search", "web_fetch"),
    *("apply_patch", "bash", "computer", "local_shell", "memory", "text_editor"),  # the client runs these
)
ORDINARY_QUALITIES = (None, "auto", "standard", "low", "medium")
ORDINARY_PIXELS = 1024 * 1024


def check_parameters(body: dict[str, Any]) -> None:
    extra_body = body.get("extra_body") or {}
    if not isinstance(extra_body, dict):
        raise not_accepted("extra_body")
    for name, value in body.items():
        if (name in CLOSED_PARAMETERS and value is not None and value is not False) or (name, value) in SURCHARGED:
            raise not_accepted(name)
    for name, value in extra_body.items():
        if name in CLOSED_IN_EXTRA_BODY or (name, value) in SURCHARGED:
            raise not_accepted(f"extra_body.{name}")
    tools = body.get("tools") or []
    if not isinstance(tools, list):
        raise not_accepted("tools")
    for tool in tools:
        if isinstance(tool, dict) and not _is_billed(tool):
            raise Refusal(400, "invalid_request", f"This gateway does not offer the tool '{tool['type']}'.", "tools")


def dearer_picture_parameter(request: dict[str, Any]) -> str | None:
    """The parameter, if any, that asks for more than a price by the picture pays for."""
    for given in (request, request.get("extra_body") or {}):
        if given.get("quality") not in ORDINARY_QUALITIES:
            return "quality"
        if given.get("size") not in (None, "auto"):
            sides = re.fullmatch(r"(\d{1,5})[x*](\d{1,5})", str(given["size"]))
            if not sides or int(sides[1]) * int(sides[2]) > ORDINARY_PIXELS:
                return "size"
    return None


def not_accepted(name: str) -> Refusal:
    return Refusal(400, "invalid_request", f"This gateway does not accept the parameter '{name}' as sent.", name)


def _is_billed(tool: dict[str, Any]) -> bool:
    match tool:
        case {"type": "shell", "environment": {"type": place}}:
            return place == "local"  # any other is a container that the vendor rents out
        case {"type": str(kind)}:
            return kind == "shell" or kind.startswith(BILLED_TOOLS)
    return True
