from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, ReadOnlyAdmin, Table, badge, count_up_to, link, url_of
from backoffice.base.blocks import ROWS_A_PAGE
from backoffice.base.columns import MAX_ROWS_TOTALLED, account_column
from backoffice.calls.parked_actions import ParkedFilter, SettleParked
from billing.models import ParkedCall
from common.errors import NoExchangeRate, UnknownModel
from pricing.models import ExchangeRate, PricedModel
from pricing.pricebook import current_pricebook

CAUSES = {UnknownModel.code: _("The model has no price"), NoExchangeRate.code: _("No exchange rate")}


@admin.register(ParkedCall)
class ParkedCallAdmin(ReadOnlyAdmin):
    intro = _("These calls were served but could not be priced. Supply what is missing, then settle them.")
    ordering = ["-occurred_at", "-request_id"]
    filter_form = ParkedFilter
    pages = [SettleParked]
    columns = [
        "request_id",
        "occurred_at",
        account_column(),
        "model",
        Column(_("cause"), lambda call: CAUSES.get(call.cause, call.cause), "wrap"),
    ]
    facts = [*columns, Column(_("as sent"), lambda call: call.body)]

    def list_blocks(self, request: HttpRequest, rows: QuerySet[ParkedCall]) -> Iterator[Any]:
        if 0 < count_up_to(rows, MAX_ROWS_TOTALLED + 1) <= MAX_ROWS_TOTALLED:
            by_model = rows.values("model").annotate(calls=Count("*"), first=Min("occurred_at")).order_by("-calls")
            groups, book = list(by_model[:ROWS_A_PAGE]), current_pricebook()
            book.load_versions(
                PricedModel.objects.filter(name__in=[g["model"] for g in groups]).values_list("pk", flat=True)
            )

            def next_step(group: dict[str, Any]) -> Any:
                try:
                    book.listing(group["model"], group["first"])
                except UnknownModel:
                    return link(url_of(PricedModel, page="add", name=group["model"]), _("Set its price"))
                except NoExchangeRate:
                    return link(url_of(ExchangeRate, page="add"), _("Set a rate"))
                return badge(_("Has a price now"), "good")

            columns = [
                Column(_("model"), lambda group: group["model"]),
                Column(_("calls"), lambda group: group["calls"], "number"),
                Column(_("oldest"), lambda group: group["first"]),
                Column(_("next step"), next_step),
            ]
            yield Table(columns, groups, is_short=True)
        yield from super().list_blocks(request, rows)
