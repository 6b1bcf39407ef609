"""What makes a price definition wrong."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations
from typing import Any, get_args

import msgspec
from django.utils.translation import gettext as _

from common import json
from common.decimals import EXACT
from common.errors import Invalid
from common.limits import MAX_ID_LENGTH, MAX_YUAN
from common.models import FACTOR_DECIMALS, MAX_FACTOR
from pricing.definition.lengths import EVERY_LENGTH, Lengths
from pricing.definition.shape import PRICE_DECIMALS, Definition, Prices, Tier, Variant, Window, second_of_day
from pricing.options import MAX_OPTIONS, check_option
from pricing.units import TOKENS, Lane, is_unit, unknown_unit

MAX_PRICES = 100  # in one list, hosted tools included
MAX_VALUES = 100  # that one variant names for one option


def parse_definition(fields: dict[str, Any], before: dict[str, Any] | None = None) -> Definition:
    """Check a definition, or raise Invalid with the field at fault. A null field is an unset one.

    Give an edit the stored fields as `before`. A hidden tier that is already stored then blocks no other change.
    """
    try:
        definition = msgspec.convert({name: value for name, value in fields.items() if value is not None}, Definition)
    except msgspec.ValidationError as error:
        raise _naming_the_key(json.explain(error), fields) from None
    _check_prices(definition)
    _check_length_rules(definition)
    if not before or before.get("tiers") != fields.get("tiers"):
        _check_no_tier_is_hidden(definition.tiers)
    for index, variant in enumerate(definition.variants):
        _check_variant(variant, f"variants[{index}]")
    _check_windows(definition.time_prices, "time_prices")
    _check_windows(definition.time_multipliers, "time_multipliers")
    _check_factors(definition)
    definition.segments.sort(key=lambda segment: segment.above)
    return definition


def _naming_the_key(refusal: Invalid, fields: dict[str, Any]) -> Invalid:
    """msgspec reports a bad value in a mapping as `prices[...]`, without its key."""
    where, is_in_mapping, _rest = (refusal.param or "").partition("[...]")
    if not is_in_mapping:
        return refusal
    mapping: Any = fields
    for step in re.findall(r"\w+", where):
        mapping = mapping[int(step) if step.isdigit() else step]
    value_type: Any = str | list[str] if where.endswith("when") else Decimal | None
    for key, value in mapping.items():
        try:
            msgspec.convert(value, value_type)
        except msgspec.ValidationError:
            return Invalid(refusal.message, f"{where}.{key[:MAX_ID_LENGTH]}")
    return refusal


def _check_prices(definition: Definition) -> None:
    has_token_price = False
    for where, prices in definition.price_lists().items():
        _check_price_list(prices, where)
        has_token_price |= any(name in TOKENS for name in prices)
    for index, window in enumerate(definition.time_prices):
        for name in window.prices:
            if name not in TOKENS:
                raise Invalid(_("A time window can set token prices only."), f"time_prices[{index}].prices.{name}")
    if has_token_price:
        for name in ("input_text", "output_text"):
            if name not in definition.prices:
                raise Invalid(_("This price is required of a model that has any token price."), f"prices.{name}")
    if not definition.prices:
        raise Invalid(_("A model needs at least one price."), "prices")


def _check_price_list(prices: Prices, where: str) -> None:
    """Also drops the unset prices, and normalises the rest."""
    if len(prices) > MAX_PRICES:
        raise Invalid(_("There can be at most %d prices.") % MAX_PRICES, where)
    for name, price in list(prices.items()):
        param = f"{where}.{name[:MAX_ID_LENGTH]}"
        if not is_unit(name):
            raise unknown_unit(name, param)
        if price is None:
            del prices[name]
        else:
            prices[name] = _number(price, MAX_YUAN, PRICE_DECIMALS, param)


def _check_length_rules(definition: Definition) -> None:
    if definition.tiers and definition.segments:
        raise Invalid(_("A model has tiers or segments, not both."), "segments")
    if len({segment.above for segment in definition.segments}) < len(definition.segments):
        raise Invalid(_("Two segments start at the same length."), "segments")
    for index, tier in enumerate(definition.tiers):
        _check_bounds(tier, f"tiers[{index}]")


def _check_bounds(rule: Tier | Variant, where: str) -> None:
    for length in ("input", "output", "total"):
        least, most = getattr(rule, f"min_{length}") or 0, getattr(rule, f"max_{length}")
        if most is not None and most <= least:
            raise Invalid(_("The upper bound must be above the lower one."), f"{where}.max_{length}")


def _check_no_tier_is_hidden(tiers: list[Tier]) -> None:
    earlier: list[Lengths] = []
    for index, tier in enumerate(tiers):
        lengths, where = Lengths.of(tier), f"tiers[{index}]"
        if lengths.is_empty:
            raise Invalid(_("No call can be within all of these bounds."), where)
        if hiding := lengths.hidden_by(earlier):
            message = _(
                "Tier %(hidden)d can never apply, because tier %(hiding)s comes first and takes all of its calls. "
                "Put it earlier, or narrow the bounds."
            )
            numbers = {"hidden": index + 1, "hiding": " + ".join(str(place + 1) for place in hiding)}
            raise Invalid(message % numbers, where)
        earlier.append(lengths)


def _check_variant(variant: Variant, where: str) -> None:
    """Also puts the options' names in lower case."""
    _check_bounds(variant, where)
    lengths = Lengths.of(variant)
    if lengths.is_empty:
        raise Invalid(_("No call can be within all of these bounds."), where)
    where = f"{where}.when"
    if not variant.when and lengths == EVERY_LENGTH:
        raise Invalid(_("A variant needs an option to test, or a bound."), where)
    if len(variant.when) > MAX_OPTIONS:
        raise Invalid(_("There can be at most %d options.") % MAX_OPTIONS, where)
    when = {}
    for name, wanted in variant.when.items():
        values = [wanted] if isinstance(wanted, str) else wanted
        if not 1 <= len(values) <= MAX_VALUES or not all(map(str.strip, values)):
            raise Invalid(_("Give each option from 1 to %d values, none of them blank.") % MAX_VALUES, where)
        for value in values:
            check_option(name, value, where)
        if name.lower() in when:
            raise Invalid(_("This option is named twice."), f"{where}.{name}")
        when[name.lower()] = wanted
    variant.when = when


