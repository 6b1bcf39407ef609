from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.decimals import EXACT
from common.errors import Invalid
from ledger.money import format_yuan, to_micro


@extend_schema_field({"type": "string", "format": "decimal", "description": "Yuan", "examples": ["12.500000"]})
class YuanField(serializers.Field):
    """Yuan in the API, micro-yuan in Python."""

    def to_internal_value(self, data: Any) -> int:
        try:
            return to_micro(EXACT.create_decimal(str(data).strip()))
        except ArithmeticError:
            raise serializers.ValidationError("Give an amount of yuan, as a number or a string.") from None
        except Invalid as refusal:
            raise serializers.ValidationError(refusal.message) from None

    def to_representation(self, value: int) -> str:
        return format_yuan(value)
