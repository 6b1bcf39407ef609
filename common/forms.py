"""Form fields for the admin and the console. A field's `unit` is shown beside it."""

from datetime import datetime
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


class IdField(forms.CharField):
    default_validators = [no_control_characters]

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_ID_LENGTH, **options)


class NoteField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_NOTE_LENGTH, **options)


class NumberInput(forms.NumberInput):
    """Drawn without a template, since a price form has hundreds."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        own = {"type": "number", "name": name, "value": self.format_value(value)}
        return format_html("<input{}>", flatatt(self.build_attrs(self.attrs, attrs) | own))


class NumberField(forms.DecimalField):
    widget = NumberInput

    def __init__(self, *, unit: Any = "", **options: Any) -> None:
        super().__init__(**options)
        self.unit = unit

    def prepare_value(self, value: Any) -> Any:
        return f"{value.normalize():f}" if isinstance(value, Decimal) else value


class FactorField(NumberField):
    def __init__(self, *, most: int = MAX_FACTOR, unit: Any = "×", **options: Any) -> None:
        super().__init__(min_value=0, max_value=most, decimal_places=FACTOR_DECIMALS, unit=unit, **options)


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    default_validators = [MinValueValidator(EARLIEST_TIME.date()), MaxValueValidator(LATEST_TIME.date())]


class MomentField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")
    default_validators = [MinValueValidator(EARLIEST_TIME), MaxValueValidator(LATEST_TIME)]


class Days(forms.Form):
    """For a form with two optional day fields, which `day_fields` names: a first and a last day, both included."""

    day_fields = ("since", "until")

    def clean(self) -> None:
        first, last = map(self.cleaned_data.get, self.day_fields)
        if first and last and last < first:
            self.add_error(self.day_fields[1], _("The period ends before it starts."))

    def bounds(self) -> tuple[datetime | None, datetime | None]:
        """The period's first instant, and the first one after it."""
        first, last = map(self.cleaned_data.get, self.day_fields)
        return start_of(first) if first else None, end_of(last) if last else None
