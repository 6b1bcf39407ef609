import math
import random
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import msgspec
import pytest

from pricing.definition import Definition
from pricing.quote import Supply, Terms, quote
from pricing.tariff import Tariff
from pricing.units import unit_of
from pricing.usage import Usage
from tests.pricing.oracle import OTHERS, TOKENS, cost_and_timed_price, some_bounds

OPTIONS = {"service_tier": ["flex", "priority"], "size": ["s", "m", "l"], "thinking": ["on"]}


def number(choose):
    return str(Decimal(choose.choice([0, 1, choose.randint(1, 10**9)])).scaleb(-8))


def some(choose, names, most):
    return {name: number(choose) for name in choose.sample(names, choose.randint(0, most))}


def some_model(choose):
    base = {"input_text": number(choose), "output_text": number(choose)} | some(choose, TOKENS + OTHERS, 9)

    def rule(**fields):
        return {"prices": some(choose, TOKENS + [name for name in OTHERS if name in base], 3), **fields}

    def window(start):
        return {"start": f"{start:02}:00", "end": f"{start + 6:02}:00", "except_holidays": choose.random() < 0.5}

    def variant():
        when = {name: choose.sample(OPTIONS[name], 1) for name in choose.sample(list(OPTIONS), choose.randint(1, 2))}
        return rule(when=when, **some(choose, ["factor"], 1), **choose.choice([{}, some_bounds(choose, 30)]))

    by_tiers = choose.random() < 0.5
    return {
        "prices": base,
        "tiers": [rule(**some_bounds(choose, 30)) for _ in range(3 * by_tiers)],
        "segments": [] if by_tiers else [rule(above=above) for above in sorted(choose.sample(range(30), 2))],
        "time_prices": [window(choose.randint(0, 17)) | {"prices": some(choose, TOKENS, 3)}],
        "time_multipliers": [
            window(start) | some(choose, ["input", "output", "cache_read", "cache_write"], 4) for start in (2, 11)
        ],
        "variants": [variant() for _ in range(choose.randint(0, 5))],
    }


def some_call(choose):
    counters = {name: choose.randint(1, 9) for name in choose.sample(TOKENS, choose.randint(1, 6))}
    units = {name: choose.randint(1, 9) for name in choose.sample(OTHERS[1:3] + OTHERS[4:], choose.randint(0, 3))}
    units |= choose.choice([{}, {"seconds": Decimal(choose.randint(1, 9999)).scaleb(-3)}])
    options = {name: choose.choice(OPTIONS[name]) for name in ("service_tier", "size") if choose.random() < 0.6}
    return Usage(counters, units=units, options=options)


def micro(yuan):
    return math.floor(yuan * 10**6 + Fraction(1, 2))


@pytest.mark.parametrize("seed", range(30))
def test_a_bill_equals_one_worked_out_in_fractions_and_is_the_same_when_priced_again(seed):
    choose = random.Random(seed)
    sold = some_model(choose)
    bought = choose.choice([sold, some_model(choose)])
    tariff = Tariff(msgspec.convert(sold, Definition))
    supply = Supply(tariff if bought is sold else Tariff(msgspec.convert(bought, Definition)), Decimal("0.35"))
    multiplier, discount, line, usd_cny = Decimal("1.333"), Decimal("0.95"), Decimal("0.6"), Decimal("7.1")
    terms = Terms.of(multiplier, "site", discount, line)

    for _ in range(60):  # one tariff prices them all, so what it remembers is tested too
        usage, hour, is_holiday = some_call(choose), choose.randrange(24), choose.random() < 0.3
        context = datetime(2026, 9, 1, hour, tzinfo=UTC), terms, usd_cny, is_holiday, supply
        result = quote(tariff, usage, *context)

        call = usage.counters | usage.units, usage.options, hour, is_holiday
        due = cost_and_timed_price(sold, *call)[1] * Fraction(multiplier * discount * line * usd_cny)
        cost = cost_and_timed_price(bought, *call)[0] * Fraction(supply.scale)
        assert sum(Fraction(line.amount) for line in result.lines) == due
        assert sum(Fraction(n) * Fraction(price) / unit_of(name).per for name, n, price in result.cost_lines) == cost
        assert (result.cost_micro, result.due_micro) == (micro(cost), max(micro(due), due > 0))
        assert quote(tariff, Usage(result.counters, options=result.options), *context) == result
