"""How one price definition differs from another, for a preview."""

from collections import defaultdict
from typing import Any

PARAGRAPH = "; "  # between the base prices and each rule's

_RULES = ("tiers", "segments", "time_prices", "variants")
_LIMITS = ("context_window", "max_output_tokens")
_BOUNDS = {"min": "≥", "max": "<"}


def difference_in_words(before: dict[str, Any], after: dict[str, Any]) -> str:
    """Such as `input_text 2 -> 1; [service_tier=flex] input_text 1 -> 0.5`. `before` is empty for a new model."""
    old, new = _by_condition(before) if before else {}, _by_condition(after)
    paragraphs = []
    for condition in new | old:
        was, becomes = old.get(condition, {}), new.get(condition, {})
        changes = [
            f"{name} {was.get(name, 'none')} -> {becomes.get(name, 'none')}" if before else f"{name} {becomes[name]}"
            for name in becomes | was
            if was.get(name) != becomes.get(name)
        ]
        if changes:
            paragraphs.append(condition + ", ".join(changes))
    return PARAGRAPH.join(paragraphs)


def _by_condition(fields: dict[str, Any]) -> dict[str, dict[str, Any]]:
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    values[""] = {"currency": fields.get("currency") or "CNY"} | _values(fields)
    for kind in _RULES:
        for rule in fields.get(kind) or ():
            values[f"[{_condition(rule)}] "] |= _values(rule) or {"factor": "1"}
    return values


def _values(rule: dict[str, Any]) -> dict[str, Any]:
    return rule.get("prices", {}) | {name: rule[name] for name in ("factor", *_LIMITS) if rule.get(name)}


def _condition(rule: dict[str, Any]) -> str:
    tests = [f"{name}={_any_of(values)}" for name, values in sorted(rule.get("when", {}).items())]
    if "start" in rule:
        tests.append(f"{rule['start']}-{rule['end']}")
    for length in "input", "output", "total":
        tests += [f"{length}{sign}{rule[key]}" for end, sign in _BOUNDS.items() if (key := f"{end}_{length}") in rule]
    tests += [f"{name}={_any_of(rule[name])}" for name in ("above", "days", "except_holidays") if name in rule]
    return " ".join(tests)


def _any_of(values: Any) -> str:
    return "/".join(map(str, values)) if isinstance(values, list) else str(values)
