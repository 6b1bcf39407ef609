"""Stands around the whole proxy, the one place where a request is sure to end exactly once, however it ends."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .call import Call
from .policy import BILLED_ROUTES

current_call: ContextVar[Call | None] = ContextVar("zhangfang_call", default=None)

# LiteLLM's reply headers give away the upstream's address and cost.
PRIVATE_REPLY_HEADERS = (b"x-litellm-", b"llm_provider-")


class BillingMiddleware:
    def __init__(self, app: ASGIApp, finish: Callable[[Call], Awaitable[None]]) -> None:
        self.app = app
        self.finish = finish

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not scope["path"].endswith(tuple(BILLED_ROUTES)):
            return await self.app(scope, receive, send)

        call = Call()
        request_id = call.request_id.encode()
        streaming = False
        # A client must not choose the call's id, nor switch callbacks off, as x-litellm-* headers can.
        scope["headers"] = [
            *(pair for pair in scope["headers"] if pair[0] == b"x-litellm-api-key" or pair[0][:10] != b"x-litellm-"),
            (b"x-litellm-call-id", request_id),
        ]

        async def relay(message: Message) -> None:
            nonlocal streaming
            if message["type"] == "http.response.start":
                streaming = Headers(raw=message["headers"]).get("content-type", "").startswith("text/event-stream")
                hidden = (b"x-request-id", b"request-id", *PRIVATE_REPLY_HEADERS)
                kept = [pair for pair in message["headers"] if not pair[0].lower().startswith(hidden)]
                # Anthropic's clients read the id from request-id.
                message["headers"] = [*kept, (b"x-request-id", request_id), (b"request-id", request_id)]
            elif streaming:
                message["body"] = call.reply.relay_stream(message.get("body", b""), last=not message.get("more_body"))
            await send(message)

        async def relay_unless_operator(message: Message) -> None:
            await (send if call.by_operator else relay)(message)

        token = current_call.set(call)
        try:
            await self.app(scope, receive, relay_unless_operator)
        finally:
            current_call.reset(token)
            with anyio.CancelScope(shield=True):
                await self.finish(call)
