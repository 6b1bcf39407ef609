"""One request to a billed route: what is learnt about it on the way, and the bill that follows."""

import asyncio
import time
import uuid
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

from metering import Refused, Reply, Request
from metering.fields import Json
from metering.protocols.anthropic import Messages
from metering.protocols.chat import Chat
from metering.protocols.responses import Responses

from .deployment import Deployment

# LiteLLM reports usage from a background queue, as a rule within milliseconds, and for some cut streams never.
REPORT_WAIT_SECONDS = 2
# A whole reply that showed its client no usage has only the report between it and an estimate.
LONG_REPORT_WAIT_SECONDS = 30
SERVED_OPTIONS = ("service_tier", "speed", "inference_geo")


class Call:
    # Known once the request is read.
    request: Request
    reply: Reply

    def __init__(self) -> None:
        self.request_id = str(uuid.uuid4())
        self.began = time.monotonic()
        self.body = bytearray()  # until it is read
        self.by_operator = False
        self.caller: Json = {}  # the key and the address, as authorize takes them
        self.may_hold = False
        self.renewal: asyncio.Task[None] | None = None
        self.grant: Json = {}  # authorize's answer
        self.refusal: Refused | None = None  # from a hook, whose errors LiteLLM rewords
        self.deployment: Deployment | None = None
        self.answered = False  # an upstream has accepted the call
        self.upstream_id: str | None = None
        self.reported_usage: Json | None = None  # in OpenAI's chat format, whatever the route
        self.reported = asyncio.Event()

    @property
    def served(self) -> bool:
        return self.answered and self.reply.served

    async def bill(self) -> Json:
        """The body of this call's settle. It holds counts alone: no key and no text."""
        fields = {
            "request_id": self.request_id,
            "account": self.grant["account"],
            "key_id": self.grant["key_id"],
            "upstream_id": self.upstream_id,
            "occurred_at": datetime.now(UTC).isoformat(),
            "duration_ms": round((time.monotonic() - self.began) * 1000),
        }
        if self._needs_report():
            await self._take_report()
        if self.deployment:
            fields |= {"channel": self.deployment.channel, "line": self.deployment.line}
            self.deployment.correct_tool_uses(self.reply)
        return {name: value for name, value in fields.items() if value is not None} | self.reply.bill()

    def _needs_report(self) -> bool:
        """A stream need not show its usage, and a reply translated from chat loses cache lifetimes and reasoning."""
        reply = self.reply
        if isinstance(self.request, Chat):
            return self.request.stream
        counts_hosted_pictures = bool(reply.usages) and "tool_usage" in reply.usages[-1]  # which the report lacks
        return isinstance(self.request, Messages | Responses) and not counts_hosted_pictures

    async def _take_report(self) -> None:
        reply = self.reply
        if not reply.failed:
            wait = LONG_REPORT_WAIT_SECONDS if reply.complete and not reply.usages else REPORT_WAIT_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self.reported.wait(), wait)
        if self.reported_usage and self.reported_usage.get("prompt_tokens"):
            served = {name: usage[name] for usage in reply.usages for name in SERVED_OPTIONS if usage.get(name)}
            reply.usages, reply.usage_format = [self.reported_usage | served], "openai"


current_call: ContextVar[Call | None] = ContextVar("zhangfang_call", default=None)
