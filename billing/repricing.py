"""What a correction does to each call."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from accounts.models import PayFrom
from billing import columns
from billing.callers import Callers
from billing.models import Call, Correction
from billing.receipts import terms_of
from billing.rows import bill_columns
from common.errors import Refusal
from pricing.buyers import Buyer
from pricing.pricebook import PriceBook, Priced
from pricing.quote import FLAGS
from pricing.usage import Usage
from wallets.funds import Funds
from wallets.payers import Payer
from wallets.sources import Leg, Shares

# These say how the usage was read, which a correction does not do again.
_FLAGS_OF_USAGE = ("usage_adjusted", "estimated", "unread_usage")


class Change(NamedTuple):
    call: Call
    restated: dict[str, Any]  # the columns of its charge that change
    cost_change_micro: int
    returned_micro: int = 0
    rise_micro: int = 0  # what is not collected of it is overdraw
    collected: Sequence[Leg] = ()


class Repricer:
    def __init__(self, correction: Correction, calls: Sequence[Call]) -> None:
        self._correction, self._calls = correction, calls
        self._callers = Callers({call.account_id for call in calls})
        self._callers.book.load_deals([self._buyer(call) for call in calls], {call.latest.channel for call in calls})
        self._priced: dict[tuple[int, int], Priced | None] = {}  # by the call's id and its number of amendments

    @property
    def unpriceable(self) -> int:
        """How many calls state nothing that the model now prices, or lack an exchange rate. They stay as they are."""
        return len({call_id for (call_id, _amendments), priced in self._priced.items() if priced is None})

    def changes(self, funds: Funds | None, calls: Sequence[Call] | None = None) -> Iterator[Change]:
        """For the calls that change. A rise is taken from `funds`, if they are given."""
        for call in self._calls if calls is None else calls:
            state = (call.pk, len(call.history))
            if state not in self._priced:
                self._priced[state] = self._price(call)
            priced = self._priced[state]
            if priced and (change := self._change(call, priced, funds)):
                yield change

    def payer_of(self, call: Call) -> Payer:
        """The call's own wallets, in their order then. A cap binds only while the account is in that team."""
        present = self._callers.payer(self._callers.customer(call.account_id))
        pay_from = PayFrom.PERSONAL.value if call.personal_pays_first else PayFrom.TEAM.value
        if present.team_id == call.team_id:
            return replace(present, pay_from=pay_from)
        return Payer(
            present.wallet_id,
            call.team_id,
            call.team.wallet_id if call.team else None,
            pay_from,
            allowance=present.allowance,
        )

    def _change(self, call: Call, priced: Priced, funds: Funds | None) -> Change | None:
        before, quote = call.latest, priced.quote
        rise, cost_change = quote.due_micro - before.due_micro, quote.cost_micro - before.cost_micro
        keeps_its_bill = call.refunded_micro or (rise > 0 and not self._correction.collect)
        if keeps_its_bill or not rise:
            return Change(call, cost_columns(priced), cost_change) if cost_change else None
        restated = bill_columns(priced) | {
            "flags": _flags(call, priced),
            "corrected_version_id": priced.listing.tariff.version_id,
        }
        if not priced.deal_id and call.multiplier_source != "deal":
            restated["plan_id"] = call.plan_id  # whose multiplier it keeps, whatever has become of the membership
        if rise < 0:  # which first cancels any overdraw
            return Change(call, restated, cost_change, returned_micro=max(before.paid_micro - quote.due_micro, 0))
        collected = self._collect(call, priced, rise, funds) if funds else []
        return Change(call, restated, cost_change, rise_micro=rise, collected=collected)

    def _collect(self, call: Call, priced: Priced, rise_micro: int, funds: Funds) -> list[Leg]:
        payer, listing = self.payer_of(call), priced.listing
        legs = funds.pay(payer, listing.tariff.definition.group, rise_micro, None, spare_holds=True)
        # So that the next call's rise finds this much less of the member's cap.
        funds.count_spending(payer, None, Shares.of(legs, payer.wallet_id), listing.local_time.date())
        return legs

    def _price(self, call: Call) -> Priced | None:
        correction = self._correction
        try:
            return price_again(
                call,
                self._buyer(call),
                self._callers.book,
                call.latest.channel,
                correction.created_at if correction.model_id else None,
            )
        except Refusal:
            return None

    def _buyer(self, call: Call) -> Buyer:
        customer = self._callers.customer(call.account_id)
        return Buyer(customer.id, call.team_id, customer.discount, customer.memberships)


def price_again(call: Call, buyer: Buyer, book: PriceBook, channel: str, present_at: datetime | None = None) -> Priced:
    """By the version that last priced the call, or with `present_at` by the one in force then."""
    version_id = getattr(call.latest, "corrected_version_id", None) or call.price_version_id
    # Terms that a deal has set aside are still the call's own.
    own = next((charge for charge in reversed([call, *call.history]) if charge.multiplier_source != "deal"), call)
    usage = Usage(call.counters, options=call.options or {})
    return book.price_again(
        call.model.name,
        usage,
        call.occurred_at,
        buyer,
        terms_of(own),
        version_id,
        channel or None,
        call.line,
        present_at,
    )


def cost_columns(priced: Priced) -> dict[str, Any]:
    """The columns of a charge that restate its cost and leave its bill alone."""
    quote = priced.quote
    sold = [(line.category, line.quantity, line.unit_price) for line in quote.lines]
    return {
        "cost_micro": quote.cost_micro,
        "cost_lines": columns.pack_cost_lines(sold if quote.cost_lines is None else quote.cost_lines),
        "cost_deal_id": priced.cost_deal_id,
        "corrected_version_id": priced.listing.tariff.version_id,
    }


def _flags(call: Call, priced: Priced) -> str:
    flags = {*priced.quote.flags, *(flag for flag in call.flags.split() if flag in _FLAGS_OF_USAGE)}
    return " ".join(flag for flag in FLAGS if flag in flags)
