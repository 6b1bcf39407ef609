"""What a gateway sends."""

import hashlib
import math
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from common import json
from common.decimals import EXACT
from common.errors import Invalid
from common.json import Id, IdOrBlank
from common.limits import (
    EARLIEST_TIME,
    MAX_BATCH_CALLS,
    MAX_CLOCK_SKEW,
    MAX_COUNT,
    MAX_HOLD_SECONDS,
    MAX_ROW_ID,
)
from ledger.money import to_micro
from pricing import usage
from pricing.usage import Usage, UsageFormat

DEFAULT_HOLD_SECONDS = 600
MAX_UNITS = 100
MAX_CHOICES = 1000

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)] | Annotated[float, Meta(ge=0, le=MAX_COUNT)]
Units = Annotated[dict[str, Decimal], Meta(max_length=MAX_UNITS)]
Options = dict[str, str]
_COUNTS = ("web_searches", "calls", "input_chars", "output_chars", "duration_ms")


class _Request(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


class QuoteRequest(_Request, kw_only=True):
    account: Id
    model: Id
    key_id: Annotated[int, Meta(ge=1, le=MAX_ROW_ID)] | None = None
    usage: dict[str, Any] | list[dict[str, Any] | None] | None = None
    usage_format: UsageFormat | None = None
    web_searches: Count | None = None
    calls: Count | None = None
    input_chars: Count | None = None
    output_chars: Count | None = None
    estimated: bool = False
    occurred_at: Annotated[datetime, Meta(tz=True)] | None = None
    trace_id: Id | None = None
    channel: IdOrBlank | None = None
    duration_ms: Count | None = None
    include_service_usages: bool = False
    units: Units | None = None
    options: Options | None = None
    line: Id | None = None
    upstream_id: Id | None = None

    def __post_init__(self) -> None:
        """Two spellings of one call become equal, so that one is a replay of the other."""
        for name in _COUNTS:
            if type(value := getattr(self, name)) is float:
                setattr(self, name, math.ceil(value))
        self.channel, self.options = self.channel or None, self.options or None
        self.units = {name: _plain(quantity) for name, quantity in self.units.items()} if self.units else None
        if self.usage_format == "openai":
            self.usage_format = None
        if self.occurred_at:
            if not EARLIEST_TIME <= self.occurred_at <= datetime.now(UTC) + MAX_CLOCK_SKEW:
                raise Invalid("It must be after 1970 and at most 5 minutes ahead.", "occurred_at")
            self.occurred_at = self.occurred_at.astimezone(UTC)

    def read_usage(self) -> Usage:
        whole: Any = self  # __post_init__ left no float
        return usage.read_call(
            self.usage_format,
            self.usage,
            web_searches=whole.web_searches,
            calls=whole.calls,
            input_chars=whole.input_chars,
            output_chars=whole.output_chars,
            estimated=self.estimated,
            units=self.units,
            options=self.options,
        )


class SettleRequest(QuoteRequest, kw_only=True):
    request_id: Id

    def fingerprint(self) -> int:
        """Stored with the call for ever, so it must not change between releases. Unset fields are not part of it."""
        if self.trace_id == self.request_id:
            self.trace_id = None
        call = replace(self, include_service_usages=False) if self.include_service_usages else self
        return int.from_bytes(hashlib.blake2b(json.encode_sorted(call), digest_size=8).digest(), signed=True)


class BatchRequest(_Request):
    calls: Annotated[list[msgspec.Raw], Meta(max_length=MAX_BATCH_CALLS)]


class AuthorizeRequest(_Request, kw_only=True):
    account: Id | None = None
    api_key: Annotated[str, Meta(min_length=1)] | None = None
    model: Id | None = None
    request_id: Id | None = None
    hold: Decimal | None = None
    # Counters and units. An `output_text` of null is the model's maximum.
    estimate: Annotated[dict[str, Decimal | None], Meta(max_length=MAX_UNITS)] | None = None
    choices: Annotated[int, Meta(ge=1, le=MAX_CHOICES)] = 1
    dearer: Annotated[list[Id], Meta(max_length=MAX_UNITS)] | None = None
    address: Id | None = None
    partial: bool = False
    units: Units | None = None
    options: Options | None = None
    hold_seconds: (
        Annotated[int, Meta(gt=0, le=MAX_HOLD_SECONDS)] | Annotated[float, Meta(gt=0, le=MAX_HOLD_SECONDS)] | None
    ) = None

    def __post_init__(self) -> None:
        if (self.account is None) == (self.api_key is None):
            raise Invalid("Send either `account` or `api_key`.", "account")
        if self.hold is not None:
            if self.hold_micro < 0:
                raise Invalid("A hold cannot be negative.", "hold")
            if self.estimate is not None:
                raise Invalid("Send either `hold` or `estimate`.", "estimate")
        if self.estimate is not None and self.model is None:
            raise Invalid("An estimate needs a `model`.", "model")
        if self.places_hold and self.request_id is None:
            raise Invalid("A hold needs a `request_id`.", "request_id")

    @property
    def places_hold(self) -> bool:
        return self.hold is not None or self.estimate is not None

    def stated_units(self) -> dict[str, Decimal] | None:
        """All that the call is expected to use, but for an output that has no limit."""
        if self.estimate is None:
            return self.units
        return {name: amount for name, amount in self.estimate.items() if amount is not None} | (self.units or {})

    @property
    def hold_micro(self) -> int:
        return 0 if self.hold is None else to_micro(self.hold, "hold")


class ReleaseRequest(_Request):
    request_id: Id


def _plain(quantity: Decimal) -> Decimal:
    if not quantity.is_finite():
        raise Invalid("Each must be a number.", "units")
    return EXACT.normalize(quantity)


read_call = json.decoder(SettleRequest)
