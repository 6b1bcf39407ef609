from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, PeriodFilter, ReadOnlyAdmin
from backoffice.base.columns import account_column, yuan_column
from common import keyset
from common.export import csv_response
from common.forms import IdField
from ledger.money import to_yuan
from sales.purchases.models import Purchase


class PurchaseFilter(PeriodFilter):
    account = IdField(label=_("account"))
    plan = IdField(label=_("VIP plan"))
    lookups = {"plan": "plan__name"}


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
    ]
    facts = [*columns, "reference"]
    filter_form = PurchaseFilter

    def get_queryset(self, request: HttpRequest) -> QuerySet[Purchase]:
        return super().get_queryset(request).select_related("plan", "membership")

    @staticmethod
    def export(purchases: QuerySet[Purchase]) -> StreamingHttpResponse:
        rows = (
            [row.created_at, row.account_id, row.plan.name, to_yuan(row.price_micro), row.days]
            for row in keyset.stream(purchases)
        )
        return csv_response("purchases.csv", ["time", "account", "plan", "price", "days"], rows)
