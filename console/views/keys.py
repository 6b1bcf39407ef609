from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_POST

from accounts import self_service, tokens
from accounts.models import Account, Period
from common.days import end_of
from common.forms import DayField, NamesField
from common.limits import MAX_ID_LENGTH
from console.forms import CapForm, posted
from console.guard import actor, customer_page
from console.paging import page_of
from ledger.money import plain
from pricing.models import ServiceLine
from wallets.meters import Meters, key_meter


class LineField(forms.ModelChoiceField):
    def label_from_instance(self, line: Any) -> str:
        return " · ".join(filter(None, [line.name, f"× {plain(line.factor)}", line.description]))


class KeyForm(CapForm):
    field_order = ["name"]
    name = forms.CharField(label=_("Name"), max_length=MAX_ID_LENGTH)
    last_day = DayField(label=_("Last day (optional)"), required=False)
    line = LineField(
        ServiceLine.objects.all(), label=_("Line"), required=False, empty_label=pgettext_lazy("line", "Standard")
    )
    models = NamesField(
        label=_("Only these models"), required=False, help_text=_("Blank: any model. A name may end in *.")
    )
    addresses = NamesField(
        label=_("Only from these IP addresses"),
        required=False,
        help_text=_("Blank: any address. A range is like 203.0.113.0/24."),
    )
    may_buy_plans = forms.BooleanField(
        label=_("This key may buy and renew plans"),
        required=False,
        help_text=_("With your cash, through the API. Calling models does not need it. A key with a cap never may."),
    )
    field_for_param = {"expires_at": "last_day"}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not ServiceLine.objects.exists():
            del self.fields["line"]

    def changes(self) -> dict[str, Any]:
        changes = dict(self.cleaned_data)
        day = changes.pop("last_day")
        if "last_day" in self.changed_data:  # otherwise an expiry in the middle of a day would move to its end
            changes["expires_at"] = day and end_of(day)
        return changes


class NewKeyForm(KeyForm):
    """Short enough for one row. The key's own page has the rest."""

    models = addresses = may_buy_plans = None  # type: ignore[assignment]


@customer_page
def keys(request: HttpRequest, account: Account) -> HttpResponse:
    form, secret = NewKeyForm(posted(request)), None
    if form.is_valid():
        with form.showing_refusals():
            # Shown in this answer: to redirect first, the secret would have to be stored.
            secret = self_service.create_key(account, actor(account), **form.changes())[1]
            form = NewKeyForm()
    page = page_of(request, account.keys.order_by("-id"))
    meters = Meters.load([key_meter(key.pk) for key in page.rows])
    for key in page.rows:
        key.state = tokens.key_state(key)
        key.month_micro = meters.spent(key_meter(key.pk), Period.MONTHLY)
        key.capped_micro = meters.spent(key_meter(key.pk), key.cap_period)
    return render(request, "console/keys.html", {"form": form, "secret": secret, "page": page})


@customer_page
def key(request: HttpRequest, account: Account, pk: int) -> HttpResponse:
    found = get_object_or_404(account.keys, pk=pk, revoked_at=None)
    last_day = found.expires_at and timezone.localdate(found.expires_at - timedelta.resolution)
    form = KeyForm(posted(request), initial=vars(found) | {"last_day": last_day, "line": found.line_id})
    if form.is_valid():
        with form.showing_refusals():
            tokens.update_key(found, actor(account), **form.changes())
            messages.success(request, _("Saved."))
            return redirect("console:keys")
    return render(request, "console/key.html", {"form": form, "key": found})


@require_POST
@customer_page
def revoke(request: HttpRequest, account: Account, pk: int) -> HttpResponse:
    tokens.revoke_key(get_object_or_404(account.keys, pk=pk), actor(account))
    messages.success(request, _("The key is revoked."))
    return redirect("console:keys")
