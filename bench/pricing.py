"""The rivals are installed beside this file, for this benchmark alone."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from bench.report import Report
from bench.site import PRICES

RIVALS = ["litellm==1.115.1", "genai-prices==0.4.2"]
RIVALS_DIRECTORY = Path(__file__).with_name(".rivals")
MODEL = "gpt-4o"
ROUNDS = 15
VARIANTS = [
    {"when": {"service_tier": "priority"}, "factor": "2"},
    {"when": {"service_tier": "priority"}, "min_input": 32_000, "prices": {"input_text": "5"}},
    {"when": {"service_tier": ["flex", "batch"]}, "factor": "0.5"},
    {"when": {"inference_geo": "us"}, "factor": "1.1"},
    {"when": {"thinking": "on"}, "prices": {"output_text": "20"}},
]


def main() -> None:
    if not RIVALS_DIRECTORY.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--quiet", "--target", RIVALS_DIRECTORY, *RIVALS], check=True
        )
    sys.path.insert(0, str(RIVALS_DIRECTORY))
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    import genai_prices
    import litellm

    usages = [_usage(random.Random(seed)) for seed in range(1000)]

    # The rivals get their own usage types ready made, so only our figure includes reading the provider's object.
    theirs = [
        genai_prices.Usage(
            input_tokens=usage["prompt_tokens"],
            cache_read_tokens=usage["prompt_tokens_details"]["cached_tokens"],
            output_tokens=usage["completion_tokens"],
        )
        for usage in usages
    ]
    litellm_usages = [litellm.Usage(**usage) for usage in usages]
    rivals = _rates(
        {
            "litellm.cost_per_token": (
                lambda usage: litellm.cost_per_token(model=MODEL, custom_llm_provider="openai", usage_object=usage),
                litellm_usages,
            ),
            "genai_prices.calc_price": (
                lambda usage: genai_prices.calc_price(usage, MODEL, provider_id="openai"),
                theirs,
            ),
            "ours": (_our_pricer(), usages),
        }
    )
    ours = rivals.pop("ours")
    report = Report()
    for name, each in rivals.items():
        report.note(name, f"{each:,.0f} a second")
    report.ratio("Read and price a usage object", ours, max(rivals.values()), 4)
    report.print()


def _rates(contenders: dict[str, tuple[Callable[[Any], Any], list[Any]]]) -> dict[str, float]:
    """Each one's best calls a second. They take turns, so that a busy moment slows them all."""
    best = dict.fromkeys(contenders, 0.0)
    for _round in range(ROUNDS):
        for name, (price, inputs) in contenders.items():
            started = time.process_time()
            for each in inputs:
                price(each)
            best[name] = max(best[name], len(inputs) / (time.process_time() - started))
    return best


def _our_pricer() -> Callable[[dict[str, Any]], Any]:
    """The model has variants, and a channel's deal sets its cost, so each call is priced on both sides."""
    from pricing.definition import parse_definition
    from pricing.quote import Supply, Terms, quote
    from pricing.tariff import Tariff
    from pricing.usage import read_call

    tariff = Tariff(parse_definition(PRICES | {"variants": VARIANTS}))
    terms, supply = Terms.of(Decimal("1.3"), "model", Decimal("0.95")), Supply(tariff, Decimal("0.35"))
    zone, now = ZoneInfo("Asia/Shanghai"), datetime.now(UTC)
    return lambda usage: quote(tariff, read_call("openai", usage), now.astimezone(zone), terms, supply=supply)


def _usage(choose: random.Random) -> dict[str, Any]:
    prompt, completion = int(2 ** choose.uniform(4, 16)), choose.randint(1, 2000)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": choose.choice([0, choose.randint(0, prompt)]), "audio_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": choose.choice([0, 0, choose.randint(0, completion)])},
        "service_tier": choose.choice(["default", "default", "priority", "flex"]),
    }
