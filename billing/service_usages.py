"""A call in the shape that existing reconciliation clients read."""

from decimal import Decimal
from typing import Any

from billing.answers import Receipt, ServiceUsage, TimeStats
from ledger.money import plain
from pricing.units import CACHE_READS, INPUT, OUTPUT, Counters, unit_of

_PROMPT_DETAILS = {
    "input_text": "text_tokens",
    "input_audio": "audio_tokens",
    "input_image": "image_tokens",
    "input_video": "video_tokens",
    "cache_read": "cached_tokens",
    "web_search": "web_search_requests",
}
_WRITE_DETAILS = {"cache_write_5m": "ephemeral_5m_input_tokens", "cache_write_1h": "ephemeral_1h_input_tokens"}
_COMPLETION_DETAILS = {
    "output_text": "text_tokens",
    "output_audio": "audio_tokens",
    "output_image": "image_tokens",
    "reasoning": "reasoning_tokens",
}
_DETAILED = {*INPUT, *OUTPUT, "web_search", "per_call"}


def service_usage(receipt: Receipt, duration_ms: int | None) -> ServiceUsage:
    counters = receipt.counters
    prompt, completion = (sum(counters.get(name, 0) for name in side) for side in (INPUT, OUTPUT))
    prompt_details = _renamed(counters, _PROMPT_DETAILS)
    if writes := _renamed(counters, _WRITE_DETAILS):
        prompt_details |= {"cache_creation_tokens": sum(writes.values()), "cache_creation_token_details": writes}
    provider, _, name = receipt.model.partition("/") if "/" in receipt.model else ("", "", receipt.model)
    unit = _main_unit(receipt)
    amount = prompt + completion if unit == "tokens" else counters["per_call" if unit == "calls" else unit]
    if cached := sum(counters.get(name, 0) for name in CACHE_READS):
        prompt_details["cached_tokens"] = cached
    other_units = {name: quantity for name, quantity in counters.items() if name not in _DETAILED}
    return ServiceUsage(
        deployment_name=receipt.model,
        service_name=name,
        service_provider=provider,
        usage_unit=unit,
        usage_amount=amount,
        usage_detail={
            "usage_type": unit,
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "prompt_tokens_details": prompt_details,
            "completion_tokens_details": _renamed(counters, _COMPLETION_DETAILS),
        }
        | ({"units": other_units} if other_units else {})
        | ({"options": receipt.price_options} if receipt.price_options else {}),
        bill_amount=Decimal(plain(Decimal(receipt.due))),
        bill_currency="CNY",
        time_stats=TimeStats(duration_ms, receipt.occurred_at.timestamp()),
    )


def _main_unit(receipt: Receipt) -> str:
    billed = [unit_of(line.category) for line in receipt.lines]
    others = [unit.name for unit in billed if not unit.is_token and not unit.is_tool]
    if any(unit.is_token for unit in billed) or not others:
        return "tokens"
    return "calls" if "per_call" in others else others[0]


def _renamed(counters: Counters, names: dict[str, str]) -> dict[str, Any]:
    return {theirs: counters[ours] for ours, theirs in names.items() if ours in counters}
