"""The calls on which `bench.litellm_costs` compares the two calculators."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from pricing.definition import Definition
from pricing.options import named_values

TOKEN_MODES = ("chat", "responses", "completion")
UNITS_BY_MODE = {
    "image_generation": {"per_call": {"images": 2}},
    "image_edit": {"per_call": {"images": 2}},
    "video_generation": {"seconds": {"seconds": 5}, "per_call": {"seconds": 5}},
    "audio_speech": {"characters": {"characters": 1200}},
    "audio_transcription": {"seconds": {"seconds": 90}},
    "ocr": {"pages": {"pages": 12}},
}


class Call(NamedTuple):
    kind: str
    usage: dict[str, Any] | None = None
    units: dict[str, int] = {}
    options: dict[str, str] = {}
    later_by: timedelta = timedelta()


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
    "cached audio": usage(
        9000,
        800,
        prompt_tokens_details={
            "audio_tokens": 6000,
            "cached_tokens": 5000,
            "cached_tokens_details": {"audio_tokens": 4000, "text_tokens": 1000},
        },
    ),
    "long, cached": usage(300_000, 2000, prompt_tokens_details={"cached_tokens": 100_000}),
}


def calls_for(name: str, mode: str | None, definition: Definition) -> Iterator[Call]:
    named = named_values(definition.variants)
    if own_size := re.search(r"\d+-x-\d+", name):
        named = {"size": [own_size[0].replace("-", "")]}
    if mode in TOKEN_MODES:
        yield from _by_tokens(definition, named)
    for priced, units in UNITS_BY_MODE.get(mode or "", {}).items():
        if priced in definition.prices:
            yield from _by_units(str(mode), units, named)


def _by_tokens(definition: Definition, named: dict[str, list[str]]) -> Iterator[Call]:
    for name, shape in SHAPES.items():
        if name != "cached audio" or "cache_read_audio" in definition.prices:
            yield Call(name, shape)
    for tier in definition.tiers:
        edge = tier.min_input or 0
        for length in edge - 1, edge:
            yield Call("either side of a tier's edge", usage(length, 800))
    for hour in range(7 * 24 if definition.time_prices else 0):
        yield Call("each hour of a week", SHAPES["cache read"], later_by=timedelta(hours=hour))
    if "cache_type" in named:
        explicit = {"cached_tokens": 15_000, "cache_type": "ephemeral"}
        yield Call("explicit cache", usage(20_000, 800, prompt_tokens_details=explicit))
    for option in "service_tier", "speed", "inference_geo":
        # Vertex has one uplift for every region.
        for value in ["regional"] if "regional" in named.get(option, ()) else named.get(option, ()):
            for name in "plain", "cache read", "reasoning", "long, cached":
                yield Call(f"{option}={value}, {name}", SHAPES[name], options={option: value})


def _by_units(mode: str, units: dict[str, int], named: dict[str, list[str]]) -> Iterator[Call]:
    usual = {"duration": "5"} if "duration" in named else {}
    if not usual and len(named.get("size", ())) != 1:
        yield Call(mode, units=units)
    option = "resolution" if "resolution" in named else "size"
    for value in named.get(option, ()):
        yield Call(f"{mode}, {value}", units=units, options=usual | {option: value})
