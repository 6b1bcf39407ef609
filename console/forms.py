"""What the console's forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.http import Http404, HttpRequest, QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext_lazy

from accounts import logins
from accounts.emails import in_half_width
from accounts.models import Account, Period
from common.addresses import client_address
from common.errors import Refusal
from common.forms import DayField, Days, NumberInput
from console.guard import must_give_password
from ledger.forms import YuanField

# Django's own message, named here because its Chinese catalogue lacks it.
_TOO_SHORT = ngettext_lazy(
    "This password is too short. It must contain at least %d character.",
    "This password is too short. It must contain at least %d characters.",
)


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data, or None to leave it unbound."""
    return request.POST if request.method == "POST" else None


def asked_id(request: HttpRequest) -> str:
    """An id travels in the query, since in a path a browser would tidy away one such as ".."."""
    try:
        return forms.CharField(strip=False).clean(request.GET.get("id"))
    except forms.ValidationError:
        raise Http404 from None


class Form(forms.Form):
    """`{{ form }}` renders it in the console's style."""

    template_name = "console/form.html"
    field_for_param: dict[str, str] = {}  # where a service's name for a value is not the field's

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Turns a service's refusal into an error of this form."""
        try:
            yield
        except Refusal as refusal:
            param = refusal.param or ""
            field = self.field_for_param.get(param, param)
            self.add_error(field if field in self.fields else None, refusal.message)


class PeriodForm(Form, Days):
    day_fields = ("start", "end")
    start = DayField(label=_("From"), required=False)
    end = DayField(label=_("To"), required=False)


class CapForm(Form):
    cap_micro = YuanField(
        label=_("Spending cap (yuan)"),
        required=False,
        min_value=0,
        widget=NumberInput({"placeholder": _("No cap")}),
        help_text=_("It is checked as each call starts, so calls already under way can take spending past it."),
    )
    cap_period = forms.ChoiceField(
        label=_("The cap applies"),
        choices=[(Period.MONTHLY, _("each month")), (Period.DAILY, _("each day")), (Period.LIFETIME, _("in all"))],
    )


def password_field(label: Any, autocomplete: str, **options: Any) -> forms.CharField:
    return forms.CharField(
        label=label, strip=False, widget=forms.PasswordInput({"autocomplete": autocomplete}), **options
    )


class _EmailField(forms.EmailField):
    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and in_half_width(value))


def email_field(**options: Any) -> forms.EmailField:
    widget = forms.EmailInput({"autocomplete": "email"})
    return _EmailField(label=_("Email"), max_length=254, widget=widget, **options)


class GuardedForm(Form):
    """For a change that could take the account from its owner. It asks for the password where one must be given."""

    current = password_field(_("Current password"), "current-password")

    def __init__(self, request: HttpRequest, account: Account, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.account, self.client = account, client_address(request)
        if not must_give_password(request, account):
            del self.fields["current"]

    def confirm_password(self) -> None:
        if "current" in self.fields:
            logins.confirm_password(self.account, self.cleaned_data["current"], self.client)


class NewPasswordForm(Form):
    password = password_field(
        _("New password"),
        "new-password",
        validators=[validate_password],
        help_text=_("At least 8 characters, and not only digits."),
    )
    again = password_field(_("Repeat the password"), "new-password")

    def clean(self) -> None:
        if len({self.cleaned_data[name] for name in ("password", "again") if name in self.cleaned_data}) > 1:
            self.add_error("again", _("The two passwords differ."))
