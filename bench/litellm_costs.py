"""Measure how much of LiteLLM's price file imports, and compare calls' costs with LiteLLM's own calculator.

    python -m bench.litellm_costs PYTHON

PYTHON is the interpreter of an environment that has LiteLLM. Exits with 1 if a difference has no known cause.
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import django

from zhangfang.runtime.environment import fill_with_placeholders

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zhangfang.settings")
fill_with_placeholders()
django.setup()

# ruff: noqa: E402
from django.utils import timezone

from bench.litellm_calls import Call, calls_for
from bench.litellm_causes import explanations
from common.errors import Refusal
from imports import files
from imports.litellm.entries import definition_of, read_entry
from imports.litellm.keys import Entry, Row
from pricing.definition import parse_definition
from pricing.quote import Terms, quote
from pricing.tariff import ONE, Tariff
from pricing.usage import read_call

MEDIA_MODES = (
    "image_generation",
    "image_edit",
    "video_generation",
    "audio_speech",
    "audio_transcription",
    "realtime",
    "ocr",
)
TIER_ENDINGS = ("_priority", "_flex", "_batches")
TOLERANCE = Decimal("0.000000501")  # dollars: we round to six decimals, and LiteLLM's floats do not
NOW, ZONE, AS_LISTED = datetime.now(UTC), timezone.get_default_timezone(), Terms.of(ONE, "site", ONE)


def ask_litellm(python: str, question: str, cases: Any = None) -> str:
    command = [python, "-P", str(Path(__file__).with_name("litellm_side.py")), question]
    environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
    answer = subprocess.run(
        command, input=json.dumps(cases), env=environment, text=True, stdout=subprocess.PIPE, check=True
    )
    return answer.stdout.splitlines()[-1]


def tariff_of(name: str, row: Row, zero_is_free: bool = False) -> Tariff:
    return Tariff(parse_definition(read_entry(name, row, NOW, ZONE, zero_is_free).fields))


def cost(tariff: Tariff, call: Call) -> Decimal:
    usage = read_call(call.usage and "openai", call.usage, units=call.units, options=call.options)
    priced = quote(tariff, usage, (NOW + call.later_by).astimezone(ZONE), AS_LISTED, ONE)
    return Decimal(priced.cost_micro).scaleb(-6)


def print_coverage(rows: dict[str, Row], tariffs: dict[str, Tariff]) -> None:
    priced = {name for name, row in rows.items() if any("cost" in key and value for key, value in row.items())}
    media = {name for name in priced if rows[name].get("mode") in MEDIA_MODES}
    stated = taken = 0
    for name, row in rows.items():
        keys = {key for key, value in row.items() if value and "cost" in key and key.endswith(TIER_ENDINGS)}
        stated += len(keys)
        if name in tariffs:
            definition_of(entry := Entry(name, row), ZONE, zero_is_free=True)
            taken += len(keys & entry.used)
    shares = {
        "priced media entries": (len(media & tariffs.keys()), len(media)),
        "priority, flex and batch prices": (taken, stated),
    }
    for what, (part, whole) in shares.items():
        print(f"Taken: {part:,} of {whole:,} {what}, {part / whole:.1%}")


def outcome_of(name: str, call: Call, theirs: Decimal | None, rows: dict[str, Row], tariff: Tariff) -> str:
    if theirs is None:
        return "LiteLLM finds no price that its calculator reads"
    ours = cost(tariff, call)
    if abs(ours - theirs) <= TOLERANCE:
        return "The same"
    if theirs == 0:
        return "LiteLLM answers 0, although the entry has a price"
    for cause, row, changed_call in explanations(name, call, rows):
        with suppress(Refusal):
            if abs(cost(tariff_of(name, row, zero_is_free=True), changed_call) - theirs) <= TOLERANCE:
                return cause
    print(f"{name}, {call.kind}: {ours} here, {theirs:.6f} in LiteLLM")
    return "Unexplained"


def compare(python: str) -> int:
    rows = files.json_in(files.read(Path(ask_litellm(python, "file"))))
    tariffs = {}
    for name, row in rows.items():
        with suppress(Refusal):
            tariffs[name] = tariff_of(name, row)
    print_coverage(rows, tariffs)

    cases = [
        (name, call)
        for name, each in tariffs.items()
        for call in calls_for(name, rows[name].get("mode"), each.definition)
    ]
    questions = [
        (name, rows[name]["litellm_provider"], rows[name]["mode"], *call[1:4], (NOW + call.later_by).isoformat())
        for name, call in cases
    ]
    answers = json.loads(ask_litellm(python, "costs", questions), parse_float=Decimal)

    calls: Counter[str] = Counter()
    models = defaultdict(list)
    for (name, call), theirs in zip(cases, answers, strict=True):
        outcome = outcome_of(name, call, theirs, rows, tariffs[name])
        calls[outcome] += 1
        models[outcome].append(name)
    print(f"{len(cases):,} calls to {len({name for name, _call in cases}):,} models\n{'calls':>7} {'models':>7}")
    for outcome, count in calls.most_common():
        print(f"{count:7,} {len(set(models[outcome])):7,}  {outcome}, such as {models[outcome][0]}")
    return int("Unexplained" in calls)


if __name__ == "__main__":
    sys.exit(compare(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
