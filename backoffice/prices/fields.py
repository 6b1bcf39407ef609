"""The fields of the price forms."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from django import forms
from django.utils.functional import lazy
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.forms import CountField, IdField, NumberField, TypedField, half_width
from common.limits import MAX_COUNT, MAX_YUAN
from pricing.definition import PRICE_DECIMALS
from pricing.units import unit_of
from pricing.wording import condition_text, priced_per

MAX_OPTIONS_LENGTH = 10_000


def price_field(counter: str) -> NumberField:
    unit = lazy(_price_unit, SafeString)(counter)
    bounds: dict[str, Any] = {"min_value": 0, "max_value": MAX_YUAN, "decimal_places": PRICE_DECIMALS}
    return NumberField(label=unit_of(counter).label, required=False, unit=unit, **bounds)


def _price_unit(counter: str) -> SafeString:
    # The style sheet shows whichever currency is chosen on the page.
    return format_html('<i class="cny">{}</i><i class="usd">{}</i> / {}', _("yuan"), _("USD"), priced_per(counter))


def quantity_field(counter: str) -> forms.Field:
    unit = unit_of(counter)
    if unit.decimals:
        return NumberField(
            label=unit.label, required=False, min_value=0, max_value=MAX_COUNT, decimal_places=unit.decimals
        )
    return LengthField(unit.label, unit=None if unit.is_token else "")


class LengthField(CountField):
    def __init__(self, label: Any, *, required: bool = False, unit: Any = None, **options: Any) -> None:
        super().__init__(label=label, required=required, min_value=0, max_value=MAX_COUNT, **options)
        self.unit = pgettext_lazy("unit", "tokens") if unit is None else unit


class TimeOfDayField(TypedField, IdField):
    """Text, since a browser's time box cannot hold 24:00. The definition checks it."""


class WeekdayBoxes(forms.CheckboxSelectMultiple):
    """Drawn without templates, of which Django's own widget takes fifteen for each window."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        ticked = self.format_value(value) or ()
        boxes = ((name, day, " checked" if str(day) in ticked else "", label) for day, label in self.choices)
        box = '<label><input type="checkbox" name="{}" value="{}"{}> {}</label>'
        return format_html("<div>{}</div>", format_html_join("", box, boxes))


class OptionsField(TypedField, forms.CharField):
    """`quality=high, size=1024x1536|1536x1024`, as a variant's `when`. Values with punctuation are given as JSON."""

    def __init__(self, *, example: str, **options: Any) -> None:
        widget = forms.TextInput({"placeholder": example, "spellcheck": "false"})
        super().__init__(widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        names = [name for values in value.values() for name in ([values] if isinstance(values, str) else values)]
        is_plain = all(half_width(name) == name and not re.search("[,;、|=]", name) for name in names)
        return condition_text(value) if is_plain else json.dumps(value)

    def clean(self, value: Any) -> dict[str, str | list[str]]:
        return read_options(super().clean(value))


def read_options(text: str) -> dict[str, str | list[str]]:
    if len(text) > MAX_OPTIONS_LENGTH:
        raise forms.ValidationError(_("This is too long."))
    options: dict[str, str | list[str]] = {}
    if text.startswith("{"):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text, type=dict[str, str | list[str]])
    for piece in filter(str.strip, re.split("[,;、]", text)):
        name, _equals, typed = (part.strip() for part in piece.partition("="))
        values = [value.strip() for value in typed.split("|")]
        if not name or not all(values) or "=" in typed or name in options:
            example = "quality=high, size=1024x1536|1536x1024"
            raise forms.ValidationError(_("Name each option once, with commas between them, as in %s.") % example)
        options[name] = values if len(values) > 1 else values[0]
    return options
