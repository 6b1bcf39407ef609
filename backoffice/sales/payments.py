from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import StreamingHttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, PeriodFilter, ReadOnlyAdmin, badge
from backoffice.base.columns import account_column, team_column, yuan_column
from common import keyset
from common.export import csv_response
from common.forms import IdField, NoteField
from ledger.money import to_yuan
from sales.payments import follow_up
from sales.payments.models import Order, Status, Via

STATES = {
    Status.PENDING.value: Q(paid_at=None, expires_at__gt=Now()),
    Status.PAID.value: Q(paid_at__isnull=False),
    Status.EXPIRED.value: Q(paid_at=None, expires_at__lte=Now()),
    "mismatched": Q(is_mismatched=True),
}
MISMATCHED = _("Mismatched")


class OrderFilter(PeriodFilter):
    lookups = {"number": lambda number: Q(pk=number) | Q(trade_number=number), "state": STATES.__getitem__}

    number = IdField(label=_("Order or trade number"))
    account = IdField(label=_("Account"))
    team = IdField(label=_("Team"))
    provider = forms.ChoiceField(label=_("Payment provider"), choices=[("", _("All")), *Via.choices])
    state = forms.ChoiceField(label=_("Status"), choices=[("", _("All")), *Status.choices, ("mismatched", MISMATCHED)])


class AskProvider(ActionPage):
    slug, icon, of_row, permission = "ask", "sync", True, "payments.query_order"
    title = _("Ask the provider")
    intro = _("If the provider says that this order is paid, its wallet is credited. That can happen only once.")

    @classmethod
    def suits(cls, row: Order) -> bool:
        return not row.paid_at

    def perform(self, form: Any) -> str:
        if follow_up.ask_now(self.row):
            return gettext("The order is paid and its wallet is credited.")
        return gettext("The provider says that this order is not paid.")


class CloseMismatch(ActionPage):
    slug, icon, of_row, permission = "close", "check", True, "payments.query_order"
    title = _("Mark as dealt with")
    intro = _(
        "This moves no money. Refund the payer at the provider, or adjust the wallet, and say here which you did."
    )

    class form_class(forms.Form):
        note = NoteField(label=_("Note"))

    @classmethod
    def suits(cls, row: Order) -> bool:
        return row.is_mismatched

    def perform(self, form: Any) -> str:
        follow_up.close_mismatch(self.row, form.cleaned_data["note"], self.actor)
        return gettext("Marked as dealt with.")


def _status(order: Order) -> str:
    if order.is_mismatched:
        return badge(MISMATCHED, "bad")
    return badge(order.status.label, {Status.PAID: "good", Status.PENDING: "warn"}.get(order.status, ""))


def _orders_csv(orders: QuerySet[Order]) -> StreamingHttpResponse:
    names = ("number", "created_at", "paid_at", "account_id", "team_id", "provider", "merchant", "trade_number")
    rows = (
        [*(getattr(order, name) for name in names), order.status.value, to_yuan(order.amount_micro)]
        for order in keyset.stream(orders)
    )
    return csv_response("payment-orders.csv", [*(name.removesuffix("_id") for name in names), "status", "amount"], rows)


@admin.register(Order)
class OrderAdmin(ReadOnlyAdmin):
    columns = [
        "number",
        "created_at",
        account_column(),
        team_column(),
        "provider",
        Column(_("Status"), _status),
        yuan_column(_("amount"), "amount_micro"),
    ]
    facts = [
        *columns,
        Column(_("payment method"), lambda order: order.method_name),
        *("merchant", "trade_number", "paid_at", "expires_at", "next_query_at", "problem"),
    ]
    ordering = ["-created_at", "-number"]
    filter_form = OrderFilter
    pages = [AskProvider, CloseMismatch]
    export = staticmethod(_orders_csv)
