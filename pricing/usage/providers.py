"""One reader for each provider's token counts. A field that is read here is also listed in `unread.py`.

None reads `text_tokens`: providers disagree on whether it includes cached or reasoning tokens.
"""

from collections import Counter

from pricing.usage.fields import Fields, count, entries, first_count, part
from pricing.usage.reported import Reported

WRITE_BUCKETS = ("cache_creation_token_details", "cache_creation", "cache_write_tokens_details")
FLAT_WRITE = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens", "cached_creation_tokens")
TOP_LEVEL_READ = ("prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens", "cache_read_input_tokens")
RELAYED_WRITES = ("claude_cache_creation_5_m_tokens", "claude_cache_creation_1_h_tokens")

# Most usage has no other fields than these, and is read without looking for the many that it might have.
_PLAIN_CHAT = {
    "prompt_tokens",
    "completion_tokens",
    "total_tokens",
    "prompt_tokens_details",
    "completion_tokens_details",
    "service_tier",
}
_PLAIN_INPUT_DETAILS = {"cached_tokens", "audio_tokens", "text_tokens"}


def openai(usage: Fields) -> list[Reported]:
    prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    total = count(usage, "total_tokens")
    if not prompt and not completion:
        prompt = total  # embeddings and rerank
    inputs = part(usage, "prompt_tokens_details")
    # xAI and Gemini leave reasoning out of the completion, so that only the total shows it.
    surplus = max(total - prompt - completion, 0)
    fetched = min(count(inputs, "tool_use_tokens"), surplus) if surplus else 0
    surplus -= fetched
    reported = Reported(prompt, completion + surplus)
    _add_details(reported, inputs, part(usage, "completion_tokens_details"))
    reported.reasoning = surplus or reported.reasoning
    if not usage.keys() <= _PLAIN_CHAT:
        _add_top_level_details(reported, usage)
        if usage.get("citation_tokens") is not None or usage.get("num_search_queries") is not None:
            _add_perplexity(reported, usage, completion)
    return [reported, Reported(fetched, 0, is_fetched=True)] if fetched else [reported]


def _add_top_level_details(reported: Reported, usage: Fields) -> None:
    reported.cache_read = reported.cache_read or first_count(usage, *TOP_LEVEL_READ)
    reported.cache_write = reported.cache_write or count(usage, "cache_creation_input_tokens")
    reported.reasoning = reported.reasoning or count(usage, "reasoning_tokens")
    reported.web_search = reported.web_search or _server_searches(usage)
    _add_top_level_buckets(reported, usage)


def _add_top_level_buckets(reported: Reported, usage: Fields) -> None:
    _add_buckets(reported, part(usage, "cache_creation"))
    if not reported.has_buckets:
        reported.cache_write_5m, reported.cache_write_1h = (count(usage, name) for name in RELAYED_WRITES)


def _add_perplexity(reported: Reported, usage: Fields, completion: int) -> None:
    reported.citation = count(usage, "citation_tokens")
    reported.web_search = reported.web_search or count(usage, "num_search_queries")
    if reasoning := count(usage, "reasoning_tokens"):  # beside the completion, and not in the total
        reported.reasoning = reasoning
        reported.output = completion + reasoning


def responses(usage: Fields) -> list[Reported]:
    reported = Reported(count(usage, "input_tokens"), count(usage, "output_tokens"))
    if not reported.input and not reported.output:
        reported.input = count(usage, "total_tokens")
    inputs = part(usage, "input_tokens_details", "input_token_details")
    outputs = part(usage, "output_tokens_details", "output_token_details")
    if dashscope := part(usage, "prompt_tokens_details"):
        inputs = dashscope | {name: value for name, value in inputs.items() if value}
    _add_details(reported, inputs, outputs)
    if not any(dashscope.values()) and _is_from_the_images_api(usage, outputs):
        reported.output_image = reported.output
    _add_qwen_details(reported, usage)
    reported.web_search = reported.web_search or _responses_searches(usage)
    if picture := part(part(usage, "tool_usage"), "image_gen"):
        return [reported, _hosted_picture(picture)]
    return [reported]


