"""What the console's forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django import forms

from common.errors import Invalid, Refusal
from ledger.money import plain, to_micro, to_yuan


class Form(forms.Form):
    """`{{ form }}` renders it in the console's style."""

    template_name = "console/form.html"

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Turns a service's refusal into an error of this form."""
        try:
            yield
        except Refusal as refusal:
            self.add_error(refusal.param if refusal.param in self.fields else None, refusal.message)


class YuanField(forms.DecimalField):
    """Yuan on the page, micro-yuan in Python."""

    def __init__(self, min_value: Decimal | int = 0, **options: Any) -> None:
        super().__init__(min_value=min_value, **options)

    def prepare_value(self, value: Any) -> Any:
        return plain(to_yuan(value)) if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        amount = super().clean(value)
        try:
            return None if amount is None else to_micro(amount)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message) from None
