"""From what a gateway states to the counters that a call is billed for and keeps."""

import math
from decimal import Decimal
from fractions import Fraction

from common.errors import Invalid
from pricing.options import Options
from pricing.tariff import Tariff
from pricing.units import CACHED_MEDIA, MEASURED, OUTPUT, TOKENS, Counters, Quantity, reading_order
from pricing.usage import Usage

BROKEN_STREAM_SHARE = 10  # a stream is broken if it states under a tenth of the output that was seen

_TOKENS = frozenset(TOKENS)


def stated_counters(usage: Usage) -> Counters:
    """The usage object's counters, under the gateway's own counts."""
    counters = (usage.counters or {}) | usage.units
    if usage.calls is not None:
        counters["per_call"] = usage.calls
    if usage.web_searches is not None:
        counters["web_search"] = usage.web_searches
    return counters


def options_of(usage: Usage, counters: Counters) -> Options:
    return usage.options | {"thinking": "on"} if counters.get("reasoning") else usage.options


def states_enough(tariff: Tariff, usage: Usage, counters: Counters) -> bool:
    """Whether the call states something that these prices are for."""
    if tariff.prices_tokens:
        if _has_text_lengths(usage) or not _TOKENS.isdisjoint(counters):
            return True
        if not usage.lacks_tokens:
            return usage.counters is not None
    if tariff.has_call_fee or not tariff.priced.isdisjoint(counters):
        return True
    is_all_zero = usage.counters is not None and not any(counters.values())
    return is_all_zero


def can_price(tariff: Tariff, usage: Usage) -> bool:
    """Whether these prices cover the whole call."""
    counters = stated_counters(usage)
    used = [name for name, amount in counters.items() if amount]
    if tariff.unpriced(options_of(usage, counters), used):
        return False
    if not MEASURED.intersection(used).isdisjoint(tariff.priced):
        return True
    if tariff.prices_tokens:
        return _has_text_lengths(usage) or not _TOKENS.isdisjoint(used)
    return tariff.has_call_fee


def billable(usage: Usage, tariff: Tariff, cost_tariff: Tariff) -> tuple[Counters, bool]:
    """The call's counters, and whether any is estimated. They serve both the sale and the cost."""
    counters = stated_counters(usage)
    if not states_enough(tariff, usage, counters):
        raise _naming_what_to_send(tariff)
    is_estimated = usage.estimated and tariff.is_metered
    if _has_text_lengths(usage) and (tariff.prices_tokens or cost_tariff.prices_tokens):
        by_the_token = tariff if tariff.prices_tokens else cost_tariff
        is_estimated |= _estimate_tokens(counters, usage, by_the_token)
    if not CACHED_MEDIA.isdisjoint(counters):
        counters = {"cache_read": 0} | counters
        for name in CACHED_MEDIA - tariff.priced - cost_tariff.priced:
            counters["cache_read"] += counters.pop(name, 0)
    if "per_call" in tariff.priced:
        counters.setdefault("per_call", default_calls(tariff, counters))
    elif "per_call" in counters and counters["per_call"] == default_calls(tariff, counters):
        del counters["per_call"]
    if 0 in counters.values():
        counters = {name: amount for name, amount in counters.items() if amount}
    return counters, is_estimated


def counters_for_cost(counters: Counters, tariff: Tariff, cost_tariff: Tariff) -> Counters:
    """Where the number of calls is only a default, the supplier's prices have their own."""
    if "per_call" not in cost_tariff.priced:
        return counters
    usual = default_calls(tariff, counters)
    calls = counters.get("per_call", 0 if "per_call" in tariff.priced else usual)
    if calls == usual:
        calls = default_calls(cost_tariff, counters)
    return counters | {"per_call": calls} if calls else counters


def default_calls(tariff: Tariff, counters: Counters) -> Quantity:
    return 1 if "images" in tariff.priced else counters.get("images", 1)


def _has_text_lengths(usage: Usage) -> bool:
    return usage.input_chars is not None or usage.output_chars is not None


def _estimate_tokens(counters: Counters, usage: Usage, tariff: Tariff) -> bool:
    """Fill in from the text's lengths what the usage lacks, and say whether anything was."""
    if usage.lacks_tokens and not tariff.priced.isdisjoint(usage.counters or ()):
        return False  # the provider billed this call by another unit
    chars_per_token = tariff.definition.chars_per_token
    output_seen = _tokens_in(usage.output_chars, chars_per_token)
    if not any(counters.get(name) for name in TOKENS):
        counters["input_text"] = _tokens_in(usage.input_chars, chars_per_token)
        counters["output_text"] = output_seen
        return True
    output_stated = sum(counters.get(name, 0) for name in OUTPUT)
    if output_stated * BROKEN_STREAM_SHARE < output_seen:
        counters["output_text"] = output_seen
        return True
    return False


def _tokens_in(characters: int | None, chars_per_token: Decimal) -> int:
    return math.ceil((characters or 0) / Fraction(chars_per_token))


def _naming_what_to_send(tariff: Tariff) -> Invalid:
    if tariff.prices_tokens:
        return Invalid("This model is priced by the token: send `usage`, `input_chars` or `output_chars`.", "usage")
    names = " or ".join(f"`{name}`" for name in sorted(tariff.definition.prices, key=reading_order))
    return Invalid(f"This call states nothing that its model prices: send {names} in `units`.", "units")
