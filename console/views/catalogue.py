from collections.abc import Sequence
from typing import Any, NamedTuple

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.limits import MAX_ID_LENGTH
from console.forms import Form
from console.guard import public_page
from console.paging import page_of
from pricing.catalogue import catalogue, listed_models
from pricing.definition import Segment, Tier, TimePrices
from pricing.units import FALLBACKS, LABELS

MODELS_A_PAGE = 48


class Search(Form):
    search = forms.CharField(label=_("Model name"), max_length=MAX_ID_LENGTH, required=False, widget=forms.SearchInput)


class PriceTable(NamedTuple):
    counters: list[str]
    rows: list[tuple[Any, list[tuple[str, str | None]]]]  # each rule, with each counter's price under it


@public_page
def models(request: HttpRequest, account: Account | None) -> HttpResponse:
    form = Search(request.GET)
    found = listed_models()
    found = found.filter(name__icontains=form.cleaned_data["search"]) if form.is_valid() else found.none()
    page = page_of(request, found, MODELS_A_PAGE)
    return render(request, "console/models.html", {"form": form, "page": page, "models": catalogue(page.rows, account)})


@public_page
def model(request: HttpRequest, account: Account | None, name: str) -> HttpResponse:
    entry = next(iter(catalogue(listed_models().filter(name=name), account)), None)
    if entry is None:
        raise Http404
    if write := entry.prices.get("cache_write_5m"):  # the one price that does not fall back to that of text
        prices = {"cache_write_1h": write} | entry.prices
        entry.prices = {counter: prices[counter] for counter in LABELS if counter in prices}
    limits: dict[str, Any] = {"context_window": entry.context_window, "max_output_tokens": entry.max_output_tokens}
    rules: list[Tier | Segment] = [*entry.tiers, *entry.segments]
    if entry.segments and entry.segments[0].above:  # what comes before the first segment pays the base prices
        rules.insert(0, Tier(max_input=entry.segments[0].above + 1, prices=dict[str, Any](entry.prices), **limits))
    context = {
        "model": entry,
        "by_length": _table(rules, with_fallbacks=True),
        "by_time": _table(entry.time_prices, with_fallbacks=False),
        "time_zone": settings.TIME_ZONE,
    }
    return render(request, "console/model.html", context)


def _table(rules: Sequence[Tier | Segment | TimePrices], *, with_fallbacks: bool) -> PriceTable:
    def price(prices: dict[str, Any], counter: str) -> str | None:
        if counter not in prices and with_fallbacks and counter in FALLBACKS:
            return price(prices, FALLBACKS[counter])
        return prices.get(counter)

    counters = [counter for counter in LABELS if any(counter in rule.prices for rule in rules)]
    return PriceTable(counters, [(rule, [(name, price(rule.prices, name)) for name in counters]) for rule in rules])
