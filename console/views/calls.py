from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from billing import call_log, exports, spending
from billing.models import Call, DailyTotal
from billing.receipts import logged_call, sold_at
from common import keyset
from common.export import for_people
from common.limits import MAX_ID_LENGTH
from console.forms import PeriodForm, asked_id
from console.guard import customer_page
from console.paging import page_of
from pricing.models import PricedModel
from pricing.units import LABELS, reading_order


class CallFilter(PeriodForm):
    field_order = ["search", "model", "key"]
    search = forms.CharField(
        label=_("Request or trace id"), max_length=MAX_ID_LENGTH, required=False, widget=forms.SearchInput
    )
    model: Any = forms.ModelChoiceField(None, label=_("Model"), empty_label=_("All"), required=False)
    key: Any = forms.ModelChoiceField(None, label=_("API key"), empty_label=_("All"), required=False)

    def __init__(self, data: Any, account: Account) -> None:
        super().__init__(data)
        self.account = account
        used = DailyTotal.objects.filter(account=account.pk).values("model")
        fields: dict[str, Any] = self.fields
        fields["model"].queryset = PricedModel.objects.filter(pk__in=used).order_by("name")
        fields["key"].queryset = account.keys.order_by("-id")

    def calls(self) -> QuerySet[Call]:
        start, end = self.bounds()
        return call_log.matching(id=self.cleaned_data["search"], start=start, end=end, **self._alike())

    def daily_totals(self) -> QuerySet[DailyTotal]:
        return call_log.daily_totals(
            date__gte=self.cleaned_data["start"], date__lte=self.cleaned_data["end"], **self._alike()
        )

    def _alike(self) -> dict[str, Any]:
        model, key = self.cleaned_data["model"], self.cleaned_data["key"]
        return {"account": self.account.pk, "model": model.name if model else "", "key_id": key and key.pk}


@customer_page
def calls(request: HttpRequest, account: Account) -> HttpResponseBase:
    form = CallFilter(request.GET, account)
    if not form.is_valid():
        return render(request, "console/calls.html", {"form": form}, status=400)
    if "csv" in request.GET:
        return for_people(exports.calls_csv(form.calls(), for_customer=True), *form.days(), labels=LABELS)
    page = page_of(request, form.calls())
    if not page.cursor and "cursor" not in request.GET:
        sums = spending.sum_calls(page.rows)
    elif form.cleaned_data["search"]:
        sums = spending.sum_calls(keyset.stream(form.calls()))
    else:
        sums = spending.sum_daily_totals(form.daily_totals())
    logged = [logged_call(call, for_customer=True) for call in page.rows]
    context = {"form": form, "page": page, "calls": logged, "sums": sums}
    return render(request, "console/calls.html", context)


@customer_page
def call(request: HttpRequest, account: Account) -> HttpResponse:
    own = call_log.calls().select_related("key").filter(account=account)
    found = get_object_or_404(own, request_id=asked_id(request))
    logged, definition = logged_call(found, for_customer=True), sold_at(found.billed)

    def applied(rules: list[Any], place: int | None) -> Any:
        return None if place is None else rules[place]

    context = {
        "call": logged,
        "lines": sorted(logged.lines, key=lambda line: reading_order(line.category)),
        "is_timed": any(line.time_multiplier != "1" for line in logged.lines),
        "key": found.key,
        "has_deal": found.billed.deal_id is not None,
        # The template names these by their bounds alone: their prices are the upstream's.
        "length_rule": applied(definition.tiers or definition.segments, found.billed.length_rule),
        "price_window": applied(definition.time_prices, found.billed.price_window),
        "multiplier_window": applied(definition.time_multipliers, found.billed.multiplier_window),
    }
    return render(request, "console/call.html", context)
