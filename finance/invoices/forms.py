"""What the console's and the admin's forms share."""

from datetime import date
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Owner
from finance.invoices import bills


class MonthField(forms.RegexField):
    """It offers the months that have a bill, and takes any from the address."""

    def __init__(self) -> None:
        invalid = {"invalid": _("Give a month such as 2026-09.")}
        super().__init__(bills.MONTH_PATTERN, label=_("Month"), widget=forms.Select, error_messages=invalid)

    def clean(self, value: Any) -> date:
        return bills.month_named(super().clean(value))


class MonthForm(forms.Form):
    """With no month asked for, it is the last one that has ended, or for a newcomer the present one."""

    month = MonthField()

    def __init__(self, owner: Owner, asked: str | None) -> None:
        months = [f"{month:%Y-%m}" for month in bills.months_of(owner)]
        present, *ended = months
        chosen = asked or next(iter(ended), present)
        super().__init__({"month": chosen})
        if self.is_valid():
            months = sorted({*months, chosen}, reverse=True)
        self.fields["month"].widget.choices = [(month, month) for month in months]