def _check_windows(windows: Sequence[Window], name: str) -> None:
    for index, window in enumerate(windows):
        for end in ("start", "end"):
            try:
                second_of_day(getattr(window, end))
            except ValueError:
                raise Invalid(_("Give a time of day as HH:MM."), f"{name}[{index}].{end}") from None
    spans = [list(window.spans()) for window in windows]
    for first, second in combinations(range(len(windows)), 2):
        if _any_overlap(spans[first], spans[second]):
            numbers = {"first": first + 1, "second": second + 1}
            raise Invalid(_("Windows %(first)d and %(second)d overlap.") % numbers, f"{name}[{second}]")


def _any_overlap(ours: list[range], theirs: list[range]) -> bool:
    return any(our.start < their.stop and their.start < our.stop for our in ours if our for their in theirs if their)


def _check_factors(definition: Definition) -> None:
    _check_factor(definition, "multiplier")
    _check_factor(definition, "chars_per_token")
    if definition.chars_per_token < Decimal("0.01"):
        raise Invalid(_("A token must be at least 0.01 characters."), "chars_per_token")
    for index, window in enumerate(definition.time_multipliers):
        for lane in get_args(Lane):
            _check_factor(window, lane, f"time_multipliers[{index}].")
    for index, variant in enumerate(definition.variants):
        _check_factor(variant, "factor", f"variants[{index}].")


def _check_factor(owner: object, field: str, where: str = "") -> None:
    if (factor := getattr(owner, field)) is not None:
        setattr(owner, field, _number(factor, MAX_FACTOR, FACTOR_DECIMALS, where + field))


def _number(value: Decimal, most: int, decimals: int, param: str) -> Decimal:
    if not value.is_finite() or not 0 <= value <= most:
        raise Invalid(_("This must be a number from 0 to %s: it cannot be negative.") % f"{most:,}", param)
    value = EXACT.normalize(value).copy_abs()
    if int(value.as_tuple().exponent) < -decimals:
        raise Invalid(_("This can have at most %d decimals.") % decimals, param)
    return value
