"""Gemini's generateContent and streamGenerateContent. The model is in the path."""

import re
from typing import ClassVar
from urllib.parse import quote, urlsplit

from metering.errors import not_accepted
from metering.estimates import weigh_output
from metering.fields import Fields, Json
from metering.protocols.generation import Generation
from metering.reply import Reply, objects, part
from metering.request import checked_model
from metering.tools import WEB_SEARCH

PATH = re.compile(r"/(?P<version>v1(?:beta|alpha)?)/models/(?P<model>[^:]+):(?P<method>\w+)")
_STORED_FILE = re.compile(r"^(files/|gs:)|generativelanguage\.googleapis\.com", re.IGNORECASE)


class GeminiReply(Reply):
    usage_format = "gemini"
    usage_field = "usageMetadata"
    model_field = "modelVersion"
    payload_fields = ("candidates", "usageMetadata", "promptFeedback")
    shows_uses_of = frozenset((WEB_SEARCH,))

    def __init__(self, request: "GenerateContent") -> None:
        super().__init__(request)
        self.as_array = False  # set it for a client that did not ask for alt=sse
        self._array_is_open = False
        self._queries: set[str] = set()
        self._finished_candidates = 0

    @property
    def stream_type(self) -> bytes:
        return b"application/json" if self.as_array else super().stream_type

    def read_whole(self, body: Json) -> None:
        self.read_event(body)

    def read_event(self, event: Json) -> bool:
        self.complete |= bool(part(event, "promptFeedback").get("blockReason"))
        for candidate in objects(event.get("candidates")):
            parts = objects(part(candidate, "content").get("parts"))
            self.output_weight += weigh_output(parts)
            self.count_pictures(sum(map(_is_picture, parts)))
            if type(queries := part(candidate, "groundingMetadata").get("webSearchQueries")) is list:
                self._queries.update(str(query) for query in queries if query)
                # Gemini 2 charges once for a grounded prompt, and later models for each query.
                is_charged_once = "gemini-2" in self.request.model
                self.tool_uses[WEB_SEARCH] = min(len(self._queries), 1) if is_charged_once else len(self._queries)
            if candidate.get("finishReason"):
                self._finished_candidates += 1
                self.output_ended = self._finished_candidates >= self.request.choices
        self.complete |= self.output_ended and "usageMetadata" in event
        return True

    def frame(self, event: bytes, data: bytes) -> bytes:
        if not data:  # Google's clients fail on a comment such as new-api's ping, and skip a blank line
            return b"\n"
        if not self.as_array:
            return super().frame(event, data)
        separator = b",\n" if self._array_is_open else b"["
        self._array_is_open = True
        return separator + data.strip()

    def finish(self) -> bytes:
        rest = super().finish()
        if self.as_array:
            return rest + (b"]" if self._array_is_open else b"[]")
        return rest


class GenerateContent(Generation):
    dialect = "gemini"
    reply_class = GeminiReply
    prompt_fields: ClassVar[tuple[str, ...]] = ("contents", "system_instruction", "tools")
    turns_field = "contents"

    def read_model(self) -> str:
        return model_in(self.path)

    def read(self) -> None:
        self.stream = self.path.endswith(":streamGenerateContent")
        if self.fields.text("model") not in (None, self.model, f"models/{self.model}"):
            raise not_accepted("model")
        self.config = self.fields.part("generation_config")
        self.choices = self.config.count("candidate_count") or 1
        self.read_option(self.config, "service_tier")
        for instruction in self.fields.parts("system_instruction"):
            self.read_turn(instruction)
        super().read()
        self.tools.discard("code_execution")  # Google charges only its tokens

    def read_turn(self, turn: Fields, depth: int = 0) -> None:
        for each in turn.parts("parts"):
            address = each.part("file_data").text("file_uri")
            if address and _STORED_FILE.search(address):
                self.references.add(address)

    def read_output_limit(self) -> int | None:
        return self.config.count("max_output_tokens")

    def rename(self, upstream_model: str | None) -> None:
        self.path = path_for(self.path, upstream_model or self.model)
        if upstream_model and self.fields.get("model"):
            self.edit(self.fields, "model", f"models/{upstream_model}")

    def limit_output(self, tokens: int) -> None:
        self.lower_budget(self.config.part("thinking_config"), "thinking_budget", tokens)
        # Not every gateway reads both spellings, but all read this one.
        self.body.pop("generation_config", None)
        config = {name: value for name, value in self.config.data.items() if name != "max_output_tokens"}
        self.body["generationConfig"] = config | {"maxOutputTokens": tokens}
        self.changed = True


class CountTokens(GenerateContent):
    prompt_fields = (*GenerateContent.prompt_fields, "generate_content_request")

    def read(self) -> None:
        super().read()
        if (inner := self.fields.part("generate_content_request")).data:
            self.references |= GenerateContent(inner.data, self.path).references

    @staticmethod
    def is_counted_by(upstream_url: str) -> bool:
        """new-api runs a count as a generation, which the site would pay for."""
        return (urlsplit(upstream_url).hostname or "").endswith(".googleapis.com")


def model_in(path: str) -> str:
    named = PATH.fullmatch(path)
    model = checked_model(named["model"] if named else None)
    if ".." in model:  # it would lead to another of the upstream's routes
        raise not_accepted("model")
    return model


def path_for(path: str, model: str) -> str:
    return PATH.sub(lambda named: f"/{named['version']}/models/{quote(model)}:{named['method']}", path)


def _is_picture(content: Json) -> bool:
    return str(part(content, "inlineData").get("mimeType")).startswith("image/") and not content.get("thought")
