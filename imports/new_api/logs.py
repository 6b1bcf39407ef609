"""An export of new-api's or one-api's `logs` table, read a row at a time."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import IO, Any, NamedTuple

import msgspec
from django.utils import timezone

from common.errors import Invalid
from common.limits import EARLIEST_TIME, LATEST_TIME, MAX_COUNT
from imports.new_api import exports
from imports.tables import Layout, Row, Table, read_table
from pricing.units import TOOL_PREFIX, Counters, is_unit

CONSUME, REFUND = 2, 6

_REQUIRED = "created_at type model_name quota prompt_tokens completion_tokens"
_OPTIONAL = "user_id username group content other request_id upstream_request_id"
_LAYOUT = Layout(
    {name: [name] for name in f"{_REQUIRED} {_OPTIONAL}".split()} | {"channel": ["channel_id", "channel"]},
    lambda found: found >= set(_REQUIRED.split()),
    _REQUIRED.replace(" ", ", "),
    may_repeat=("channel",),
)
# What a picture or a clip was is logged only in words.
_PICTURES = re.compile(r"(?:生成数量|张数) (\d{1,4})")
_OPTIONS = {"size": re.compile(r"大小 (\w{1,20})", re.ASCII), "quality": re.compile(r"品质 (\w{1,20})", re.ASCII)}
_SECONDS = re.compile(r"\bseconds: (\d{1,6}(?:\.\d{1,3})?)")


class _Tool(msgspec.Struct, gc=False):
    name: str
    count: int = 0


class Ratios(NamedTuple):
    """The prices that a row was charged at, under the names that `/api/pricing` gives them."""

    model_ratio: float | None
    completion_ratio: float | None
    cache_ratio: float | None
    create_cache_ratio: float | None
    image_ratio: float | None
    audio_ratio: float | None
    audio_completion_ratio: float | None


class Other(msgspec.Struct, gc=False):
    """The `other` column."""

    model_ratio: float | None = None
    completion_ratio: float | None = None
    cache_ratio: float | None = None
    cache_creation_ratio: float | None = None
    image_ratio: float | None = None
    audio_ratio: float | None = None
    audio_completion_ratio: float | None = None
    model_price: float | None = None  # -1 for a model that is priced by tokens
    group_ratio: float | None = None
    expr_b64: str | None = None
    claude: bool | None = None
    usage_semantic: str | None = None
    cache_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_creation_tokens: int | None = None
    cache_creation_tokens_5m: int | None = None
    cache_creation_tokens_1h: int | None = None
    image_output: int | None = None  # image tokens of the input, despite its name
    audio_input: int | None = None
    audio_output: int | None = None
    web_search_call_count: int | None = None
    tool_surcharges: list[_Tool] | None = None
    task_id: Any = None
    is_task: bool | None = None  # set when a task is submitted

    @property
    def ratios(self) -> Ratios:
        return Ratios(
            self.model_ratio,
            self.completion_ratio,
            self.cache_ratio,
            self.cache_creation_ratio,
            self.image_ratio,
            self.audio_ratio,
            self.audio_completion_ratio,
        )


class LoggedCharge(NamedTuple):
    """A call, or a later correction to what a task was charged."""

    row: int
    at: datetime
    model: str
    quota: int  # below zero for a refund
    is_correction: bool
    counters: Counters
    options: dict[str, str]
    other: Other
    fields: dict[str, str]  # as written: user_id, username, group, channel, request_id and upstream_request_id


class Unread(NamedTuple):
    row: int
    cause: str


_read_other = msgspec.json.Decoder(Other | None, strict=False).decode


def read_log(name: str, stream: IO[bytes], encoding: str = "") -> Iterator[LoggedCharge | Unread]:
    """Rows that move no quota for a call, such as top-ups and errors, are passed over."""
    table = read_table(name, stream, _LAYOUT, encoding)
    for row in table.rows:
        try:
            kind = exports.integer(row, "type")
            if kind in (CONSUME, REFUND):
                yield _charge(table, row, kind)
        except Invalid as refusal:
            yield Unread(row.number, refusal.message)


def _charge(table: Table, row: Row, kind: int) -> LoggedCharge:
    exports.check_is_whole(table, row)
    other, quota = _other(row), exports.integer(row, "quota")
    counters = _tokens(exports.integer(row, "prompt_tokens", 0), exports.integer(row, "completion_tokens", 0), other)
    if other.web_search_call_count or other.tool_surcharges:
        counters |= _tools(other)
    options: dict[str, str] = {}
    if (other.model_price or 0) > 0 or not counters:
        _read_content(exports.text(row, "content"), counters, options)
    if counters and not 0 < min(counters.values()) <= max(counters.values()) <= MAX_COUNT:
        raise Invalid("Its counts of tokens are out of range.")
    is_correction = kind == REFUND or bool(other.task_id and not other.is_task)
    signed_quota = -quota if kind == REFUND else quota
    model = row.fields["model_name"]
    return LoggedCharge(
        row.number, _time(row), model, signed_quota, is_correction, counters, options, other, row.fields
    )


def _other(row: Row) -> Other:
    try:
        return _read_other(exports.text(row, "other") or "null") or Other()
    except (msgspec.DecodeError, RecursionError):
        raise Invalid("Its column `other` is not the JSON that new-api writes.") from None


def _time(row: Row) -> datetime:
    """Unix seconds, or the date and time that a database tool wrote for them."""
    cell = row.fields["created_at"]
    try:
        if ":" in cell:
            at = datetime.fromisoformat(cell)
            at = at if at.tzinfo else timezone.make_aware(at)
        else:
            at = datetime.fromtimestamp(exports.integer(row, "created_at"), UTC)
        if EARLIEST_TIME <= at <= LATEST_TIME:
            return at
    except (ValueError, OverflowError, OSError):
        pass
    raise Invalid(f"Its created_at is {cell[:30]!r}, neither Unix seconds nor a time such as 2027-01-31 09:30.")


def _tokens(prompt: int, completion: int, other: Other) -> Counters:
    read, for_an_hour = other.cache_tokens or 0, other.cache_creation_tokens_1h or 0
    by_lifetime = (other.cache_creation_tokens_5m or 0) + for_an_hour
    written = max(other.cache_write_tokens or 0, other.cache_creation_tokens or 0, by_lifetime)
    images, heard, spoken = other.image_output or 0, other.audio_input or 0, other.audio_output or 0
    # The supplier's format decides whether the prompt includes the cache. Only Claude's tells lifetimes apart.
    excludes_cache = other.claude or other.usage_semantic == "anthropic" or (by_lifetime and not other.usage_semantic)
    not_text = images + heard + (0 if excludes_cache else read + written)
    counters: Counters = {
        "cache_read": read,
        "cache_write_1h": for_an_hour,
        "cache_write_5m": written - for_an_hour,
        "input_audio": heard,
        "input_image": images,
        "input_text": prompt - min(not_text, max(prompt, 0)),
        "output_audio": spoken,
        "output_text": completion - min(spoken, max(completion, 0)),
    }
    return {unit: count for unit, count in counters.items() if count}


def _tools(other: Other) -> Counters:
    counters: Counters = {"web_search": other.web_search_call_count or 0}
    for tool in other.tool_surcharges or ():
        unit = "web_search" if tool.name.startswith(("web_search", "google_search")) else TOOL_PREFIX + tool.name
        if is_unit(unit):
            counters[unit] = tool.count
    return {unit: count for unit, count in counters.items() if count}


def _read_content(content: str, counters: Counters, options: dict[str, str]) -> None:
    if (pictures := _PICTURES.search(content)) and int(pictures[1]):
        counters["images"] = int(pictures[1])
    if (seconds := _SECONDS.search(content)) and Decimal(seconds[1]):
        counters["seconds"] = Decimal(seconds[1])
    for name, pattern in _OPTIONS.items():
        if (found := pattern.search(content)) and found[1] != "auto":
            options[name] = found[1].lower()
