"""Options: what a call says about how it was served, such as its service tier or a picture's size."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, product
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from common.errors import Invalid

if TYPE_CHECKING:
    from pricing.definition import Definition, Variant

Options = dict[str, str]  # normalised, and with absent ones left out

MAX_OPTIONS = 16
MAX_OPTION_LENGTH = 64  # of a name, and of a value
MAX_COMBINATIONS_TRIED = 2000
MAX_COMBINATIONS_LISTED = 50
ABSENT = ""

# Vendors charge for every value of these but the usual one, so a model must name each value that it is sold at.
ALWAYS_PRICED = ("service_tier", "speed", "inference_geo")
_USUAL = frozenset({"auto", "default", "standard", "standard_only", "global", "not_available", "on_demand"})
_NAME = re.compile(rf"[A-Za-z0-9_.-]{{1,{MAX_OPTION_LENGTH}}}")


def normal_value(name: str, value: str) -> str:
    """The one spelling of a value, or ABSENT."""
    value = value.strip().lower()
    if name in ALWAYS_PRICED and value in _USUAL:
        return ABSENT
    return "priority" if (name, value) == ("service_tier", "fast") else value


def normalise(stated: Mapping[str, str] | None) -> Options:
    """Check what a gateway states, or raise Invalid."""
    if not stated:
        return {}
    if len(stated) > MAX_OPTIONS:
        raise Invalid(_("There can be at most %d options.") % MAX_OPTIONS, "options")
    options = {}
    for name, value in stated.items():
        check_option(name, value, "options")
        if normal := normal_value(name.lower(), value):
            options[name.lower()] = normal
    return options


def check_option(name: str, value: str, where: str) -> None:
    if not _NAME.fullmatch(name):
        message = _("An option's name is up to %d letters, digits, dots, hyphens and underscores.")
        raise Invalid(message % MAX_OPTION_LENGTH, where)
    if not isinstance(value, str) or len(value) > MAX_OPTION_LENGTH or not value.isprintable():
        message = _("An option's value is text of up to %d printable characters.")
        raise Invalid(message % MAX_OPTION_LENGTH, f"{where}.{name}")


def tests_of(variant: "Variant") -> dict[str, tuple[str, ...]]:
    """For each option that a variant tests, the normalised values that pass."""
    tests = {}
    for name, wanted in variant.when.items():
        values = [wanted] if isinstance(wanted, str) else wanted
        tests[name] = tuple(normal_value(name, value) for value in values)
    return tests


def passes(options: Options, tests: dict[str, tuple[str, ...]]) -> bool:
    return all(options.get(name, ABSENT) in values for name, values in tests.items())


def named_values(variants: Iterable["Variant"]) -> dict[str, list[str]]:
    """Each option that some variant tests, with the values that are named for it, in the order written."""
    named: dict[str, dict[str, None]] = {}
    for variant in variants:
        for name, values in tests_of(variant).items():
            named.setdefault(name, {}).update(dict.fromkeys(filter(None, values)))
    return {name: list(values) for name, values in named.items()}


def uncovered(definition: "Definition") -> list[Options]:
    """The first combinations of named values that no variant covers. They take the base price."""
    all_tests = [tests_of(variant) for variant in definition.variants]
    tried = islice(_combinations(definition), MAX_COMBINATIONS_TRIED)
    gaps = (options for options in tried if not any(passes(options, tests) for tests in all_tests if tests))
    return list(islice(gaps, MAX_COMBINATIONS_LISTED))


def _combinations(definition: "Definition") -> Iterator[Options]:
    """Only options that some variant tests together are combined: the others stack by themselves."""
    named = named_values(definition.variants)
    for names in dict.fromkeys(tuple(sorted(variant.when)) for variant in definition.variants if variant.when):
        for values in product(*(named[name] for name in names)):
            yield dict(zip(names, values, strict=True))
