from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from common.errors import Invalid
from common.forms import NumberField
from ledger.money import to_micro, to_yuan


class YuanField(NumberField):
    """Yuan on the page, micro-yuan in `initial` and `cleaned_data`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(unit=_("yuan"), **options)

    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(to_yuan(value) if isinstance(value, int) else value)

    def clean(self, value: Any) -> int | None:
        amount: Decimal | None = super().clean(value)
        try:
            return None if amount is None else to_micro(amount)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message) from None
