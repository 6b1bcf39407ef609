"""What the protocols that generate text have in common."""

from typing import ClassVar

from metering import tools
from metering.errors import not_accepted
from metering.fields import Fields
from metering.request import Request

MAX_CHOICES = 128
MAX_CONTENT_DEPTH = 4
LEAST_CLAUDE_THINKING = 1024
_PLAIN_TEXTS = ({"role", "content"}, {"type", "text"})


class Generation(Request):
    can_limit_output = True
    limit_fields: ClassVar[tuple[str, ...]] = ("max_tokens",)
    # A gateway that translates between protocols may honour any of these.
    any_limit_fields: ClassVar = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_tokens_to_sample")
    turns_field: ClassVar[str] = "messages"

    def read(self) -> None:
        if "-image" in self.model:
            self.expected["images"] = self.choices
        self.read_settings(self.fields)
        if self.extra_body.data:
            self.read_settings(self.extra_body)
            self.read_settings(self.extra_body.part("google"))
        for turn in self.fields.parts(self.turns_field):
            self.read_turn(turn)
        self.counters["output_text"] = self.read_output_limit()
        if self.choices > MAX_CHOICES:
            raise not_accepted("n")
        if self.options:
            self.note_dearer_picture()

    def read_settings(self, holder: Fields) -> None:
        for name in ("service_tier", "speed", "inference_geo"):
            if holder.get(name) is not None:
                self.read_option(holder, name)
        self.tools |= tools.in_list(holder) | tools.in_switches(holder) | tools.in_choice(holder)
        for settings in (holder, holder.part("generation_config")):
            kinds = settings.get("response_modalities") or settings.get("modalities")
            if kinds and "image" in str(kinds).lower():
                self.expected["images"] = self.choices
            if settings.data and (picture := settings.part("image_config")).data:
                self.read_option(picture, "image_size", "size")
        self.refer_to(holder, "cached_content")

    def read_turn(self, turn: Fields, depth: int = 0) -> None:
        """Tools and stored files may stand in any message, and in any part of one."""
        if depth > MAX_CONTENT_DEPTH:
            raise not_accepted(turn.path.rstrip("."))
        if turn.data.keys() in _PLAIN_TEXTS and type(turn.data.get("content", "")) is str:
            return  # as most are
        self.tools |= tools.in_list(turn)
        self.refer_to(turn, "file_id")
        self.refer_to(turn, "container_id")
        for name in ("content", "output", "source", "file"):
            for inner in turn.parts(name):
                self.read_turn(inner, depth + 1)

    def refer_to(self, holder: Fields, name: str) -> None:
        """A stored object is named by its id, or by an object that has the id."""
        value = holder.get(name)
        if value and (stored_id := holder.part(name).text("id") if type(value) is dict else holder.text(name)):
            self.references.add(stored_id)

    def read_output_limit(self) -> int | None:
        """None is the model's maximum. It is taken unless the protocol's own field gives a limit."""
        limits = {name: self.fields.count(name) for name in self.any_limit_fields if self.fields.exact(name)}
        if not any(limits.get(name) for name in self.limit_fields):
            return None
        return max(filter(None, limits.values()))

    def prepare(self, max_output_tokens: int | None = None, upstream_model: str | None = None) -> None:
        super().prepare(max_output_tokens, upstream_model)
        if max_output_tokens:
            self.limit_output(max_output_tokens)
        # It is every vendor's default, but LiteLLM turns it into Gemini's priority tier.
        for holder in (self.fields, self.extra_body):
            if (key := holder.key("service_tier")) and str(holder.data.get(key)).lower() == "auto":
                del holder.data[key]
                self.changed = True

    def limit_output(self, tokens: int) -> None:
        stated = [name for name in self.any_limit_fields if self.body.get(name) is not None]
        if not any(name in stated for name in self.limit_fields):
            stated.append(self.usual_limit_field())
        for name in stated:
            self.edit(self.fields, name, min(self.fields.count(name) or tokens, tokens))
        for holder in (self.fields, self.extra_body):
            self.lower_budget(holder, "thinking_budget", tokens)
            if type(holder.get("reasoning")) is dict:
                self.lower_budget(holder.part("reasoning"), "max_tokens", tokens)
            if type(holder.get("thinking")) is dict:
                self._lower_claudes_budget(holder, tokens)

    def usual_limit_field(self) -> str:
        return self.limit_fields[0]

    def lower_budget(self, holder: Fields, name: str, tokens: int, least: int = 1) -> None:
        """Half is left for the answer."""
        budget = holder.count(name)
        if budget and budget >= tokens:
            self.edit(holder, name, max(tokens // 2, least))

    def _lower_claudes_budget(self, holder: Fields, tokens: int) -> None:
        thinking = holder.part("thinking")
        if tokens > LEAST_CLAUDE_THINKING:
            self.lower_budget(thinking, "budget_tokens", tokens, LEAST_CLAUDE_THINKING)
        elif thinking.count("budget_tokens"):
            self.edit(holder, "thinking", {"type": "disabled"})
