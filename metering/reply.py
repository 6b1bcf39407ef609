"""What an upstream answered: what the customer may see of it, and the bill that follows."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec

from metering import estimates, privacy
from metering.errors import upstream_failed
from metering.events import EventSplitter, split_event
from metering.fields import Json, encode_json, first_id
from metering.tools import WEB_SEARCH

if TYPE_CHECKING:
    from metering.request import Request

# The count of output in each format of usage.
OUTPUT_COUNTS = {
    "openai": "completion_tokens",
    "responses": "output_tokens",
    "anthropic": "output_tokens",
    "gemini": "candidatesTokenCount",
}


class Reply:
    """Give it a successful reply, whole or piece by piece, and send on what it returns."""

    usage_format = "openai"
    usage_field: ClassVar[str] = "usage"
    model_field: ClassVar[str] = "model"
    envelope: ClassVar[str | None] = None  # where an event holds the reply itself
    payload_fields: ClassVar[tuple[str, ...] | None] = None  # a whole reply that is served has one of these
    # The hosted tools whose uses a reply shows. Any other that was asked for is billed as used once.
    shows_uses_of: frozenset[str] = frozenset()

    def __init__(self, request: "Request") -> None:
        self.request = request
        self.shown_model: str | None = None  # set it to hide the upstream's own name for the model
        self.id: str | None = None  # OpenRouter's bill names a call by it
        self.complete = False
        self.failed = False
        self.has_error = False  # it failed, and says why
        self.output_ended = False  # so far as can be told, only the usage is still to come
        self.output_weight = 0.0
        self.usages: list[Json] = []
        self.options: dict[str, str] = {}  # what the reply says was served
        self.units: dict[str, Any] = {}
        self.calls: float | None = None
        self.tool_uses: Counter[str] = Counter()
        self.stored_ids: set[str] = set()  # of objects that a later request may name
        self._edited = False
        self._events = EventSplitter()

    @property
    def served(self) -> bool:
        """A failure is free unless some output had gone out. A client that hangs up has still used the upstream."""
        return not self.failed or self.has_output

    @property
    def has_output(self) -> bool:
        return self.output_weight > 0 or bool(self.units.get("images"))

    @property
    def knows_its_units(self) -> bool:
        """Whether its pictures, characters or seconds are counted, and not guessed."""
        return False

    @property
    def stream_type(self) -> bytes:
        return b"text/event-stream; charset=utf-8"

    @property
    def unfinished_bytes(self) -> int:
        return len(self._events)

    def relay_whole(self, body: bytes) -> bytes:
        self.complete = True
        self._edited = False
        value = _decode(body)
        if value is None:
            self.read_other(body)
        for part in value if type(value) is list else [value]:  # a whole stream of Gemini's is a list
            if type(part) is dict:
                self.see(part, whole=True)
        return encode_json(value) if self._edited else body

    def relay(self, piece: bytes) -> bytes:
        """Read a piece of a stream of server-sent events, and return the events that it completes."""
        return b"".join([self._relay_event(event) for event in self._events.feed(piece)])

    def finish(self) -> bytes:
        """The stream has ended. An upstream that ends it before its last event has failed."""
        rest = self._events.rest()
        sent = self._relay_event(rest) if _decode(split_event(rest)[1]) or b"[DONE]" in rest else b""
        self.complete |= self.output_ended and self._stated_output() > 1  # Claude states 1 before it has begun
        self.failed |= not self.complete
        return sent

    def break_off(self) -> bytes:
        """The upstream's connection was lost. Unless the reply was complete, the client is told that it is not."""
        self._events.rest()
        if self.complete:
            return self.finish()
        error = self.error_event()
        name = f"event: {error['type']}\n".encode() if "type" in error else b""
        return self.frame(name + b"data: " + encode_json(error), encode_json(error)) + self.finish()

    def error_event(self) -> Json:
        return upstream_failed().body(self.request.dialect)

    def see(self, event: Json, *, whole: bool = False) -> bool:
        """Read a whole reply or one event, and edit it for the customer. False means that it is not for them."""
        inner = event.get(self.envelope) if self.envelope else None
        for holder in (event, inner) if type(inner) is dict else (event,):
            self.id = self.id or first_id([holder.get("id")])
            self._edited |= privacy.drop_private(holder)
            if type(usage := holder.get(self.usage_field)) is dict:
                self.add_usage(usage)
            if type(tier := holder.get("service_tier")) is str and tier not in ("", "auto"):
                self.options["service_tier"] = tier
            if self.shown_model and self.model_field in holder:
                self.edit(holder, self.model_field, self.shown_model)
            if holder.get("error"):
                self.failed = self.has_error = True
                self.edit(holder, "error", privacy.public_error(holder["error"]))
        if whole:
            # Some upstreams answer a failure with 200 and words of their own.
            self.failed |= self.payload_fields is not None and not any(map(event.get, self.payload_fields))
            self.read_whole(event)
            return True
        return self.read_event(event)

    def read_whole(self, body: Json) -> None:
        """Note what the protocol's own fields say."""

    def read_event(self, event: Json) -> bool:
        return True

    def read_other(self, body: bytes) -> None:
        """A body that is not JSON, such as a web page that a wrong address serves."""
        self.failed = True

    def add_usage(self, usage: Json) -> None:
        self._edited |= privacy.drop_private(usage)
        # Each is a running total. Anthropic's first has details that the later ones lack.
        self.usages[1:] = []
        self.usages.append(usage)

    def count_pictures(self, pictures: int) -> None:
        if pictures:
            self.units["images"] = self.units.get("images", 0) + pictures

    def edit(self, holder: Json, name: str, value: Any) -> None:
        holder[name] = value
        self._edited = True

    def estimated_output(self) -> int:
        return estimates.to_tokens(self.output_weight)

    def bill(self) -> Json:
        """The fields of this call's settle that say what was served. They hold no text."""
        if not any(map(_counts_something, self.usages)):
            return self.estimated_bill()
        usages, usage_format = self.usages, self._format()
        fields = self._common_fields()
        stated, estimate = self._stated_output(), estimates.to_tokens(self.output_weight)
        thoughts = usages[-1].get("thoughtsTokenCount")  # Gemini counts them apart, and may show their text
        estimate -= min(thoughts, estimate) if type(thoughts) is int else 0
        if not self.complete or self.failed or (estimate and not stated):
            fields["estimated"] = True
            if estimate > stated:
                usages = [*usages, {OUTPUT_COUNTS[usage_format]: estimate}]
        return fields | {"usage": usages[0] if len(usages) == 1 else usages, "usage_format": usage_format}

    def estimated_bill(self) -> Json:
        """For a reply whose usage is missing, or cannot be read."""
        counters = self.request.counters | {"output_text": self.estimated_output()}
        fields: Json = self._common_fields() | {"usage": counters, "usage_format": "counters"}
        if self.request.is_priced_by_tokens or not self.knows_its_units:
            fields["estimated"] = True
        if self.request.expected:
            fields["units"] = self.request.expected | fields.get("units", {})
        return fields

    def _common_fields(self) -> Json:
        fields: Json = {"model": self.request.model}
        units = self.request.units | self.units
        uses = {name: self.tool_uses[name] if name in self.shows_uses_of else 1 for name in self.request.tools}
        searches = max(uses.pop(WEB_SEARCH, 0), self.tool_uses[WEB_SEARCH])
        if searches and not _counts_searches(self.usages):
            fields["web_searches"] = searches
        units |= {f"tool.{name}": count for name, count in uses.items() if count}
        if self.calls:
            fields["calls"] = self.calls
        if units:
            fields["units"] = units
        if options := self.request.options | self.options:
            fields["options"] = options
        return fields

    def _format(self) -> str:
        """Gateways that translate a reply often leave its usage as their own upstream gave it."""
        last = self.usages[-1]
        has_chats, has_others = last.get("prompt_tokens"), last.get("input_tokens")
        if has_chats and (self.usage_format == "openai" or not has_others):
            return "openai"
        if has_others and self.usage_format != "anthropic":
            return "anthropic" if "cache_read_input_tokens" in last else "responses"
        return self.usage_format

    def _stated_output(self) -> int:
        counts = [usage.get(OUTPUT_COUNTS[self._format()]) for usage in self.usages]
        return max((count for count in counts if type(count) is int), default=0)

    def _relay_event(self, event: bytes) -> bytes:
        other_lines, data = split_event(event)
        value = _decode(data) if data else None
        if type(value) is not dict:
            self.complete |= data.strip() == b"[DONE]"
            return self.frame(event, b"")
        self._edited = False
        if not self.see(value):
            return b""
        if self._edited:
            data = encode_json(value)
            event = other_lines + b"data: " + data
        return self.frame(event, data)

    def frame(self, event: bytes, data: bytes) -> bytes:
        return event + b"\n\n"


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them. A reply is never trusted to have its documented shape."""
    return [each for each in value if type(each) is dict] if type(value) is list else []


def part(holder: Json, name: str) -> Json:
    value = holder.get(name)
    return value if type(value) is dict else {}


def _decode(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(body, parse_constant=lambda name: None)  # it also takes NaN, and half of a surrogate pair
    except (ValueError, RecursionError):
        return None


def _counts_something(usage: Json) -> bool:
    counts = (value for name, value in usage.items() if name.endswith(("_tokens", "TokenCount")))
    return any(type(count) in (int, float) and count > 0 for count in counts)


def _counts_searches(value: Any, under_search: bool = False) -> bool:
    if type(value) is dict:
        return any(_counts_searches(inner, under_search or "search" in name) for name, inner in value.items())
    if type(value) is list:
        return any(_counts_searches(each, under_search) for each in value)
    return under_search and type(value) is int and value > 0
