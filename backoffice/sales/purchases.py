from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, Facts, PeriodFilter, ReadOnlyAdmin, Table
from backoffice.base.columns import account_column, yuan_column
from backoffice.base.confirming import rehearsal
from common import db, keyset
from common.export import csv_response
from common.forms import IdField, NoteField
from ledger.money import to_yuan
from ledger.templatetags.money import yuan
from pricing.memberships import memberships_of, timeline
from pricing.models import Plan
from sales.purchases import undoing
from sales.purchases.models import Purchase
from wallets.credits import allowance_used


class PurchaseFilter(PeriodFilter):
    account = IdField(label=_("account"))
    plan = IdField(label=_("VIP plan"))
    lookups = {"plan": "plan__name"}


class UndoPurchase(ActionPage):
    slug, title, icon = "undo", _("Undo the purchase"), "undo"
    intro = _("The whole price returns to the wallet, and the plan ends now. Calls that it priced stay as they are.")
    permission, of_row, is_dangerous = "purchases.add_undoing", True, True

    class form_class(forms.Form):
        reason = NoteField(label=_("reason"))

    @classmethod
    def suits(cls, purchase: Purchase) -> bool:
        return not purchase.undone_at

    def blocks(self) -> list[Any]:
        """What the customer will be left with."""
        if self.row.undone_at:
            return []
        with rehearsal():
            undoing.undo(self.row, "rehearsal", self.actor)
            now = db.now()
            ahead = timeline(memberships_of(self.row.account, now), now)
        plans = Plan.objects.in_bulk({stretch.plan_id for stretch in ahead})
        columns = [
            Column(_("VIP plan"), lambda stretch: plans[stretch.plan_id].name),
            Column(_("starts at"), lambda stretch: stretch.starts_at),
            Column(_("ends at"), lambda stretch: stretch.ends_at),
        ]
        facts = {_("account"): self.row.account_id, _("Returned to the wallet"): yuan(self.row.price_micro)}
        if used_micro := allowance_used(self.row.membership_id):
            facts[_("Allowance already used, which is not taken back")] = yuan(used_micro)
        return [Facts.of(facts), Table(columns, ahead, _("The customer's plans afterwards"))]

    def perform(self, form: Any) -> str:
        undoing.undo(self.row, form.cleaned_data["reason"], self.actor)
        return _("The purchase is undone, and %s is back in the wallet.") % yuan(self.row.price_micro)


@admin.register(Purchase)
class PurchaseAdmin(ReadOnlyAdmin):
    columns = [
        "created_at",
        account_column(),
        "plan",
        yuan_column(_("price"), "price_micro"),
        "days",
        Column(_("starts at"), lambda purchase: purchase.membership.starts_at),
        Column(_("ends at"), lambda purchase: purchase.membership.ends_at),
        Column(_("undone at"), lambda purchase: purchase.undone_at),
    ]
    facts = [*columns, "reference", Column(_("reason"), lambda row: row.undone_at and row.undoing.reason, "wrap")]
    filter_form = PurchaseFilter
    pages = [UndoPurchase]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Purchase]:
        return super().get_queryset(request).select_related("plan", "membership", "undoing")

    @staticmethod
    def export(purchases: QuerySet[Purchase]) -> StreamingHttpResponse:
        rows = (
            [row.created_at, row.account_id, row.plan.name, to_yuan(row.price_micro), row.days, row.undone_at]
            for row in keyset.for_export(purchases)
        )
        return csv_response("purchases.csv", ["time", "account", "plan", "price", "days", "undone_at"], rows)
