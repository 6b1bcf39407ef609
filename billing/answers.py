"""What a gateway gets back."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from common.errors import Problem, Refusal
from pricing.quote import Line, MultiplierSource


class Answer(msgspec.Struct, gc=False):
    status: int
    body: Any
    headers: dict[str, str] | None = None

    @classmethod
    def refusing(cls, refusal: Refusal) -> "Answer":
        return cls(refusal.status, refusal.body, refusal.headers)


class Authorization(msgspec.Struct, gc=False):
    account: str
    key_id: int | None
    available: str
    held: str
    line: str | None  # the key's: serve the call on it, and name it in the settle
    max_output_tokens: int | None  # for each choice, if the funds do not cover the estimate's output
    prices_tokens: bool | None  # whether the model has prices by the token


class Release(msgspec.Struct):
    request_id: str
    released: bool


class TimeStats(msgspec.Struct):
    duration_ms: int | None
    end_timestamp: float


class ServiceUsage(msgspec.Struct):
    deployment_name: str
    service_name: str
    service_provider: str
    usage_unit: str  # tokens, calls, or the unit of a model that prices neither
    usage_amount: Any
    usage_detail: dict[str, Any]
    bill_amount: Decimal
    bill_currency: Literal["CNY"]
    time_stats: TimeStats


class Paid(msgspec.Struct, gc=False):
    team: str
    personal: str


class Bill(msgspec.Struct, kw_only=True, gc=False):
    """Amounts are yuan. A customer's view has no multiplier, discount or cost: they are in its unit prices."""

    trace_id: str | UnsetType = UNSET
    account: str
    model: str
    occurred_at: datetime
    line: str | None
    counters: dict[str, Any]
    options: dict[str, str]
    price_options: dict[str, str]  # those that changed the price
    flags: list[str]
    unpriced: list[str]
    lines: list[Line]
    multiplier: str | UnsetType = UNSET
    multiplier_source: MultiplierSource | UnsetType = UNSET
    discount: str | UnsetType = UNSET
    line_factor: str | UnsetType = UNSET
    cost: str | UnsetType = UNSET
    due: str


class Receipt(Bill, kw_only=True):
    request_id: str
    trace_id: str
    charged: str
    overdraw: str
    paid: Paid
    paid_credit: str  # the part of `charged` that was credit
    balance: str
    team_balance: str | None
    service_usages: list[ServiceUsage] | UnsetType = UNSET
    error: Problem | UnsetType = UNSET


class Amended(msgspec.Struct, gc=False):
    """A refund or a correction. `returned` is negative where more was collected."""

    kind: str
    created_at: datetime
    reason: str
    returned: str


class LoggedCall(Receipt, kw_only=True):
    """A receipt as it has been corrected, and what else the call log knows."""

    team: str | None
    key_id: int | None
    duration_ms: int | None
    settled_at: datetime
    refunded: str
    amendments: list[Amended]
    upstream_id: str | UnsetType | None = UNSET
    unread_fields: list[str] | UnsetType = UNSET
    unread_usage: Any = UNSET
    channel: str | UnsetType = UNSET
    rebate: str | UnsetType = UNSET


class BatchResult(msgspec.Struct, gc=False):
    status: int
    body: Any


class BatchResults(msgspec.Struct):
    results: list[BatchResult]
