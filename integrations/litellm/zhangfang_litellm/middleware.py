"""Stands around the whole proxy, the one place where a request is sure to end exactly once, however it ends."""

import re
from collections.abc import Awaitable, Callable

import anyio
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metering import Refused
from metering.errors import upstream_failed
from metering.fields import encode_json, parse_json
from metering.protocols.audio import Speech

from .call import Call, current_call
from .reading import BILLED_ROUTES, refuse_proxy_parameters

CLIENT_LEFT = 499
# LiteLLM's reply headers give away the upstream's address and cost.
HIDDEN_HEADERS = (b"x-litellm-", b"llm_provider-", b"x-request-id", b"request-id", b"content-length")
UPSTREAM_ID_HEADERS = (b"llm_provider-x-request-id", b"llm_provider-request-id")
_AN_ID = re.compile(rb"[\w.:-]{1,100}")


class BillingMiddleware:
    def __init__(self, app: ASGIApp, finish: Callable[[Call], Awaitable[None]]) -> None:
        self.app = app
        self.finish = finish

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not scope["path"].endswith(BILLED_ROUTES):
            return await self.app(scope, receive, send)

        call = Call()
        # A client must not choose the call's id, nor switch callbacks off, as x-litellm-* headers can.
        scope["headers"] = [
            *(pair for pair in scope["headers"] if pair[0] == b"x-litellm-api-key" or pair[0][:10] != b"x-litellm-"),
            (b"x-litellm-call-id", call.request_id.encode()),
        ]

        async def receive_and_keep() -> Message:
            message = await receive()
            call.body += message.get("body", b"")
            return message

        token = current_call.set(call)
        try:
            await self.app(scope, receive_and_keep, Relay(call, send))
        except Exception:
            # LiteLLM refuses some parameters before it asks who calls, and with no database it then fails to say why.
            if call.caller or call.by_operator or not (refusal := _refusal_of(bytes(call.body))):
                raise
            await JSONResponse(refusal.body("openai"), refusal.status)(scope, receive, send)
        finally:
            current_call.reset(token)
            with anyio.CancelScope(shield=True):
                await self.finish(call)


def _refusal_of(body: bytes) -> Refused | None:
    try:
        refuse_proxy_parameters(parse_json(body))
    except Refused as refusal:
        return refusal
    return None


class Relay:
    """Shows LiteLLM's answer to the call's Reply, and sends the customer what that returns."""

    def __init__(self, call: Call, send: Send) -> None:
        self._call, self._send = call, send
        self._whole = bytearray()
        self._pass_on: Callable[[bytes, bool], Awaitable[None]] = self._pass_whole

    async def __call__(self, message: Message) -> None:
        if self._call.by_operator:
            await self._send(message)
        elif message["type"] == "http.response.start":
            await self._begin(message)
        else:
            await self._pass_on(message.get("body", b""), not message.get("more_body"))

    async def _begin(self, message: Message) -> None:
        call, content_type = self._call, b""
        request_id = call.request_id.encode()
        self._status = message["status"]
        self._headers = [(b"x-request-id", request_id), (b"request-id", request_id)]  # the second is Anthropic's
        for name, value in message["headers"]:
            name = name.lower()
            if not name.startswith(HIDDEN_HEADERS):
                self._headers.append((name, value))
            if name == b"content-type":
                content_type = value
            elif name in UPSTREAM_ID_HEADERS and _AN_ID.fullmatch(value):
                call.upstream_id = value.decode()
        if not call.grant or self._status >= 300:
            return
        call.answered = True
        if content_type.startswith(b"text/event-stream"):
            self._pass_on = self._pass_events
            await self._send_start()
        elif isinstance(call.request, Speech):
            self._pass_on = self._pass_sound
            await self._send_start()

    async def _pass_events(self, piece: bytes, is_last: bool) -> None:
        reply = self._call.reply
        await self._send_body(reply.relay(piece) + (reply.finish() if is_last else b""), is_last)

    async def _pass_sound(self, piece: bytes, is_last: bool) -> None:
        self._call.reply.read_other(piece)
        await self._send_body(piece, is_last)

    async def _pass_whole(self, piece: bytes, is_last: bool) -> None:
        self._whole += piece
        if not is_last:
            return
        call, body = self._call, bytes(self._whole)
        if call.grant and self._status < 300:
            body = call.reply.relay_whole(body)
        elif call.grant and self._status != CLIENT_LEFT:
            call.reply.failed = True
            if refusal := self._public_refusal():
                self._status, body = refusal.status, encode_json(refusal.body(call.request.dialect))
        self._headers.append((b"content-length", b"%d" % len(body)))
        await self._send_start()
        await self._send_body(body, is_last=True)

    def _public_refusal(self) -> Refused | None:
        """None if LiteLLM's own error may pass. Clients act on the wording of one that is about their request."""
        if self._call.refusal:
            return self._call.refusal
        if self._status in (401, 402, 403) and self._call.deployment:  # about the site's key, not the customer's
            return upstream_failed()
        # A 429 may list the deployments that are cooling down, or say that the site's own quota is spent.
        return upstream_failed(self._status) if self._status >= 500 or self._status == 429 else None

    async def _send_start(self) -> None:
        await self._send({"type": "http.response.start", "status": self._status, "headers": self._headers})

    async def _send_body(self, body: bytes, is_last: bool) -> None:
        if body or is_last:
            await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})
