"""Sizes of a request and its reply, for the hold and for a bill without usage."""

from typing import Any

PROMPT_FIELDS = ("messages", "system", "instructions", "input", "prompt", "tools")
OUTPUT_LIMIT_FIELDS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
NOT_TEXT = {
    *("role", "type", "id", "status", "finish_reason", "stop_reason", "cache_control", "logprobs"),  # structure
    *("data", "file_data", "image_url", "url", "result", "signature", "encrypted_content"),  # encoded bytes
    *("thinking_blocks", "provider_specific_fields"),  # LiteLLM's second copy of the reasoning
}
# About right for Chinese and twice too high for English: a hold had better be too large.
HELD_CHARS_PER_TOKEN = 2
MAX_HELD_OUTPUT_TOKENS = 1_000_000


def count_chars(value: Any) -> int:
    """The characters of text anywhere in a JSON value."""
    total, pending = 0, [value]
    while pending:
        match item := pending.pop():
            case str():
                total += len(item)
            case list():
                pending += item
            case dict():
                pending += [inner for name, inner in item.items() if name not in NOT_TEXT]
    return total


def count_prompt_chars(request: dict[str, Any]) -> int:
    return count_chars([request.get(name) for name in PROMPT_FIELDS])


def count_choices(request: dict[str, Any]) -> int:
    return _first_count(request, "n") or 1


def counters_to_hold(request: dict[str, Any], prompt_chars: int, default_output_tokens: int) -> dict[str, int]:
    output_tokens = (_first_count(request, *OUTPUT_LIMIT_FIELDS) or default_output_tokens) * count_choices(request)
    return {
        "input_text": prompt_chars // HELD_CHARS_PER_TOKEN + 1,
        "output_text": min(output_tokens, MAX_HELD_OUTPUT_TOKENS),
    }


def _first_count(request: dict[str, Any], *names: str) -> int | None:
    return next((value for name in names if type(value := request.get(name)) is int and value > 0), None)
