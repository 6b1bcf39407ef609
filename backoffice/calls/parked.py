from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, ReadOnlyAdmin, Table, badge, count_up_to, joined, link, url_of
from backoffice.base.blocks import ROWS_A_PAGE
from backoffice.base.columns import MAX_ROWS_TOTALLED, account_column
from backoffice.calls.parked_actions import ChargeAsAnother, ParkedFilter, SettleParked, WriteOff
from billing.models import ParkedCall
from common.errors import NoExchangeRate, UnknownModel
from pricing.models import ExchangeRate, PricedModel
from pricing.pricebook import current_pricebook

CAUSES = {UnknownModel.code: _("The model has no price"), NoExchangeRate.code: _("No exchange rate")}


def _cause(call: ParkedCall) -> Any:
    if call.written_off_at:
        return joined([badge(_("written off")), call.written_off_at, call.written_off_by, call.write_off_reason])
    return CAUSES.get(call.cause, call.cause)


@admin.register(ParkedCall)
class ParkedCallAdmin(ReadOnlyAdmin):
    intro = _("These calls were served but could not be priced. Supply what is missing, then settle them.")
    ordering = ["-occurred_at", "-request_id"]
    filter_form = ParkedFilter
    pages = [SettleParked, ChargeAsAnother, WriteOff]
    columns = [
        "request_id",
        "occurred_at",
        account_column(),
        "model",
        Column(_("cause"), _cause, "wrap"),
    ]
    facts = [*columns, Column(_("as sent"), lambda call: call.body)]

    def buttons(self, request: HttpRequest, row: Any = None) -> list[dict[str, Any]]:
        """A call's page has the list's actions, for that call alone."""
        buttons = super().buttons(request)
        if row is None:
            return [] if request.GET.get("written_off") else buttons
        for button in buttons:
            button["url"] = url_of(ParkedCall, page=button["page"].slug, request_id=row.pk)
        return [] if row.written_off_at else buttons

    def list_blocks(self, request: HttpRequest, rows: QuerySet[ParkedCall]) -> Iterator[Any]:
        waiting = rows.filter(written_off_at=None)
        if 0 < count_up_to(waiting, MAX_ROWS_TOTALLED + 1) <= MAX_ROWS_TOTALLED:
            by_model = waiting.values("model").annotate(calls=Count("*"), first=Min("occurred_at")).order_by("-calls")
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
