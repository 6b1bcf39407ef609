"""Comparing models by the request: what a mix of input, cache and output comes to at some selling prices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from pricing.billable import options_of
from pricing.definition.shape import SECONDS_A_DAY
from pricing.tariff import ONE, Tariff
from pricing.units import CACHE_READS, INPUT, MILLION, OUTPUT
from pricing.usage import Usage
from pricing.week import SOME_MONDAY, Week, Windows

LEAST_RATIO = Decimal("0.01")
_SECONDS_A_WEEK = 7 * SECONDS_A_DAY


class Mix(NamedTuple):
    ratio: Decimal  # input tokens for each token of output
    cached_percent: Decimal  # of the input
    input_length: int  # of one request, which decides its tier


USUAL_MIX = Mix(Decimal(3), Decimal(0), 3000)


class Requests(NamedTuple):
    """Some calls, with their counters added up."""

    calls: int
    counters: Mapping[str, Any]


def tokens_in(counters: Mapping[str, Any]) -> dict[str, int]:
    return {name: int(counters[name]) for name in INPUT + OUTPUT if counters.get(name)}


def mix_of(usage: Sequence[Requests]) -> Mix:
    total = sum((Counter(tokens_in(each.counters)) for each in usage), Counter[str]())
    inputs, outputs, cached = (sum(total[name] for name in names) for names in (INPUT, OUTPUT, CACHE_READS))
    if not inputs:
        return USUAL_MIX
    ratio = max(round(Decimal(inputs) / max(outputs, 1), 2), LEAST_RATIO)
    length = max(inputs // sum(each.calls for each in usage), 1)
    return Mix(ratio, round(Decimal(100 * cached) / inputs, 1), length)


def blended_price(tariff: Tariff, mix: Mix) -> Decimal:
    """Yuan for a million tokens of such requests, input and output together."""
    cached, output = mix.input_length * mix.cached_percent / 100, mix.input_length / mix.ratio
    request = {"input_text": mix.input_length - cached, "cache_read": cached, "output_text": output}
    return _price_of_one(tariff, request, _moments(tariff)) * MILLION / (mix.input_length + output)


def price_of(tariff: Tariff, usage: Sequence[Requests]) -> Decimal:
    """An estimate of what these calls' tokens come to: each group is priced as so many of its average request."""
    total, moments = Decimal(0), _moments(tariff)
    for calls, counters in usage:
        average = {name: Decimal(count) / calls for name, count in tokens_in(counters).items()}
        total += calls * _price_of_one(tariff, average, moments)
    return total


def _price_of_one(tariff: Tariff, tokens: dict[str, Any], moments: dict[datetime, int]) -> Decimal:
    counters = tokens | {"per_call": 1}
    options, total = options_of(Usage(counters), counters), Decimal(0)
    for moment, seconds in moments.items():
        pieces = tariff.pieces(counters, tariff.rules(counters, options, moment), ONE)
        total += seconds * sum(quantity * rate.timed_yuan for _counter, quantity, rate in pieces)
    return total / _SECONDS_A_WEEK


def _moments(tariff: Tariff) -> dict[datetime, int]:
    """A moment under each of the week's sets of windows, with the seconds for which that set is in force."""
    if not tariff.definition.time_prices and not tariff.definition.time_multipliers:
        return {SOME_MONDAY: _SECONDS_A_WEEK}
    first: dict[Windows, datetime] = {}
    seconds: Counter[datetime] = Counter()
    for day, (_name, stretches) in enumerate(Week(tariff).days):
        for start, end, band in stretches:
            moment = first.setdefault(band.windows, SOME_MONDAY + timedelta(days=day, seconds=start))
            seconds[moment] += end - start
    return seconds
