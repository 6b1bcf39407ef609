"""One reader for each provider's usage object.

None reads `text_tokens`: providers disagree on whether it includes cached or reasoning tokens.
"""

import difflib
import re
from collections import Counter

from common.errors import Invalid
from pricing.units import COUNTERS, INPUT, OUTPUT
from pricing.usage.fields import Fields, count, entries, part
from pricing.usage.totals import Totals

_MAX_COUNTER_KEYS = 32
_WRITE_BUCKETS = ("cache_creation_token_details", "cache_creation", "cache_write_tokens_details")
_A_COUNT_OF_TOKENS = re.compile(r"(?!total).*(tokens|token_?count)|input|output", re.IGNORECASE)
_FLAT_WRITE = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens")


def openai(usage: Fields) -> list[Totals]:
    prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    # xAI and Gemini leave reasoning out of the completion, so that only the total shows it.
    surplus = max(count(usage, "total_tokens") - prompt - completion, 0)
    totals = Totals(prompt, completion + surplus)
    _add_details(totals, part(usage, "prompt_tokens_details"), part(usage, "completion_tokens_details"))
    totals.reasoning = surplus or totals.reasoning
    if not _OPENAI_EXTRAS.isdisjoint(usage):
        totals.cache_read = totals.cache_read or count(usage, *_TOP_LEVEL_READ)
        totals.cache_write = totals.cache_write or count(usage, "cache_creation_input_tokens")
        totals.reasoning = totals.reasoning or count(usage, "reasoning_tokens")
        totals.web_search = totals.web_search or _server_searches(usage)
        _add_buckets(totals, part(usage, "cache_creation"))
    return [totals]


_TOP_LEVEL_READ = ("prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens", "cache_read_input_tokens")
_TOOL_USE = ("server_tool_use", "server_tool_use_details")
_OPENAI_EXTRAS = {*_TOP_LEVEL_READ, *_TOOL_USE, "cache_creation_input_tokens", "cache_creation", "reasoning_tokens"}


def responses(usage: Fields) -> list[Totals]:
    totals = Totals(count(usage, "input_tokens"), count(usage, "output_tokens"))
    inputs = part(usage, "input_tokens_details", "input_token_details")
    outputs = part(usage, "output_tokens_details", "output_token_details")
    _add_details(totals, inputs, outputs)
    if (
        all(value is None for value in outputs.values())
        and part(usage, "input_tokens_details").get("image_tokens") is not None
    ):
        totals.output_image = totals.output  # the Images API, whose output is all picture unless it says otherwise
    qwen = entries(usage, "x_details")
    if qwen:
        images = sum(count(part(entry, "input_tokens_details"), "image_tokens") for entry in qwen)
        writes = sum(count(part(entry, "prompt_tokens_details"), "cache_creation_input_tokens") for entry in qwen)
        totals.input_image = totals.input_image or images
        totals.cache_write = totals.cache_write or writes
    tools = part(usage, "tool_usage")
    totals.web_search = (
        totals.web_search
        or count(part(usage, "server_side_tool_usage_details"), "web_search_calls")
        or count(part(part(usage, "x_tools"), "web_search"), "count")
        or sum(count(part(part(entry, "plugins"), "web_search"), "count") for entry in qwen)
        or _server_searches(usage)
        or (
            count(tools["web_search"], "num_requests")
            if type(tools.get("web_search")) is dict
            else count(tools, "web_search")
        )
    )
    return [totals]


def anthropic(usage: Fields) -> list[Totals]:
    parts = [_anthropic_turn(usage)]
    parts[0].web_search = _server_searches(usage)
    for iteration in entries(usage, "iterations"):
        # Other iterations are already in the top level. An advisor ran on a model whose prices this call lacks.
        if iteration.get("type") in ("compaction", "advisor_message"):
            parts.append(_anthropic_turn(iteration))
            parts[-1].adjusted = iteration["type"] == "advisor_message"
    return parts


def _anthropic_turn(usage: Fields) -> Totals:
    totals = Totals(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        cache_read=count(usage, "cache_read_input_tokens"),
        cache_write=count(usage, "cache_creation_input_tokens"),
        reasoning=count(part(usage, "output_tokens_details"), "thinking_tokens"),
    )
    _add_buckets(totals, part(usage, "cache_creation"))
    totals.input += totals.cache_read + totals.written
    return totals


