"""The rows that billing writes, and how a bill and its payment fill them."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from billing import columns
from billing.models import Amendment, Call, ParkedCall, Pending
from common import db
from pricing.pricebook import Priced
from wallets.payers import Payer
from wallets.sources import Leg, Shares


class ChargeRow(db.Row, kw_only=True):
    """The columns of billing.models.Charge."""

    cost_micro: int
    due_micro: int
    lines: str
    multiplier: Decimal | str
    multiplier_source: str
    discount: Decimal | str
    price_version_id: int
    channel: str = ""
    cost_lines: str | None = None
    flags: str = ""
    unpriced: list[str] | None = None
    usd_cny: Decimal | None = None
    line_factor: Decimal | str | None = None
    plan_id: int | None = None
    deal_id: int | None = None
    cost_deal_id: int | None = None
    length_rule: int | None = None
    price_window: int | None = None
    multiplier_window: int | None = None
    variants: list[int] | None = None
    price_options: dict[str, str] | None = None
    paid_personal_micro: int
    paid_team_micro: int
    paid_credit_micro: int | None = None
    legs: str | None = None
    rebate_micro: int | None = None

    def set_payment(self, legs: Sequence[Leg], personal_wallet_id: int) -> Shares:
        paid = Shares.of(legs, personal_wallet_id)
        self.paid_personal_micro, self.paid_team_micro = paid.personal, paid.team
        self.paid_credit_micro = paid.personal_credit + paid.team_credit or None
        self.legs = columns.pack_legs(legs, personal_wallet_id)
        return paid


class CallRow(ChargeRow, kw_only=True):
    request_id: str
    fingerprint: int
    account_id: str
    model_id: int
    occurred_at: datetime
    team_id: str | None = None
    key_id: int | None = None
    trace_id: str | None = None
    upstream_id: str | None = None
    duration_ms: int | None = None
    line: str | None = None
    options: dict[str, str] | None = None
    unread_fields: list[str] | None = None
    unread_usage: str | None = None
    personal_pays_first: bool | None = None
    rebate_rate: Decimal | None = None
    inviter_is_teammate: bool | None = None
    # These are known only once the wallets are locked.
    id: int = 0
    settled_at: datetime | None = None
    balance_micro: int = -1
    team_balance_micro: int | None = None
    had_credit: bool | None = None


class AmendmentRow(ChargeRow, kw_only=True):
    id: int
    call_id: int
    number: int
    returned_micro: int
    refunded_micro: int
    corrected_version_id: int | None
    kind: str
    reference: str
    reason: str
    actor: str


class ParkedRow(db.Row):
    request_id: str
    account_id: str
    model: str
    occurred_at: datetime
    cause: str
    body: str
    payer: Payer | None


class _PendingRow(db.Row):
    kind: str
    ids: list[int]


INSERT_CALLS = db.insert_sql(Call, CallRow)
INSERT_AMENDMENTS = db.insert_sql(Amendment, AmendmentRow)
PARK = f"""
    {db.insert_sql(ParkedCall, ParkedRow)} ON CONFLICT (request_id) DO UPDATE SET (model, occurred_at, cause, body)
    = (excluded.model, excluded.occurred_at, excluded.cause, excluded.body)
"""
UNPARK = "DELETE FROM billing_parkedcall WHERE request_id = ANY(ARRAY(SELECT json_array_elements_text(%s::json)))"
_INSERT_PENDING = db.insert_sql(Pending, _PendingRow)


def queue_for_totals(kind: str, ids: list[int]) -> db.Write:
    return db.Write(_INSERT_PENDING, [_PendingRow(kind, ids)] if ids else [])


def bill_columns(priced: Priced) -> dict[str, Any]:
    """The columns of a ChargeRow that say what was due, and why."""
    listing, quote, terms = priced.listing, priced.quote, priced.quote.terms
    return {
        "cost_micro": quote.cost_micro,
        "due_micro": quote.due_micro,
        "lines": columns.pack_lines(quote),
        "cost_lines": None if quote.cost_lines is None else columns.pack_cost_lines(quote.cost_lines),
        "flags": " ".join(quote.flags),
        "unpriced": quote.unpriced or None,
        "usd_cny": listing.usd_cny,
        "multiplier": terms.multiplier,
        "multiplier_source": terms.multiplier_source,
        "discount": terms.discount,
        "line_factor": None if terms.line_factor == "1" else terms.line_factor,
        "price_version_id": listing.tariff.version_id,
        "plan_id": priced.plan_id,
        "deal_id": priced.deal_id,
        "cost_deal_id": priced.cost_deal_id,
        "length_rule": quote.length_rule,
        "price_window": quote.price_window,
        "multiplier_window": quote.multiplier_window,
        "variants": quote.variants or None,
        "price_options": quote.price_options or None,
    }
