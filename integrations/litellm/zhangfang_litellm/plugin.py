"""What the proxy loads, through `custom_auth: zhangfang_litellm.plugin.authenticate`.

Loading installs the rest, so no configuration can accept customers' keys and forget to bill them.
"""

import asyncio
import hashlib
import secrets

import litellm
from fastapi import Request
from litellm.proxy import proxy_server
from litellm.proxy._types import LitellmUserRoles, ProxyException, UserAPIKeyAuth
from litellm.proxy.auth.auth_utils import get_request_route

from metering import Refused
from metering.routes import closed_route

from . import reading
from .call import Call, current_call
from .cashier import Cashier
from .hooks import Hooks
from .middleware import BillingMiddleware
from .settings import Settings

# A larger body is read in a thread, so that other calls' streams go on.
MAX_INLINE_BYTES = 256 * 1024


async def authenticate(request: Request, api_key: str | None) -> UserAPIKeyAuth:
    try:
        return await _authenticate(request, api_key)
    except Refused as refusal:
        raise ProxyException(refusal.message, refusal.code, refusal.param, refusal.status, refusal.headers) from None


async def _authenticate(request: Request, api_key: str | None) -> UserAPIKeyAuth:
    if not api_key:
        raise Refused(401, "invalid_api_key", "Send your API key as 'Authorization: Bearer KEY'.")
    call = current_call.get()
    # LiteLLM hands this value to every logger, and itself hashes only keys that look like its own.
    key_hash = hashlib.sha256(api_key.encode()).hexdigest()
    if proxy_server.master_key and secrets.compare_digest(api_key.encode(), proxy_server.master_key.encode()):
        if call:
            call.by_operator = True
        return UserAPIKeyAuth(api_key=key_hash, user_role=LitellmUserRoles.PROXY_ADMIN)

    caller = {"api_key": api_key, "address": request.client.host if request.client else None}
    route = get_request_route(request).removeprefix("/v1")
    if (request.method, route) == ("GET", "/models"):
        await cashier.check_key(caller)
        return UserAPIKeyAuth(api_key=key_hash)
    if call is None or route not in reading.BILLED_ROUTES:
        raise closed_route()

    if not call.grant:
        call.caller = caller
        await _read(call, route, request)
        await cashier.admit(call)
    # Checked on each call because LiteLLM replaces its list of callbacks when it reloads its settings.
    if hooks not in litellm.callbacks:
        litellm.callbacks.insert(0, hooks)
    return UserAPIKeyAuth(api_key=key_hash, user_id=call.grant["account"])


async def _read(call: Call, route: str, request: Request) -> None:
    body = bytes(call.body)
    call.body.clear()
    sent = route, request.headers.get("content-type", ""), body, request.query_params.get("model")
    call.request = await asyncio.to_thread(reading.read, *sent) if len(body) > MAX_INLINE_BYTES else reading.read(*sent)
    call.request.model = litellm.model_alias_map.get(call.request.model, call.request.model)
    call.reply = call.request.reply()


cashier = Cashier(Settings())
hooks = Hooks(cashier)

# LiteLLM loads its configuration while it starts serving, too late for add_middleware.
proxy_server.app.middleware_stack = BillingMiddleware(proxy_server.app.middleware_stack, cashier.finish)
resender = asyncio.get_running_loop().create_task(cashier.spool.resend_for_ever())