def _is_from_the_images_api(usage: Fields, outputs: Fields) -> bool:
    """Its output is all picture, unless it says otherwise."""
    counts_input_pictures = part(usage, "input_tokens_details").get("image_tokens") is not None
    return counts_input_pictures and all(value is None for value in outputs.values())


def _add_qwen_details(reported: Reported, usage: Fields) -> None:
    if details := entries(usage, "x_details"):
        images = sum(count(part(entry, "input_tokens_details"), "image_tokens") for entry in details)
        writes = sum(count(part(entry, "prompt_tokens_details"), "cache_creation_input_tokens") for entry in details)
        reported.input_image = reported.input_image or images
        reported.cache_write = reported.cache_write or writes
    reported.input_audio = reported.input_audio or count(usage, "audio_tokens")
    reported.input_image = reported.input_image or count(usage, "image_tokens")
    reported.input_video = reported.input_video or count(usage, "video_tokens")


def _responses_searches(usage: Fields) -> int:
    tools = part(usage, "tool_usage")
    if type(tools.get("web_search")) is dict:
        hosted = count(tools["web_search"], "num_requests")
    else:
        hosted = count(tools, "web_search")
    return (
        count(part(usage, "server_side_tool_usage_details"), "web_search_calls")
        or count(part(part(usage, "x_tools"), "web_search"), "count")
        or sum(count(part(part(entry, "plugins"), "web_search"), "count") for entry in entries(usage, "x_details"))
        or _server_searches(usage)
        or hosted
    )


def _hosted_picture(usage: Fields) -> Reported:
    output = count(usage, "output_tokens")
    reported = Reported(count(usage, "input_tokens"), output, output_image=output)
    _add_input_details(reported, part(usage, "input_tokens_details"))
    return reported


def anthropic(usage: Fields) -> list[Reported]:
    parts = [_anthropic_turn(usage)]
    parts[0].web_search = _server_searches(usage)
    for iteration in entries(usage, "iterations"):
        # Other iterations are already in the top level. An advisor ran on a model whose prices this call lacks.
        if iteration.get("type") in ("compaction", "advisor_message"):
            parts.append(_anthropic_turn(iteration))
            parts[-1].adjusted = iteration["type"] == "advisor_message"
    return parts


def _anthropic_turn(usage: Fields) -> Reported:
    reported = Reported(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        cache_read=count(usage, "cache_read_input_tokens"),
        cache_write=count(usage, "cache_creation_input_tokens"),
        reasoning=count(part(usage, "output_tokens_details"), "thinking_tokens"),
    )
    _add_top_level_buckets(reported, usage)
    reported.input += reported.cache_read + reported.written
    return reported


