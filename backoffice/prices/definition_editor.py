"""All the forms of a page that edits a price definition: a model's, or a deal's."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from backoffice.prices.below_cost import AsksBelowCost
from backoffice.prices.calculator import SampleForm
from backoffice.prices.fields import read_options
from backoffice.prices.forms import NEW_TOOL, RULE_FORMS, DefinitionForm, Rules, TierForm, posted_names
from common.errors import Refusal
from pricing.definition import parse_definition
from pricing.options import MAX_COMBINATIONS_LISTED, uncovered
from pricing.units import LABELS, is_unit
from pricing.wording import condition_text


class Editor:
    """`head` is the form for all that is not the definition."""

    def __init__(
        self, data: QueryDict | None, head: forms.Form, stored: dict[str, Any], *, has_calculator: bool = True
    ) -> None:
        names = posted_names(data)
        self.head, self.stored = head, stored
        self.definition = DefinitionForm(data, {} if data else stored, in_use=names.get("", ()))
        self.rules = {form.part: Rules(form, data, stored) for form in RULE_FORMS}
        priced = [name for name in self.definition.shown_counters if self.definition[name].value() not in (None, "")]
        self.sample = SampleForm.for_prices(data, priced, names.get("sample", [])) if has_calculator else None

    def spares(self) -> forms.Form:
        """Every field that the page's script may add to a part."""
        return TierForm(in_use=[*LABELS, NEW_TOOL, *TierForm.rare])

    def _parts(self) -> list[forms.Form]:
        return [self.definition, *(form for rules in self.rules.values() for form in rules.forms)]

    def has_errors(self) -> bool:
        return any(form.errors for form in (self.head, *self._parts()))

    def is_valid(self) -> bool:
        return not self.has_errors()

    def has_sound_parts(self) -> bool:
        return not any(form.errors for form in self._parts())

    def fields(self) -> dict[str, Any]:
        """The whole definition. What is blank on the page is unset."""
        lists = {part: [rule for _place, rule in rules.stored()] or None for part, rules in self.rules.items()}
        return self.definition.as_stored() | lists

    def uncovered(self) -> list[str]:
        """The combinations that no variant covers. A blank at the end stands for more."""
        if not self.rules["variants"].forms or not self.has_sound_parts():
            return []
        try:
            definition = parse_definition(
                self.fields() if self.definition.is_bound else self.stored, before=self.stored
            )
        except Refusal:
            return []
        found = list(map(condition_text, uncovered(definition)))
        return found if len(found) < MAX_COMBINATIONS_LISTED else [*found, ""]

    def show(self, refusal: Refusal) -> None:
        """Put a refusal on the field that its `param`, such as `tiers[1].prices.cache_read`, leads to."""
        param, message = refusal.param or "", refusal.message
        candidates: list[forms.Form] = [self.head, self.definition, *([self.sample] if self.sample else [])]
        if param.startswith("prices"):
            candidates = [self.definition]
        if rule := re.match(r"(\w+)\[(\d+)\]\.?", param):
            rules, param = self.rules[rule[1]], param[rule.end() :]
            places = [place for place, _stored in rules.stored()]
            candidates = [rules.forms[places[int(rule[2])]]]
            if not param and len(places) > len(rules.forms):
                # The message numbers the stored windows, of which a night is two.
                message = re.sub(r"\d+", lambda number: str(places[int(number[0]) - 1] + 1), message)
        name = param.removeprefix("prices.") if param.startswith("prices.") else param.partition(".")[0]
        form = next((form for form in candidates if name in form.fields), None)
        (form or candidates[0]).add_error(name if form else None, message)


class EditorPage(AsksBelowCost):
    template_name = "admin/pricing/editor.html"
    price_advice: Any = ""

    def show_refusal(self, form: Editor, refusal: Refusal) -> None:
        form.show(refusal)


def with_missing_price(stored: dict[str, Any], missing: str) -> dict[str, Any]:
    """Adds a blank price or variant for what a receipt calls unpriced: `tool.file_search` or `service_tier=flex`."""
    if is_unit(missing):
        return stored | {"prices": {missing: None} | stored.get("prices", {})}
    try:
        when, variants = read_options(missing), stored.get("variants", [])
    except forms.ValidationError:
        return stored
    if not when or any(variant.get("when") == when for variant in variants):
        return stored
    return stored | {"variants": [*variants, {"when": when}]}
