"""OpenAI's /v1/responses and /v1/responses/compact."""

from metering import privacy
from metering.errors import not_accepted
from metering.estimates import weigh, weigh_output
from metering.fields import Fields, Json
from metering.protocols.generation import Generation
from metering.reply import Reply, objects, part
from metering.tools import WEB_SEARCH

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReply(Reply):
    request: "Responses"
    usage_format = "responses"
    payload_fields = ("output", "usage", "id")
    envelope = "response"
    shows_uses_of = frozenset((WEB_SEARCH, "file_search", "code_interpreter", "image_generation", "shell"))

    @property
    def has_output(self) -> bool:
        return self.output_weight > 0 or self.tool_uses["image_generation"] > 0

    def read_whole(self, body: Json) -> None:
        self._note_stored(body.get("id"))
        if items := objects(body.get("output")):
            self.output_weight = max(self.output_weight, weigh_output(items))
            self.tool_uses.clear()
            for item in items:
                self._read_item(item)
        if self.usages and (tool_usage := part(body, "tool_usage")):
            self.usages[-1] = self.usages[-1] | {"tool_usage": tool_usage}

    def read_event(self, event: Json) -> bool:
        kind = event.get("type")
        if type(delta := event.get("delta")) is str:
            self.output_weight += 1 if kind == "response.audio.delta" else weigh(delta)
            self.output_ended = False
        elif kind == "response.created":
            self._note_stored(part(event, "response").get("id"))
        elif kind in ("response.output_text.done", "response.function_call_arguments.done"):
            self.output_ended = True
        elif kind == "response.output_item.added":
            self.output_ended = False
        elif kind == "response.output_item.done":
            self._read_item(part(event, "item"))
            self.output_ended = part(event, "item").get("type") in ("message", "function_call", "custom_tool_call")
        elif kind in _LAST_EVENTS:
            self.complete = True
            self.failed |= kind == "response.failed"
            self.read_whole(part(event, "response"))
        elif kind == "error":
            self.failed = True
            if "message" in event:
                shown = privacy.public_error(event)
                self.edit(event, "code", shown.get("code"))
                self.edit(event, "message", shown.get("message"))
        return True

    def error_event(self) -> Json:
        """Codex reads the error in the response, and OpenAI's SDKs raise the one beside it."""
        error = privacy.public_error(None)
        return {"type": "response.failed", "error": error, "response": {"status": "failed", "error": error}}

    def _read_item(self, item: Json) -> None:
        self._note_stored(item.get("id"))
        self._note_stored(item.get("container_id"))
        tool, is_call, _ = str(item.get("type")).partition("_call")
        if not is_call or item["type"].endswith("_output") or item.get("status") == "failed":
            return
        # Opening a page that a search found is free.
        if tool != WEB_SEARCH or part(item, "action").get("type") in ("search", None):
            self.tool_uses[tool] += 1

    def _note_stored(self, stored_id: object) -> None:
        if type(stored_id) is str and self.request.is_stored:
            self.stored_ids.add(stored_id)


class Responses(Generation):
    reply_class = ResponsesReply
    prompt_fields = ("input", "instructions", "tools", "text")
    limit_fields = ("max_output_tokens",)
    turns_field = "input"

    def read(self) -> None:
        super().read()
        if self.fields.get("prompt"):  # a stored prompt brings a model and tools of its own
            raise not_accepted("prompt")
        self.is_stored = self.fields.flag("store") or self.body.get("store") is None
        self.refer_to(self.fields, "previous_response_id")
        self.refer_to(self.fields, "conversation")
        self.refer_to(self.fields.part("prompt_cache_options"), "comparison_response_id")
        for tool in self.fields.parts("tools"):
            self.refer_to(tool, "container")
            for place in (*tool.parts("container"), *tool.parts("environment"), *tool.parts("input_image_mask")):
                self.read_turn(place)
                if type(file_ids := place.get("file_ids")) is list:
                    self.references.update(map(str, file_ids))

    def read_turn(self, turn: Fields, depth: int = 0) -> None:
        super().read_turn(turn, depth)
        if depth == 0 and (item_id := turn.text("id")):
            is_reference = turn.text("type") == "item_reference" or (not turn.get("type") and not turn.get("role"))
            (self.references if is_reference else self.mentions).add(item_id)


class Compaction(Responses):
    """It takes no output limit, so the funds must cover a summary as long as what it sums up, within reason."""

    MAX_SUMMARY_TOKENS = 8192
    can_limit_output = False

    def read(self) -> None:
        super().read()
        self.counters["output_text"] = min(self.counters["input_text"] or 1, self.MAX_SUMMARY_TOKENS)
