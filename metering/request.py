"""What every billed request has. Each protocol adds its own reading in metering.protocols."""

import re
from typing import Any, ClassVar

from metering import estimates, tools
from metering.errors import Dialect, invalid, not_accepted
from metering.fields import Fields, Json
from metering.reply import Reply

MAX_MODEL_LENGTH = 200
MAX_OPTION_LENGTH = 40
MAX_TOOLS_WITH_A_FEE = 8
ORDINARY_QUALITIES = ("standard", "low", "medium")
ORDINARY_PIXELS = 1024 * 1024

# With these another model could serve than the one billed, or work could go on after the request has ended.
CLOSED = ("background", "models", "fallbacks", "route", "provider", "preset", "deferred", "group")
# Some gateways lay extra_body over the request after it has been read here, so there even a null does harm.
CLOSED_IN_EXTRA_BODY = (
    *("model", "stream", "stream_options", "extra_body", "n", "best_of", "candidate_count", "generation_config"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "tools", "duration", "seconds"),
    *("messages", "system", "instructions", "input", "prompt", "contents"),
    *("previous_response_id", "conversation", "cached_content", "container"),
)


class Request:
    """Reading one checks it, and raises Refused for what could not be billed."""

    dialect: ClassVar[Dialect] = "openai"
    reply_class: ClassVar[type[Reply]] = Reply
    prompt_fields: ClassVar[tuple[str, ...]] = ()
    closed: ClassVar[tuple[str, ...]] = CLOSED
    takes_forms: ClassVar[bool] = False
    can_limit_output: ClassVar[bool] = False

    def __init__(self, body: Json, path: str = "") -> None:
        self.body, self.path = body, path
        self.fields = Fields(body)
        self.changed = False  # whether `body` has been edited since it was read
        self.model = self.read_model()
        self.stream = self.fields.flag("stream")
        self.options: dict[str, str] = {}
        self.dearer: list[str] = []  # the options that ask for more than an ordinary picture
        self.units: dict[str, Any] = {}
        self.expected: dict[str, int] = {}  # units to hold for, of which only the reply tells whether they were used
        self.tools: set[str] = set()  # those with a fee
        self.choices = 1
        self.is_priced_by_tokens = True  # set it from authorize's `prices_tokens`, or a bill without usage is flagged
        # Ids of objects stored upstream. The first must be the caller's own; the second must be nobody else's.
        self.references: set[str] = set()
        self.mentions: set[str] = set()

        self.extra_body = self.fields.part("extra_body")
        self._refuse_what_is_closed()
        prompt = [self.fields.get(name) for name in self.prompt_fields]
        self.counters: dict[str, int | None] = {"input_text": estimates.to_tokens(estimates.weigh_prompt(prompt)) or 1}
        self.read()
        if len(self.tools) > MAX_TOOLS_WITH_A_FEE:
            raise not_accepted("tools")

    def read(self) -> None:
        """Fill in what the protocol's own parameters ask for."""

    def read_model(self) -> str:
        return checked_model(self.fields.text("model"))

    def authorization(self) -> Json:
        """The fields of this call's authorize, apart from the key and the request id."""
        fields: Json = {"model": self.model, "estimate": self.counters | self.expected | self.units}
        if hosted := self.tools - {tools.WEB_SEARCH}:
            fields["estimate"] |= {f"tool.{name}": 1 for name in hosted}
        if tools.WEB_SEARCH in self.tools:
            fields["estimate"]["web_search"] = 1
        if self.can_limit_output:
            fields["partial"] = True
        if self.choices > 1:
            fields["choices"] = self.choices
        if self.options:
            fields["options"] = self.options
        if self.dearer:
            fields["dearer"] = self.dearer
        return fields

    def prepare(self, max_output_tokens: int | None = None, upstream_model: str | None = None) -> None:
        """Make `body` and `path` what the upstream is sent, given the limit that authorize answered."""
        self.rename(upstream_model)

    def rename(self, upstream_model: str | None) -> None:
        if upstream_model:
            self.edit(self.fields, "model", upstream_model)

    def forget_body(self) -> None:
        """Once it is sent. A stream may last for minutes, and its prompt may be megabytes."""
        self.body.clear()

    def reply(self) -> Reply:
        return self.reply_class(self)

    def edit(self, holder: Fields, name: str, value: Any) -> None:
        holder.data[holder.key(name) or name] = value
        self.changed = True

    def read_option(self, holder: Fields, name: str, option: str | None = None) -> None:
        """`auto` leaves the choice to the upstream, whose reply then says what was served."""
        value, option = holder.text(name), option or name
        if not value or value.lower() == "auto":
            return
        if len(value) > MAX_OPTION_LENGTH or not value.isprintable():
            raise not_accepted(holder.path + name)
        if self.options.setdefault(option, value).lower() != value.lower():
            raise holder.refuse(name, f"contradicts the {option} that is given elsewhere")

    def note_dearer_picture(self) -> None:
        if self.options.get("quality", "standard").lower() not in ORDINARY_QUALITIES:
            self.dearer.append("quality")
        self.dearer += [name for name in ("size", "resolution") if pixels(self.options.get(name)) > ORDINARY_PIXELS]

    def _refuse_what_is_closed(self) -> None:
        for name in self.closed:
            if self.fields.get(name) not in (None, False):
                raise not_accepted(name)
        if self.extra_body.data:
            for name in self.closed + CLOSED_IN_EXTRA_BODY:
                if self.extra_body.key(name):
                    raise not_accepted(f"extra_body.{name}")


def checked_model(name: str | None) -> str:
    if not name or len(name) > MAX_MODEL_LENGTH or not name.isprintable():
        raise invalid("Name a model.", "model")
    return name


def pixels(size: str | None) -> int:
    """Of a size such as 1024x1536 or 2K. One that cannot be read counts as 4K."""
    if size is None:
        return ORDINARY_PIXELS
    if sides := re.fullmatch(r"([0-9]{1,5})[x*]([0-9]{1,5})", size):
        return int(sides[1]) * int(sides[2])
    side = {"512": 512, "0.5k": 512, "1k": 1024, "2k": 2048}.get(size.lower(), 4096)
    return side * side
