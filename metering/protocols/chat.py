"""OpenAI's /v1/chat/completions and /v1/completions."""

import re

from metering.estimates import weigh_output
from metering.fields import Json
from metering.protocols.generation import Generation
from metering.reply import Reply, objects, part
from metering.tools import WEB_SEARCH

# OpenAI's reasoning models refuse max_tokens, and most other vendors ignore max_completion_tokens.
_REFUSES_MAX_TOKENS = re.compile(r"(^|/)(o\d|gpt-([5-9]|\d\d(?!-turbo)))")
_ALWAYS_SEARCHES = re.compile(r"-search(-preview|-api)?(-[\d-]+)?$|:online$")


class ChatReply(Reply):
    request: "Chat"
    payload_fields = ("choices", "usage")
    _finished_choices = 0

    def read_whole(self, body: Json) -> None:
        for choice in objects(body.get("choices")):
            self._read_output(choice, "message")

    def read_event(self, event: Json) -> bool:
        choices = objects(event.get("choices"))
        for choice in choices:
            self._read_output(choice, "delta")
            if choice.get("finish_reason"):
                self._finished_choices += 1
                self.output_ended = self._finished_choices >= self.request.choices
            if type(choice.get("usage")) is dict:  # Moonshot's place for it
                self.add_usage(choice["usage"])
        if event.get("usage") and not self.request.wants_usage:
            self.edit(event, "usage", None)
            return bool(choices or event.get("error"))
        return True

    def _read_output(self, choice: Json, holder: str) -> None:
        self.output_weight += weigh_output(choice)
        if self.request.expected:
            self.count_pictures(len(objects(part(choice, holder).get("images"))) or int("data:image/" in str(choice)))


class Chat(Generation):
    reply_class = ChatReply
    prompt_fields = ("messages", "prompt", "suffix", "system", "tools", "functions", "response_format", "prediction")
    limit_fields = ("max_tokens", "max_completion_tokens")

    def read(self) -> None:
        self.wants_usage = self.fields.part("stream_options").flag("include_usage")
        self.fields.exact("stream_options")
        self.choices = max(self.fields.count("n") or 1, self.fields.count("best_of") or 1) * self._count_prompts()
        if _ALWAYS_SEARCHES.search(self.model):
            self.tools.add(WEB_SEARCH)
        super().read()

    def prepare(self, max_output_tokens: int | None = None, upstream_model: str | None = None) -> None:
        super().prepare(max_output_tokens, upstream_model)
        if self.stream and not self.wants_usage:
            self.edit(self.fields, "stream_options", self.fields.part("stream_options").data | {"include_usage": True})

    def usual_limit_field(self) -> str:
        is_refused = "messages" in self.body and _REFUSES_MAX_TOKENS.search(self.body["model"])
        return "max_completion_tokens" if is_refused else "max_tokens"

    def _count_prompts(self) -> int:
        """/v1/completions answers each of a list of prompts. A list of numbers is one prompt."""
        prompt = self.fields.get("prompt")
        return len(prompt) if type(prompt) is list and prompt and type(prompt[0]) is not int else 1
