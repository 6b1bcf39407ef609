"""What the proxy loads, through `custom_auth: zhangfang_litellm.plugin.authenticate`.

Loading installs the rest, so no configuration can accept customers' keys and forget to bill them.
"""

import asyncio
import hashlib
import secrets
from decimal import Decimal
from typing import Any

import litellm
from fastapi import Request
from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy import proxy_server
from litellm.proxy._types import LitellmUserRoles, UserAPIKeyAuth
from litellm.proxy.auth.auth_utils import get_request_route
from litellm.proxy.common_utils.http_parsing_utils import read_request_body
from pydantic_core import to_jsonable_python

from . import estimates
from .call import Call
from .client import Client, Refusal
from .middleware import BillingMiddleware, current_call
from .policy import BILLED_ROUTES, check_parameters, dearer_picture_parameter, not_accepted
from .reply import COST_FIELDS
from .settings import Settings
from .spool import Spool


async def authenticate(request: Request, api_key: str | None) -> UserAPIKeyAuth:
    if not api_key:
        raise Refusal(401, "invalid_api_key", "Send your API key as 'Authorization: Bearer KEY'.")
    call = current_call.get()
    # LiteLLM hands this value to every logger, and itself hashes only keys that look like its own.
    key_hash = hashlib.sha256(api_key.encode()).hexdigest()
    if proxy_server.master_key and secrets.compare_digest(api_key.encode(), proxy_server.master_key.encode()):
        if call:
            call.by_operator = True
        return UserAPIKeyAuth(api_key=key_hash, user_role=LitellmUserRoles.PROXY_ADMIN)

    route = get_request_route(request).removeprefix("/v1")
    if (request.method, route) == ("GET", "/models"):
        await _check_key_alone(api_key)
        return UserAPIKeyAuth(api_key=key_hash)
    if call is None or route not in BILLED_ROUTES:
        raise Refusal(403, "forbidden", "This route is not open to customers' keys.")

    payer = await client.authorize(api_key=api_key)
    check_parameters(await read_request_body(request))
    call.api_key, call.account, call.key_id = api_key, payer["account"], payer["key_id"]
    call.reply_format = BILLED_ROUTES[route]
    # Checked on each call because LiteLLM replaces its list of callbacks when it reloads its settings.
    if hooks not in litellm.callbacks:
        litellm.callbacks.insert(0, hooks)
    return UserAPIKeyAuth(api_key=key_hash, user_id=call.account)


async def _check_key_alone(api_key: str) -> None:
    try:
        await client.ask("/authorize", api_key=api_key)
    except Refusal as refusal:
        if refusal.code != "402":
            raise


async def admit(call: Call, request: dict[str, Any], call_type: str) -> None:
    """Refuse a model that has no price, and hold what the call may cost."""
    model = request.get("model")
    if not model:
        raise Refusal(400, "invalid_request", "Name a model.", "model")
    if "image" in call_type and (dearer := dearer_picture_parameter(request)) and await _is_flat_priced(call, model):
        raise not_accepted(dearer)
    call.prompt_chars = estimates.count_prompt_chars(request)
    hold: dict[str, Any] = {}
    if settings.hold != "off":
        output_tokens = 0 if "embedding" in call_type else settings.hold_output_tokens
        quote = await client.ask(
            "/quote",
            account=call.account,
            model=model,
            usage_format="counters",
            usage=estimates.counters_to_hold(request, call.prompt_chars, output_tokens),
            calls=estimates.count_choices(request) if "image" in call_type else 1,
        )
        if Decimal(quote["due"]):
            hold = {"request_id": call.request_id, "hold": quote["due"], "partial": settings.hold == "partial"}
            call.may_hold = True  # set first: the hold may be placed and its answer lost
    await client.authorize(api_key=call.api_key, model=model, **hold)
    call.model = model


