"""Serializers that refuse what they do not understand."""

from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db import models
from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.days import start_of
from common.limits import EARLIEST_TIME, LATEST_TIME, MAX_ID_LENGTH, MAX_NOTE_LENGTH, MAX_ROW_ID
from common.models import FACTOR_DECIMALS, MAX_FACTOR, no_control_characters

DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS = 100, 1000
MAX_ITEMS = 1000  # in a list or an object that has no limit of its own


class IdField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_ID_LENGTH, trim_whitespace=False, **options)
        self.validators.append(no_control_characters)


class RowIdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=MAX_ROW_ID, **options)


class NoteField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_NOTE_LENGTH, **options)


class FactorField(serializers.DecimalField):
    def __init__(self, *, max_value: Any = MAX_FACTOR, **options: Any) -> None:
        options |= {"max_digits": None, "decimal_places": FACTOR_DECIMALS, "min_value": Decimal(0)}
        super().__init__(max_value=Decimal(max_value), normalize_output=True, **options)

    def quantize(self, value: Decimal) -> Decimal:
        return value  # rounding an absurd exponent would raise before the bounds could refuse it


class TimeField(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        if timezone.is_naive(value):
            raise serializers.ValidationError("Give the time with its offset, as in 2026-09-01T10:00:00+08:00.")
        if not EARLIEST_TIME <= value <= LATEST_TIME:
            raise serializers.ValidationError(f"The year must be from {EARLIEST_TIME.year} to {LATEST_TIME.year - 1}.")
        return super().enforce_timezone(value)


@extend_schema_field({"type": "string", "anyOf": [{"format": "date"}, {"format": "date-time"}]})
class PeriodBound(TimeField):
    """A time, or a whole day on the site's clock."""

    def __init__(self, *, is_end: bool, required: bool = False, **options: Any) -> None:
        self.is_end = is_end
        super().__init__(required=required, **options)

    def to_internal_value(self, value: Any) -> datetime:
        try:
            day = date.fromisoformat(value := str(value))
        except ValueError:
            # An unescaped + in a query arrives as a space.
            return super().to_internal_value(value[:11] + value[11:].replace(" ", "+"))
        return self.enforce_timezone(start_of(day)) + timedelta(days=self.is_end)


@extend_schema_field(str)
class GroupByField(serializers.Field):
    def __init__(self, groups: Collection[str], **options: Any) -> None:
        self.groups = groups
        super().__init__(help_text=f"Any of {', '.join(groups)}, separated by commas", **options)

    def to_internal_value(self, data: Any) -> Any:
        chosen = tuple(dict.fromkeys(name.strip() for name in data.split(",")))
        if not set(chosen) <= set(self.groups):
            raise serializers.ValidationError(f"Choose from {', '.join(self.groups)}.")
        return chosen

    def to_representation(self, value: Any) -> str:
        return ",".join(value)


class Strict(serializers.Serializer):
    def to_internal_value(self, data: Any) -> Any:
        for name in data if isinstance(data, Mapping) else ():
            if name not in self.fields:
                raise serializers.ValidationError({name[:MAX_ID_LENGTH]: "Unknown field."})
            if self.fields[name].read_only:
                raise serializers.ValidationError({name: "This field is read-only."})
            self._check_length(name, data[name])
        return super().to_internal_value(data)

    def _check_length(self, name: str, value: Any) -> None:
        """DRF checks every item of a list before its length, which takes seconds for a body full of them."""
        if isinstance(value, list | dict):
            most = getattr(self.fields[name], "max_length", None) or MAX_ITEMS
            if len(value) > most:
                raise serializers.ValidationError({name: f"This can have at most {most:,} items."})


class StrictModel(Strict, serializers.ModelSerializer):
    serializer_field_mapping = serializers.ModelSerializer.serializer_field_mapping | {
        models.DateTimeField: TimeField,
        models.DecimalField: FactorField,
    }


class Query(Strict):
    """A query string. Each field's `source` is its ORM lookup. `from_` stands for `from`, which Python reserves."""

    def get_fields(self) -> dict[str, Any]:
        return {name.removesuffix("_"): field for name, field in super().get_fields().items()}


class AccountQuery(Query):
    account = IdField(required=False)


class PageQuery(Query):
    cursor = serializers.CharField(required=False)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_ROWS, default=DEFAULT_PAGE_ROWS)