def gemini(usage: Fields) -> list[Totals]:
    prompt = count(usage, "promptTokenCount", "prompt_token_count")
    prompt += count(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count")
    answer = count(
        usage, "candidatesTokenCount", "candidates_token_count", "responseTokenCount", "response_token_count"
    )
    thoughts = count(usage, "thoughtsTokenCount", "thoughts_token_count")
    thoughts_are_inside = count(usage, "totalTokenCount", "total_token_count") == prompt + answer
    inputs = _modalities(
        usage, "promptTokensDetails", "prompt_tokens_details", "promptTokenDetails", "prompt_token_details"
    )
    inputs.update(_modalities(usage, "toolUsePromptTokensDetails", "tool_use_prompt_tokens_details"))
    inputs.subtract(_modalities(usage, "cacheTokensDetails", "cache_tokens_details"))
    outputs = _modalities(
        usage,
        "candidatesTokensDetails",
        "candidates_tokens_details",
        "responseTokensDetails",
        "response_tokens_details",
    )
    totals = Totals(
        prompt,
        answer if thoughts_are_inside else answer + thoughts,
        cache_read=count(usage, "cachedContentTokenCount", "cached_content_token_count"),
        input_audio=inputs["AUDIO"],
        input_image=inputs["IMAGE"] + inputs["DOCUMENT"],  # Google bills a document's pages as pictures
        input_video=inputs["VIDEO"],
        reasoning=thoughts,
        output_audio=outputs["AUDIO"],
        output_image=outputs["IMAGE"],
    )
    return [totals]


def _modalities(usage: Fields, *aliases: str) -> Counter[str]:
    tokens: Counter[str] = Counter()
    for entry in entries(usage, *aliases):
        tokens[str(entry.get("modality")).upper()] += count(entry, "tokenCount", "token_count")
    return tokens


def bedrock(usage: Fields) -> list[Totals]:
    totals = Totals(
        count(usage, "inputTokens"),
        count(usage, "outputTokens"),
        cache_read=count(usage, "cacheReadInputTokens", "cacheReadInputTokenCount"),
        cache_write=count(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount"),
    )
    for bucket in entries(usage, "cacheDetails"):
        if bucket.get("ttl") == "1h":
            totals.cache_write_1h += count(bucket, "inputTokens")
        else:
            totals.cache_write_5m += count(bucket, "inputTokens")
    totals.input += totals.cache_read + totals.written
    return [totals]


def counters(usage: Fields) -> list[Totals]:
    if len(usage) > _MAX_COUNTER_KEYS:
        raise Invalid(f"Usage in the `counters` format can have at most {_MAX_COUNTER_KEYS} keys.", "usage")
    for name in usage.keys() - COUNTERS:
        # Other keys are ignored, but a misspelt counter or another format's count would be served free.
        likeness = 0 if _A_COUNT_OF_TOKENS.fullmatch(name[:40]) else 0.72
        if usage[name] and (meant := difflib.get_close_matches(name[:40], COUNTERS, 1, likeness)):
            raise Invalid(f"`{name}` is not a counter. Did you mean `{meant[0]}`?", "usage")
    given = {name: count(usage, name) for name in COUNTERS}
    totals = Totals(sum(given[name] for name in INPUT), sum(given[name] for name in OUTPUT))
    for name in given.keys() - {"input_text", "output_text"}:
        if hasattr(totals, name):
            setattr(totals, name, given[name])
    return [totals]


def _add_details(totals: Totals, inputs: Fields, outputs: Fields) -> None:
    """The detail objects that Chat Completions, Responses and Realtime share."""
    if inputs:
        totals.cache_read = count(inputs, "cached_tokens")
    if len(inputs) > ("cached_tokens" in inputs):
        totals.cache_write = count(inputs, *_FLAT_WRITE)
        for name in _WRITE_BUCKETS:
            if inputs.get(name):
                totals.cache_write = totals.cache_write or count(part(inputs, name), "cache_creation_input_tokens")
                _add_buckets(totals, part(inputs, name))
        totals.input_audio = count(inputs, "audio_tokens")
        totals.input_image = count(inputs, "image_tokens")
        totals.input_video = count(inputs, "video_tokens")
        totals.web_search = count(inputs, "web_search_requests")
        if cached := part(inputs, "cached_tokens_details"):
            totals.input_audio -= count(cached, "audio_tokens")
            totals.input_image -= count(cached, "image_tokens")
            totals.input_video -= count(cached, "video_tokens")
    if outputs:
        totals.reasoning = count(outputs, "reasoning_tokens")
        totals.output_audio = count(outputs, "audio_tokens")
        totals.output_image = count(outputs, "image_tokens")


def _add_buckets(totals: Totals, buckets: Fields) -> None:
    """Lifetimes under an hour take the 5-minute price, and the rest the 1-hour one."""
    if buckets and not totals.cache_write_1h + totals.cache_write_5m:
        short = count(buckets, "ephemeral_30m_input_tokens", "ttl_30m_tokens")
        long = count(buckets, "ephemeral_12h_input_tokens", "ttl_12h_tokens")
        totals.cache_write_5m = count(buckets, "ephemeral_5m_input_tokens") + short
        totals.cache_write_1h = count(buckets, "ephemeral_1h_input_tokens") + long


def _server_searches(usage: Fields) -> int:
    searches = count(part(usage, "server_tool_use"), "web_search_requests")
    return searches or count(part(usage, "server_tool_use_details"), "web_search_requests")
