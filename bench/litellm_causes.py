"""The known causes of a difference from LiteLLM's calculator.

Each is a change to the entry or to the call. It is the cause only if the change gives LiteLLM's figure here.
"""

from collections.abc import Iterator

from bench.litellm_calls import Call
from imports.litellm.keys import Row

_PLAIN_KEYS = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")


def explanations(name: str, call: Call, rows: dict[str, Row]) -> Iterator[tuple[str, Row, Call]]:
    row = rows[name]
    provider = row["litellm_provider"]
    if provider == "fireworks_ai" and "cache_read_input_token_cost" not in row and call.usage:
        half = row["input_cost_per_token"] / 2
        yield "LiteLLM halves an unpriced Fireworks cache read", row | {"cache_read_input_token_cost": half}, call
    yield "LiteLLM wants a Qwen cache read marked as explicit", without(row, "explicit_cache_read"), call
    if provider == "perplexity":
        yield "LiteLLM ignores Perplexity's tiers and cache writes", without(row, "_above_", "cache_creation"), call
    yield "LiteLLM charges Qwen's thinking price for the thoughts alone", row | {"litellm_provider": "other"}, call
    tier = call.options.get("service_tier")
    if tier == "batch":
        for keys in _PLAIN_KEYS[:2], _PLAIN_KEYS:
            halves = {f"{key}_batches": row[key] / 2 for key in keys if key in row}
            yield "LiteLLM halves a price that the file does not give for batches", halves | row, call
        free_reads = {"cache_read_input_token_cost": 0} | halves | row
        yield "LiteLLM charges nothing for an unpriced cache read in a batch", free_reads, call
        short = {
            f"{key}_batches": row.get(f"{key.partition('_above_')[0]}_batches")
            for key in row
            if key.endswith("k_tokens")
        }
        yield "LiteLLM keeps the short batch price for a long call", short | row, call
    elif tier:
        standard = {f"{key}_{tier}": price for key, price in row.items() if key.endswith("k_tokens")}
        yield "LiteLLM takes the standard price where a long call has none for its service tier", standard | row, call
    yield "LiteLLM ignores the option for this provider", row, call._replace(options={})
    yield "LiteLLM prices a picture at the rate for input pixels", without(row, "output_cost_per_pixel"), call
    sized = f"standard/1024-x-1024/{name.rpartition('/')[2]}"
    for other in f"{provider}/{name}", name.removeprefix(f"{provider}/"), sized:
        if other != name and other in rows:
            yield "LiteLLM looks the name up as another entry", rows[other], call


def without(row: Row, *parts: str) -> Row:
    kept = {key: value for key, value in row.items() if not any(part in key for part in parts)}
    return kept | {"tiered_pricing": [without(each, *parts) for each in row.get("tiered_pricing", [])]}
