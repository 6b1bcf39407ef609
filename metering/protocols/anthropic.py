"""Anthropic's /v1/messages."""

from metering.errors import not_accepted
from metering.estimates import weigh_output
from metering.fields import Json
from metering.protocols.generation import Generation
from metering.reply import Reply, objects, part
from metering.tools import WEB_SEARCH


class MessagesReply(Reply):
    usage_format = "anthropic"
    payload_fields = ("content", "usage")
    envelope = "message"
    shows_uses_of = frozenset((WEB_SEARCH, "code_execution", "advisor"))

    def read_whole(self, body: Json) -> None:
        self._note_container(body)
        for block in objects(body.get("content")):
            self._read_block(block)

    def read_event(self, event: Json) -> bool:
        match event.get("type"):
            case "content_block_delta":
                self.output_weight += weigh_output(event.get("delta"))
            case "content_block_start":
                self.output_ended = False
                self._read_block(part(event, "content_block"))
            case "content_block_stop":
                self.output_ended = True
            case "message_delta":
                self.complete = self.output_ended = True
                self._note_container(part(event, "delta"))
            case "message_stop":
                self.complete = True
        return True

    def add_usage(self, usage: Json) -> None:
        super().add_usage(usage)
        # new-api takes `speed` out of a request. Anthropic's own usage, which has a tier, then names none.
        if "speed" in self.request.options and usage.get("service_tier"):
            self.options["speed"] = str(usage.get("speed") or "standard")

    def _read_block(self, block: Json) -> None:
        if block.get("type") == "server_tool_use":
            name = str(block.get("name"))
            self.tool_uses["code_execution" if name.endswith("code_execution") else name] += 1
        elif not str(block.get("type")).endswith("_result"):
            self.output_weight += weigh_output(block)

    def _note_container(self, holder: Json) -> None:
        if type(container_id := part(holder, "container").get("id")) is str:
            self.stored_ids.add(container_id)


class Messages(Generation):
    dialect = "anthropic"
    reply_class = MessagesReply
    prompt_fields = ("messages", "system", "tools", "output_config", "output_format")

    def read(self) -> None:
        super().read()
        self.refer_to(self.fields, "container")
        if type(self.fields.get("container")) is dict and self.fields.part("container").get("skills"):
            raise not_accepted("container.skills")
