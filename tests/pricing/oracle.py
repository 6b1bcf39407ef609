"""docs/prices.md worked out token by token in fractions, with nothing remembered and nothing shared with the engine."""

from fractions import Fraction

PROMPT = ["cache_read", "cache_write_1h", "cache_write_5m", "input_audio", "input_text"]
ANSWER = ["reasoning", "output_text"]
TOKENS = [*PROMPT, *ANSWER, "citation"]
OTHERS = ["seconds", "characters", "images", "per_call", "web_search", "tool.maps"]
FALLS_BACK_TO = dict.fromkeys([*PROMPT[:-1], "citation"], "input_text")
FALLS_BACK_TO |= {"cache_write_1h": "cache_write_5m", "reasoning": "output_text"}
LANES = dict.fromkeys(ANSWER, "output") | dict.fromkeys(PROMPT[1:3], "cache_write") | {"cache_read": "cache_read"}


def some_bounds(choose, longest):
    bounds = {}
    for length in choose.sample(["input", "output", "total"], choose.randint(1, 2)):
        least, most = sorted(choose.sample(range(1, longest + 1), 2))
        both = [(f"min_{length}", least), (f"max_{length}", most)]
        bounds.update(choose.sample(both, choose.randint(1, 2)))
    return bounds


def within(rule, input, output):
    lengths = {"input": input, "output": output, "total": input + output}
    return all(rule.get(f"min_{name}", 0) <= n < rule.get(f"max_{name}", n + 1) for name, n in lengths.items())


def cost_and_timed_price(model, counters, options, hour, is_holiday):
    """In the model's currency, without and with the time multipliers."""
    input, output = (sum(counters.get(name, 0) for name in side) for side in (PROMPT, ANSWER))
    options = options | ({"thinking": "on"} if counters.get("reasoning") else {})
    variants = [
        variant
        for variant in model["variants"]
        if within(variant, input, output) and all(options.get(name) in each for name, each in variant["when"].items())
    ]

    def window(kind):
        open_now = (each for each in model[kind] if int(each["start"][:2]) <= hour < int(each["end"][:2]))
        return next((each for each in open_now if not (is_holiday and each["except_holidays"])), {})

    def price(name, position):
        passed = [segment for segment in model["segments"] if segment["above"] < position]
        tiers = [tier for tier in model["tiers"] if within(tier, input, output)]
        prices = {}
        for layer in [model, *tiers[:1], *passed[-1:], window("time_prices"), *variants]:
            prices |= layer.get("prices", {})
        priced_as = name
        while priced_as not in prices and priced_as in FALLS_BACK_TO:
            priced_as = FALLS_BACK_TO[priced_as]
        each = Fraction(prices.get(priced_as, 0)) / (10**6 if name in [*TOKENS, "characters"] else 1)
        for variant in [] if name in ("web_search", "tool.maps") else variants:
            each *= Fraction(variant.get("factor", 1))
        return each

    prompt = [name for name in PROMPT for _ in range(counters.get(name, 0))]
    amounts = [(name, price(name, position)) for position, name in enumerate(prompt, 1)]
    rest = {"per_call": 1 if "images" in model["prices"] else counters.get("images", 1)} | counters
    amounts += [(name, price(name, input) * Fraction(n)) for name, n in rest.items() if name not in PROMPT]
    multipliers = window("time_multipliers")
    timed = sum(amount * Fraction(multipliers.get(LANES.get(name, "input"), 1)) for name, amount in amounts)
    return sum(amount for _name, amount in amounts), timed
