from typing import Any

from django import forms
from django.db.models import BigIntegerField, Min, Q, QuerySet
from django.db.models.functions import Cast
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from billing import call_log, exports, spending
from billing.models import Call, DailyTotal, Pending
from billing.receipts import logged_call
from common import keyset
from common.days import end_of, start_of
from common.export import for_people
from common.limits import MAX_ID_LENGTH
from console.forms import PeriodForm, asked_id
from console.guard import customer_page
from console.paging import page_of
from pricing.models import PricedModel
from pricing.units import LABELS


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
        given, (start, end) = self.cleaned_data, self.bounds()
        alike = _given(model=given["model"], key_id=given["key"] and given["key"].pk)
        period = _given(occurred_at__gte=start, occurred_at__lt=end)
        calls = call_log.calls().filter(account=self.account, **alike, **period)
        if given["search"]:
            return calls.filter(Q(request_id=given["search"]) | Q(trace_id=given["search"]))
        if alike:
            return _within_days_used(calls, self.daily_totals())
        return calls

    def daily_totals(self) -> QuerySet[DailyTotal]:
        given = self.cleaned_data
        alike = _given(model=given["model"], key_id=given["key"] and given["key"].pk)
        days = _given(date__gte=given["start"], date__lte=given["end"])
        return DailyTotal.objects.filter(account=self.account.pk, **alike, **days)


def _given(**lookups: Any) -> dict[str, Any]:
    return {lookup: value for lookup, value in lookups.items() if value}


def _within_days_used(calls: QuerySet[Call], totals: QuerySet[DailyTotal]) -> QuerySet[Call]:
    """The same calls, without a walk through all that the account did before and after it used a model or key."""
    # The queue is read first: a call that leaves it meanwhile is then in the totals.
    queued = Pending.objects.filter(is_refund=False).aggregate(first=Min(Cast("call_ids__0", BigIntegerField())))
    days = []
    if queued["first"]:
        days += [moment.date() for moment in calls.filter(pk__gte=queued["first"]).datetimes("occurred_at", "day")]
    days += totals.dates("date", "day")
    if not days:
        return calls.none()
    return calls.filter(occurred_at__gte=start_of(min(days)), occurred_at__lt=end_of(max(days)))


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
    own = call_log.calls().select_related("key", "price_version").filter(account=account)
    found = get_object_or_404(own, request_id=asked_id(request))
    logged, definition = logged_call(found, for_customer=True), found.price_version.definition

    def applied(rules: list[Any], place: int | None) -> Any:
        return None if place is None else rules[place]

    context = {
        "call": logged,
        "lines": sorted(logged.lines, key=lambda line: list(LABELS).index(line.category)),
        "is_timed": any(line.time_multiplier != "1" for line in logged.lines),
        "key": found.key,
        "refund": getattr(found, "refund", None),
        # The template names these by their bounds alone: their prices are the upstream's.
        "length_rule": applied(definition.tiers or definition.segments, found.length_rule),
        "price_window": applied(definition.time_prices, found.price_window),
        "multiplier_window": applied(definition.time_multipliers, found.multiplier_window),
    }
    return render(request, "console/call.html", context)