def gemini(usage: Fields) -> list[Reported]:
    prompt = first_count(usage, "promptTokenCount", "prompt_token_count")
    fetched = first_count(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count")
    answer = first_count(
        usage, "candidatesTokenCount", "candidates_token_count", "responseTokenCount", "response_token_count"
    )
    thoughts = first_count(usage, "thoughtsTokenCount", "thoughts_token_count")
    total = first_count(usage, "totalTokenCount", "total_token_count")
    if not prompt + fetched + answer + thoughts:
        prompt = total
    thoughts_are_inside = total == prompt + fetched + answer
    inputs = _modalities(
        usage, "promptTokensDetails", "prompt_tokens_details", "promptTokenDetails", "prompt_token_details"
    )
    cached = _modalities(usage, "cacheTokensDetails", "cache_tokens_details")
    inputs.subtract(cached)
    outputs = _modalities(
        usage,
        "candidatesTokensDetails",
        "candidates_tokens_details",
        "responseTokensDetails",
        "response_tokens_details",
    )
    reported = Reported(
        prompt,
        answer if thoughts_are_inside else answer + thoughts,
        cache_read=first_count(usage, "cachedContentTokenCount", "cached_content_token_count"),
        cache_read_audio=cached["AUDIO"],
        cache_read_image=cached["IMAGE"] + cached["DOCUMENT"],
        reasoning=thoughts,
        output_audio=outputs["AUDIO"],
        output_image=outputs["IMAGE"],
    )
    _add_input_modalities(reported, inputs)
    if not fetched:
        return [reported]
    by_tools = Reported(fetched, 0, is_fetched=True)
    _add_input_modalities(by_tools, _modalities(usage, "toolUsePromptTokensDetails", "tool_use_prompt_tokens_details"))
    return [reported, by_tools]


def _add_input_modalities(reported: Reported, tokens: Counter[str]) -> None:
    reported.input_audio = tokens["AUDIO"]
    reported.input_image = tokens["IMAGE"] + tokens["DOCUMENT"]  # Google bills a document's pages as pictures
    reported.input_video = tokens["VIDEO"]


def _modalities(usage: Fields, *aliases: str) -> Counter[str]:
    tokens: Counter[str] = Counter()
    for entry in entries(usage, *aliases):
        tokens[str(entry.get("modality")).upper()] += first_count(entry, "tokenCount", "token_count")
    return tokens


def bedrock(usage: Fields) -> list[Reported]:
    reported = Reported(
        count(usage, "inputTokens"),
        count(usage, "outputTokens"),
        cache_read=first_count(usage, "cacheReadInputTokens", "cacheReadInputTokenCount"),
        cache_write=first_count(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount"),
    )
    for bucket in entries(usage, "cacheDetails"):
        if bucket.get("ttl") == "1h":
            reported.cache_write_1h += count(bucket, "inputTokens")
        else:
            reported.cache_write_5m += count(bucket, "inputTokens")
    reported.input += reported.cache_read + reported.written
    return [reported]


def _add_details(reported: Reported, inputs: Fields, outputs: Fields) -> None:
    """The detail objects that Chat Completions, Responses and Realtime share."""
    if inputs:
        _add_input_details(reported, inputs)
    reported.reasoning = count(outputs, "reasoning_tokens")
    if "audio_tokens" in outputs or "image_tokens" in outputs:
        reported.output_audio = count(outputs, "audio_tokens")
        reported.output_image = count(outputs, "image_tokens")


def _add_input_details(reported: Reported, inputs: Fields) -> None:
    reported.cache_read = count(inputs, "cached_tokens")
    reported.input_audio = count(inputs, "audio_tokens")
    if inputs.keys() <= _PLAIN_INPUT_DETAILS:
        return
    reported.cache_write = first_count(inputs, *FLAT_WRITE)
    for name in WRITE_BUCKETS:
        if buckets := part(inputs, name):
            reported.cache_write = reported.cache_write or count(buckets, "cache_creation_input_tokens")
            _add_buckets(reported, buckets)
    reported.input_image = count(inputs, "image_tokens")
    reported.input_video = count(inputs, "video_tokens")
    reported.web_search = count(inputs, "web_search_requests")
    if cached := part(inputs, "cached_tokens_details"):
        reported.cache_read_audio = count(cached, "audio_tokens")
        reported.input_audio -= reported.cache_read_audio
        reported.cache_read_image = count(cached, "image_tokens")
        reported.input_image -= reported.cache_read_image
        reported.input_video -= count(cached, "video_tokens")


def _add_buckets(reported: Reported, buckets: Fields) -> None:
    """Lifetimes under an hour take the 5-minute price, and the rest the 1-hour one."""
    if buckets and not reported.has_buckets:
        short = first_count(buckets, "ephemeral_30m_input_tokens", "ttl_30m_tokens")
        long = first_count(buckets, "ephemeral_12h_input_tokens", "ttl_12h_tokens")
        reported.cache_write_5m = count(buckets, "ephemeral_5m_input_tokens") + short
        reported.cache_write_1h = count(buckets, "ephemeral_1h_input_tokens") + long


def _server_searches(usage: Fields) -> int:
    searches = count(part(usage, "server_tool_use"), "web_search_requests")
    return searches or count(part(usage, "server_tool_use_details"), "web_search_requests")
