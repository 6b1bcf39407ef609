"""The forms that narrow a list."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from common.days import end_of, start_of
from common.forms import DayField, Days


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

    def described(self) -> dict[Any, Any]:
        """The filters in force, by their labels."""
        described = {}
        for name, value in self.chosen().items():
            field = self.fields[name]
            described[field.label] = dict(getattr(field, "choices", ())).get(value, value)
        return described

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.is_valid():
            return rows.none()
        return rows.filter(*(self.condition(name, value) for name, value in self.chosen().items()))

    def condition(self, name: str, value: Any) -> Q:
        lookup = self.lookups.get(name, name)
        return Q(**{lookup: value}) if isinstance(lookup, str) else lookup(value)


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
