"""Compare the cost of calls at imported prices with LiteLLM's own calculator.

    python -m bench.litellm_costs PYTHON

PYTHON is the interpreter of an environment that has LiteLLM. It runs this same file to answer for its side.
Exits with 1 if a difference has no known cause.
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

MODES = ("chat", "responses", "completion")
TOLERANCE = Decimal("0.000000501")  # dollars: we round to six decimals, and LiteLLM's floats do not


def usage(prompt: int, completion: int, **details: Any) -> dict[str, Any]:
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion, **details}


def cache_write(five_minutes: int, one_hour: int) -> dict[str, Any]:
    lifetimes = {"ephemeral_5m_input_tokens": five_minutes, "ephemeral_1h_input_tokens": one_hour}
    return {"cache_creation_tokens": five_minutes + one_hour, "cache_creation_token_details": lifetimes}


SHAPES = {
    "plain": usage(3000, 800),
    "cache read": usage(20_000, 800, prompt_tokens_details={"cached_tokens": 15_000}),
    "cache write": usage(20_000, 800, prompt_tokens_details=cache_write(15_000, 0)),
    "1-hour cache write": usage(20_000, 800, prompt_tokens_details=cache_write(5000, 10_000)),
    "reasoning": usage(3000, 5000, completion_tokens_details={"reasoning_tokens": 4000}),
    "audio": usage(
        3000, 800, prompt_tokens_details={"audio_tokens": 2000}, completion_tokens_details={"audio_tokens": 500}
    ),
    "long, cached": usage(300_000, 2000, prompt_tokens_details={"cached_tokens": 100_000}),
}


def answer_for_litellm() -> None:
    import litellm
    from litellm._internal_context import pinned_billing_time

    litellm.suppress_debug_info = True
    if sys.argv[2] == "file":
        print(Path(litellm.__file__).with_name("model_prices_and_context_window_backup.json"))
        return
    costs = []
    for name, provider, shape, at in json.load(sys.stdin):
        with pinned_billing_time(datetime.fromisoformat(at)):
            counts, whole = (shape["prompt_tokens"], shape["completion_tokens"]), litellm.Usage(**shape)
            costs.append(sum(litellm.cost_per_token(name, *counts, custom_llm_provider=provider, usage_object=whole)))
    print(json.dumps(costs))


def ask_litellm(python: str, question: str, cases: Any = None) -> str:
    command = [python, "-P", __file__, "--litellm", question]
    environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    answer = subprocess.run(
        command, input=json.dumps(cases), env=environment, text=True, stdout=subprocess.PIPE, check=True
    )
    return answer.stdout.splitlines()[-1]


def calls_for(definition: Any, now: datetime) -> Iterator[tuple[str, dict[str, Any], datetime]]:
    for name, shape in SHAPES.items():
        yield name, shape, now
    for tier in definition.tiers:
        for length in tier.min_input - 1, tier.min_input:
            yield "either side of a tier's edge", usage(length, 800), now
    for hour in range(7 * 24 if definition.time_prices else 0):
        yield "each hour of a week", SHAPES["cache read"], now + timedelta(hours=hour)


def explanations(name: str, entries: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
    """Each known cause of a difference, with the entry that must give LiteLLM's figure here if that is the cause."""
    entry = entries[name]
    provider = entry["litellm_provider"]
    if provider == "fireworks_ai" and "cache_read_input_token_cost" not in entry:
        half = entry["input_cost_per_token"] / 2
        yield "LiteLLM halves an unpriced Fireworks cache read", entry | {"cache_read_input_token_cost": half}
    yield "LiteLLM wants a Qwen cache read marked as explicit", without(entry, "explicit_cache_read")
    if provider == "perplexity":
        yield (
            "LiteLLM ignores Perplexity's tiers and cache writes",
            without(without(entry, "_above_"), "cache_creation"),
        )
    for other in f"{provider}/{name}", name.removeprefix(f"{provider}/"):
        if other != name and other in entries:
            yield "LiteLLM looks the name up as another entry", entries[other]


def without(entry: Entry, part: str) -> Entry:
    kept = {key: value for key, value in entry.items() if part not in key}
    return kept | {"tiered_pricing": [without(row, part) for row in entry.get("tiered_pricing", [])]}


def compare(python: str) -> int:
    from django.utils import timezone

    from common.errors import Refusal
    from imports import files
    from imports.litellm.entries import read_entry
    from pricing.definition import parse_definition
    from pricing.quote import Terms, Usage, quote
    from pricing.tariff import ONE, Tariff
    from pricing.usage import read_usage

    entries = files.json_in(files.read(Path(ask_litellm(python, "file"))))
    now, zone, terms = datetime.now(UTC), timezone.get_default_timezone(), Terms.of(ONE, "site", ONE)

    def tariff_of(entry: Entry, zero_is_free: bool = False) -> Tariff:
        return Tariff(parse_definition(read_entry("", entry, now, zone, zero_is_free).fields))

    def cost(tariff: Tariff, shape: Entry, at: datetime) -> Decimal:
        priced = quote(tariff, Usage(*read_usage("openai", shape)), at.astimezone(zone), terms, ONE)
        return Decimal(priced.cost_micro).scaleb(-6)

    tariffs = {}
    for name, entry in entries.items():
        if entry.get("mode") in MODES:
            with suppress(Refusal):
                tariffs[name] = tariff_of(entry)
    cases = [(name, *call) for name, tariff in tariffs.items() for call in calls_for(tariff.definition, now)]
    questions = [(name, entries[name]["litellm_provider"], shape, at.isoformat()) for name, _, shape, at in cases]
    answers = json.loads(ask_litellm(python, "costs", questions), parse_float=Decimal)

    calls: Counter[str] = Counter()
    models = defaultdict(list)
    for (name, shape_name, shape, at), theirs in zip(cases, answers, strict=True):
        causes = ((cause, tariff_of(entry, True)) for cause, entry in explanations(name, entries))
        candidates = chain([("The same", tariffs[name])], causes)
        fitting = (outcome for outcome, tariff in candidates if abs(cost(tariff, shape, at) - theirs) <= TOLERANCE)
        if (outcome := next(fitting, "Unexplained")) == "Unexplained":
            print(f"{name}, {shape_name}: {cost(tariffs[name], shape, at)} here, {theirs:.6f} in LiteLLM")
        calls[outcome] += 1
        models[outcome].append(name)
    print(f"{len(cases):,} calls to {len(tariffs):,} models\n{'calls':>7} {'models':>7}")
    for outcome, count in calls.most_common():
        print(f"{count:7,} {len(set(models[outcome])):7,}  {outcome}, such as {models[outcome][0]}")
    return int("Unexplained" in calls)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--litellm"]:
        answer_for_litellm()
    elif len(sys.argv) == 2:
        import django

        from zhangfang.runtime.environment import fill_with_placeholders

        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zhangfang.settings")
        fill_with_placeholders()
        django.setup()
        sys.exit(compare(sys.argv[1]))
    else:
        sys.exit(__doc__)
