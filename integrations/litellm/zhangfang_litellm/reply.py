"""What the customer was sent, in OpenAI's chat or responses format or in Anthropic's."""

import json
from dataclasses import dataclass, field
from typing import Any

from .estimates import count_chars

COST_FIELDS = ("cost", "cost_details")
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


@dataclass
class Reply:
    started: bool = False
    complete: bool = False
    failed: bool = False
    chars: int = 0
    usages: list[dict[str, Any]] = field(default_factory=list)
    _unfinished_line: list[bytes] = field(default_factory=list)

    @property
    def served(self) -> bool:
        """A failure is free unless some output had gone out. A client that hangs up has still used the upstream."""
        return self.started and (self.chars > 0 or not self.failed)

    @property
    def whole(self) -> bool:
        return self.complete and not self.failed

    def read_whole(self, body: dict[str, Any]) -> None:
        self.complete = True
        self.chars = count_chars([body.get(name) for name in ("choices", "output", "content")])
        self.usages = [body["usage"]] if body.get("usage") else []

    def relay_stream(self, piece: bytes, *, last: bool) -> bytes:
        """Read a piece of server-sent events, and return its whole lines without the upstream's cost."""
        self._unfinished_line.append(piece)
        if b"\n" not in piece and not last:
            return b""
        lines = b"".join(self._unfinished_line).split(b"\n")
        self._unfinished_line = [] if last else [lines.pop()]
        return b"\n".join(map(self._relay_line, lines)) + (b"" if last else b"\n")

    def _relay_line(self, line: bytes) -> bytes:
        if not line.startswith(b"data:"):
            return line
        try:
            event = json.loads(line[5:])
        except ValueError:
            self.complete |= line[5:].strip() == b"[DONE]"
            return line
        if not isinstance(event, dict):
            return line
        self.complete |= event.get("type") in LAST_EVENTS
        self.failed |= bool(event.get("error")) or event.get("type") in ("error", "response.failed")
        self.chars += count_chars([event.get("choices"), event.get("delta")])
        for holder in (event, event.get("response"), event.get("message")):
            if isinstance(holder, dict) and isinstance(usage := holder.get("usage"), dict):
                holder["usage"] = {name: value for name, value in usage.items() if name not in COST_FIELDS}
                self.usages.append(holder["usage"])
                if holder["usage"] != usage:
                    return b"data: " + json.dumps(event, separators=(",", ":")).encode()
        return line
