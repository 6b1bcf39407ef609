"""What a call costs and what is due for it. Pure: no clock, database or setting is read."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

import msgspec

from common.decimals import EXACT
from common.errors import Invalid
from common.limits import MAX_YUAN
from ledger.money import MICRO, plain, round_half_up
from pricing.billable import billable, counters_for_cost, options_of
from pricing.options import Options
from pricing.tariff import ONE, Piece, Rate, Tariff
from pricing.units import MEASURED, TOOL_PREFIX, Counters, Quantity
from pricing.usage import Usage

MultiplierSource = Literal["deal", "plan_group", "plan", "model", "site"]
CostLine = tuple[str, Quantity, str]  # a counter, its quantity and its unit price in yuan

# In the order that a call lists them.
FLAGS = ("usage_adjusted", "estimated", "no_usage", "unpriced_web_search", "unpriced", "unread_usage")

_MAX_MICRO = MAX_YUAN * MICRO
_ZERO, _MICRO = Decimal(0), Decimal(MICRO)
_FREE_SEARCH = Rate.of("web_search", _ZERO, ONE)
_add, _multiply, _multiply_add = EXACT.add, EXACT.multiply, EXACT.fma


class Terms(msgspec.Struct, frozen=True, gc=False):
    """What multiplies the unit prices for one customer."""

    multiplier: str
    multiplier_source: MultiplierSource
    discount: str
    factor: Decimal  # multiplier x discount x line_factor
    line_factor: str = "1"

    @classmethod
    def of(
        cls, multiplier: Decimal, source: MultiplierSource, discount: Decimal, line_factor: Decimal = ONE
    ) -> "Terms":
        factor = _multiply(_multiply(multiplier, discount), line_factor)
        return cls(plain(multiplier), source, plain(discount), factor, plain(line_factor))


class Supply(msgspec.Struct, gc=False):
    """The prices that the site pays, where they are not those that it sells at."""

    tariff: Tariff
    scale: Decimal  # the exchange rate x a deal's factor


class Line(msgspec.Struct, gc=False):
    """`unit_price` is yuan for a million tokens or characters, or for one of any other unit.

    `amount` is the line's exact share of `due`.
    """

    category: str
    quantity: Quantity
    unit_price: str
    time_multiplier: str
    amount: str


class Quote(msgspec.Struct, gc=False):
    counters: Counters
    flags: list[str]
    lines: list[Line]
    terms: Terms
    cost_micro: int
    due_micro: int
    # The rules that applied, each by its place in its list in the definition that the call was sold at.
    length_rule: int | None
    price_window: int | None
    multiplier_window: int | None
    variants: list[int] = []
    options: Options = {}
    price_options: Options = {}  # those that changed the price
    unpriced: list[str] = []
    unread: list[str] = []
    cost_lines: list[CostLine] | None = None  # None where the cost is that of `lines`


def quote(
    tariff: Tariff,
    usage: Usage,
    local_time: datetime,
    terms: Terms,
    usd_cny: Decimal | None = None,
    is_holiday: bool = False,
    supply: Supply | None = None,
) -> Quote:
    """Price a call that ended at `local_time` on the site's clock. Give `usd_cny` for a tariff in dollars."""
    counters, is_estimated = billable(usage, tariff, supply.tariff if supply else tariff)
    options = options_of(usage, counters)
    scale = usd_cny or ONE
    match = tariff.match(counters, options, local_time, is_holiday)
    rules = match.rules
    pieces = tariff.pieces(counters, rules, scale)
    unpriced = match.unpriced.copy()
    if not match.charged.issuperset(counters):
        tools = [name for name in counters.keys() - match.charged if name.startswith(TOOL_PREFIX)]
        unpriced = sorted(unpriced + tools)

    flags = []
    if usage.adjusted:
        flags.append("usage_adjusted")
    if is_estimated:
        flags.append("estimated")
    if _lacks_usage(tariff, pieces):
        flags.append("no_usage")
    if "web_search" in counters and "web_search" not in match.charged:
        flags.append("unpriced_web_search")
        pieces.append(("web_search", counters["web_search"], _FREE_SEARCH))
    if unpriced:
        flags.append("unpriced")
    if usage.unread:
        flags.append("unread_usage")

    lines, due = _lines(pieces, terms)
    cost_lines = None
    if supply and (supply.tariff is not tariff or supply.scale != scale):
        cost_counters, cost_rules = counters, rules
        if supply.tariff is not tariff:
            cost_counters = counters_for_cost(counters, tariff, supply.tariff)
            cost_rules = supply.tariff.rules(cost_counters, options, local_time, is_holiday)
        pieces = supply.tariff.pieces(cost_counters, cost_rules, supply.scale)
        cost_lines = [(counter, quantity, rate.unit_price) for counter, quantity, rate in pieces]

    cost_micro, due_micro = round_half_up(_cost(pieces)), at_least_one_micro(due)
    if cost_micro > _MAX_MICRO or due_micro > _MAX_MICRO:
        raise Invalid(f"This call comes to more than {MAX_YUAN:,} yuan.", _likely_too_large(tariff))
    return Quote(
        counters,
        flags,
        lines,
        terms,
        cost_micro,
        due_micro,
        rules.length_rule,
        rules.price_window,
        rules.multiplier_window,
        list(rules.variants),
        options,
        match.price_options.copy(),
        unpriced,
        usage.unread,
        cost_lines,
    )


def bill(pieces: list[Piece], terms: Terms) -> tuple[list[Line], Decimal, Decimal]:
    """The lines, their exact cost in micro-yuan and the exact amount due in yuan."""
    lines, due = _lines(pieces, terms)
    return lines, _cost(pieces), due


def at_least_one_micro(due_yuan: Decimal) -> int:
    """Rounded half up to micro-yuan, except that what is due never rounds to nothing."""
    micro = round_half_up(_multiply(due_yuan, _MICRO))
    return 1 if micro == 0 and due_yuan > 0 else micro


def _lines(pieces: list[Piece], terms: Terms) -> tuple[list[Line], Decimal]:
    lines = []
    due = _ZERO
    for counter, quantity, rate in pieces:
        amount = _multiply(_multiply(rate.timed_yuan, quantity), terms.factor)
        due = _add(due, amount)
        lines.append(Line(counter, quantity, rate.unit_price, rate.time_multiplier, plain(amount)))
    return lines, due


def _cost(pieces: list[Piece]) -> Decimal:
    micro = _ZERO
    for _counter, quantity, rate in pieces:
        micro = _multiply_add(rate.cost_micro, quantity, micro)
    return micro


def _lacks_usage(tariff: Tariff, pieces: list[Piece]) -> bool:
    """Whether the model charges by some amount used, and this call has none."""
    for name, _quantity, _rate in pieces:
        if name in MEASURED:
            return False
    return tariff.prices_tokens or (tariff.is_metered and not tariff.has_call_fee)


def _likely_too_large(tariff: Tariff) -> str:
    if tariff.prices_tokens:
        return "usage"
    return "units" if tariff.is_metered else "calls"
