"""One request to a billed route: what is learnt about it on the way, and the bill that follows."""

import asyncio
import math
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from .reply import Reply

# LiteLLM reports usage from a background queue, as a rule within milliseconds, and for some cut streams never.
REPORT_WAIT_SECONDS = 2
# A whole stream that showed its client no usage has only the report between it and an estimate.
LONG_REPORT_WAIT_SECONDS = 30
CHARS_PER_TOKEN = 4


@dataclass
class Call:
    request_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    began: float = field(default_factory=time.monotonic)
    reply: Reply = field(default_factory=Reply)
    by_operator: bool = False

    # Known once the key is accepted.
    api_key: str = field(default="", repr=False)
    account: str | None = None
    key_id: int | None = None
    reply_format: str = "openai"

    # Known once the request is admitted.
    model: str | None = None
    prompt_chars: int = 0
    may_hold: bool = False

    # Known once an upstream is asked.
    channel: str | None = None
    pictures: int | None = None
    web_searches: int | None = None
    reported_usage: dict[str, Any] | None = None  # in OpenAI's chat format, whatever the route
    reported: asyncio.Event = field(default_factory=asyncio.Event)

    async def bill(self) -> dict[str, Any]:
        """The body of this call's settle. It holds counts alone: no key and no text."""
        ended = {
            "occurred_at": datetime.now(UTC).isoformat(),
            "duration_ms": round((time.monotonic() - self.began) * 1000),
        }
        usage = await self._usage()
        # Zhangfang falls back on characters when the usage is missing or all zero. They say nothing of a picture.
        chars = {"input_chars": self.prompt_chars, "output_chars": self.reply.chars} if self.pictures is None else {}
        fields = {
            "request_id": self.request_id,
            "account": self.account,
            "key_id": self.key_id,
            "model": self.model,
            "channel": self.channel,
            **ended,
            **usage,
            **chars,
            "estimated": None if self.reply.whole else True,
            "calls": self.pictures,
            "web_searches": self.web_searches,
        }
        return {name: value for name, value in fields.items() if value is not None}

    async def _usage(self) -> dict[str, Any]:
        """LiteLLM's report is preferred: a reply translated to another protocol loses cache lifetimes and reasoning."""
        reply = self.reply
        if self.pictures is None:  # the report of a picture loses which tokens were image tokens
            if not reply.failed:
                wait = LONG_REPORT_WAIT_SECONDS if reply.whole and not reply.usages else REPORT_WAIT_SECONDS
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.reported.wait(), wait)
            if usage := self.reported_usage:
                if not reply.whole and usage.get("prompt_tokens"):  # LiteLLM counts no output for some cut streams
                    least = math.ceil(reply.chars / CHARS_PER_TOKEN)
                    usage["completion_tokens"] = max(usage.get("completion_tokens") or 0, least)
                return {"usage": usage, "usage_format": "openai"}
        return {"usage": reply.usages, "usage_format": self.reply_format} if reply.whole and reply.usages else {}
