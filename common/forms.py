"""Form fields for the admin and the console. A field's `unit` is shown beside it.

Every number, day and time on both sites is one of these fields, so that it reads what a Chinese keyboard types.
"""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from common.days import end_of, start_of
from common.limits import EARLIEST_TIME, LATEST_TIME, MAX_ID_LENGTH, MAX_NOTE_LENGTH
from common.models import FACTOR_DECIMALS, MAX_FACTOR, no_control_characters

# Not NFKC, which would also read "10²" as 102.
_HALF_WIDTH = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)}
    | {"。": ".", "｡": ".", "−": "-", "　": " "}
)
_NUMBER = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?", re.ASCII)


def half_width(typed: Any) -> Any:
    """Full-width letters, digits and punctuation as their ASCII twins. What is not text is left as it is."""
    return typed.translate(_HALF_WIDTH).strip() if isinstance(typed, str) else typed


class IdField(forms.CharField):
    default_validators = [no_control_characters]

    def __init__(self, *, max_length: int = MAX_ID_LENGTH, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)


class NoteField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_NOTE_LENGTH, **options)


class NamesField(forms.CharField):
    """A list, typed with line breaks or with commas of either width between its entries."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        entries = re.split(r"[\r\n,;、]", half_width(self.prepare_value(value) or ""))
        return [entry.strip() for entry in entries if entry.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class NumberInput(forms.TextInput):
    """A text box, since a browser's number box drops what it does not know: there, 100。50 becomes 10050.

    It is drawn without a template, since a price form has hundreds.
    """

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        own = {"type": "text", "name": name, "value": self.format_value(value)}
        return format_html("<input{}>", flatatt(self.build_attrs(self.attrs, attrs) | own))


class TypedField(forms.Field):
    """Reads full-width characters."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(half_width(value))


class _TypedNumber(TypedField):
    """Also reads commas between thousands. Any other comma is refused: 100,50 may mean 100.50."""

    widget = NumberInput
    keypad = "decimal"

    def __init__(self, *, unit: Any = "", signed: bool = False, **options: Any) -> None:
        self.unit, self.signed = unit, signed
        super().__init__(**options)

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {} if self.signed else {"inputmode": self.keypad}  # a phone's keypad has no minus

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            value = half_width(value)
            if not _NUMBER.fullmatch(value):
                raise forms.ValidationError(self.error_messages["invalid"], "invalid")
            value = value.replace(",", "")
        return super().to_python(value)


class CountField(_TypedNumber, forms.IntegerField):
    keypad = "numeric"


class NumberField(_TypedNumber, forms.DecimalField):
    def prepare_value(self, value: Any) -> Any:
        return f"{value.normalize():f}" if isinstance(value, Decimal) else value


class FactorField(NumberField):
    def __init__(self, *, most: int = MAX_FACTOR, unit: Any = "×", **options: Any) -> None:
        super().__init__(min_value=0, max_value=most, decimal_places=FACTOR_DECIMALS, unit=unit, **options)


class DayField(TypedField, forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    default_validators = [MinValueValidator(EARLIEST_TIME.date()), MaxValueValidator(LATEST_TIME.date())]


class ClockField(TypedField, forms.TimeField):
    widget = forms.TimeInput({"type": "time"}, "%H:%M")


class MomentField(TypedField, forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")
    default_validators = [MinValueValidator(EARLIEST_TIME), MaxValueValidator(LATEST_TIME)]


class Days(forms.Form):
    """For a form with two optional day fields, which `day_fields` names: a first and a last day, both included."""

    day_fields = ("since", "until")

    def clean(self) -> None:
        first, last = self.days()
        if first and last and last < first:
            self.add_error(self.day_fields[1], _("The period ends before it starts."))

    def days(self) -> tuple[date | None, date | None]:
        first, last = map(self.cleaned_data.get, self.day_fields)
        return first, last

    def bounds(self) -> tuple[datetime | None, datetime | None]:
        """The period's first instant, and the first one after it."""
        first, last = self.days()
        return start_of(first) if first else None, end_of(last) if last else None