async def _is_flat_priced(call: Call, model: str) -> bool:
    """Whether a picture has a price, and the same one however many tokens it takes."""
    asked = {"account": call.account, "model": model, "usage_format": "counters", "calls": 1}
    small, large = [await client.ask("/quote", **asked, usage={"output_image": tokens}) for tokens in (1, 10_000)]
    return Decimal(small["due"]) == Decimal(large["due"]) > 0


async def finish(call: Call) -> None:
    if call.model and call.reply.served:
        await spool.settle(await call.bill())
    elif call.may_hold:
        await client.release(call.request_id)


def _customers_call(litellm_data: dict[str, Any]) -> Call | None:
    """The call that a hook is about. None for the operator's, and for those that guardrails and caches make."""
    call = current_call.get()
    return call if call and call.account and litellm_data.get("litellm_call_id") == call.request_id else None


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, exclude_none=True, inf_nan_mode="null", serialize_unknown=True)


def _field(response: Any, name: str) -> Any:
    return response.get(name) if isinstance(response, dict) else getattr(response, name, None)


class Hooks(CustomLogger):
    """Notes on the Call what LiteLLM learns. Only `finish` settles or releases, so no order of hooks bills twice."""

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: dict, call_type: Any) -> None:
        # The first is not matched by id, so that no customer's request can slip past this hook.
        if (call := current_call.get()) and call.account and (not call.model or _customers_call(data)):
            await admit(call, data, call_type)

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> None:
        if call := _customers_call(kwargs):
            call.channel = (kwargs.get("model_info") or {}).get("id")
            if kwargs.get("fallback_depth"):  # the model that serves is the one billed
                call.model = (kwargs.get("litellm_metadata") or kwargs["metadata"])["model_group"]

    async def async_post_call_response_headers_hook(
        self,
        data: dict,
        user_api_key_dict: Any,
        response: Any,
        request_headers: Any = None,
        litellm_call_info: Any = None,
    ) -> None:
        # The one hook that runs as soon as an upstream has answered, stream or not.
        if response is not None and (call := _customers_call(data)):
            call.reply.started = True

    async def async_post_call_success_hook(self, data: dict, user_api_key_dict: Any, response: Any) -> None:
        if call := _customers_call(data):
            usage = _field(response, "usage")
            for name in COST_FIELDS:
                if isinstance(usage, dict):
                    usage.pop(name, None)
                elif getattr(usage, name, None) is not None:
                    delattr(usage, name)
            parts = {name: _field(response, name) for name in ("usage", "choices", "output", "content")}
            call.reply.read_whole(_plain(parts))
            if isinstance(response, litellm.ImageResponse):
                call.pictures = len(response.data or [])

    async def async_post_call_failure_hook(
        self, request_data: dict, original_exception: Exception, user_api_key_dict: Any, traceback_str: Any = None
    ) -> None:
        if call := _customers_call(request_data):
            call.reply.failed = True
            call.reported_usage = call.reported_usage or _plain(request_data.get("combined_usage_object"))

    async def async_log_success_event(self, kwargs: dict, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if call := _customers_call(kwargs):
            call.reported_usage = _plain(kwargs["standard_logging_object"]["metadata"]["usage_object"])
            # OpenAI lists its searches among the output, not in the usage. Opening a page that it found is free.
            items = [item for item in _field(response_obj, "output") or [] if _field(item, "type") == "web_search_call"]
            call.web_searches = (
                sum(_field(_field(item, "action"), "type") in ("search", None) for item in items) or None
            )
            # LiteLLM reads a responses stream to its end after the client has left.
            call.reply.complete |= _field(response_obj, "status") == "completed"
            call.reported.set()


settings = Settings()
client = Client(settings)
spool = Spool(settings.spool_dir, client)
hooks = Hooks()

# LiteLLM loads its configuration while it starts serving, too late for add_middleware.
proxy_server.app.middleware_stack = BillingMiddleware(proxy_server.app.middleware_stack, finish)
resender = asyncio.get_running_loop().create_task(spool.resend_for_ever())
