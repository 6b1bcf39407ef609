"""Form fields and filters. Any plain Django form suits these pages; a field's `unit` is shown beside it."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.forms.utils import flatatt
from django.http import QueryDict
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


def any_of(choices: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """A filter's choices, after one that filters nothing."""
    return [("", _("All")), *choices]


class FilterForm(forms.Form):
    """Narrows a list. A field is an exact match on its own name, unless `lookups` has a lookup or a function for it.

    Only these fields filter, so that no address can ask for what no index finds.
    """

    lookups: Mapping[str, str | Callable[[Any], Q]] = {}

    def __init__(self, query: QueryDict) -> None:
        data = query.copy()
        super().__init__(data)
        for name, field in self.fields.items():
            field.required = False
            if not query and (default := self[name].initial) is not None:
                data.setlist(name, default if isinstance(default, list) else [default])

    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.is_valid():
            return rows.none()
        return rows.filter(*(self.condition(name, value) for name, value in self.chosen().items()))

    def condition(self, name: str, value: Any) -> Q:
        lookup = self.lookups.get(name, name)
        return Q(**{lookup: value}) if isinstance(lookup, str) else lookup(value)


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


class PeriodFilter(FilterForm, Days):
    """Adds a first and a last day, both included, on the site's clock."""

    time_field = "created_at"

    since = DayField(label=_("From"))
    until = DayField(label=_("To"))

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        self.order_fields([name for name in self.fields if name not in ("since", "until")])

    def condition(self, name: str, value: Any) -> Q:
        if name == "since":
            return Q(**{f"{self.time_field}__gte": start_of(value)})
        if name == "until":
            return Q(**{f"{self.time_field}__lt": end_of(value)})
        return super().condition(name, value)
