from collections.abc import Sequence
from typing import Any, NamedTuple

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.limits import MAX_ID_LENGTH
from console.comparison import Comparison
from console.forms import Form
from console.guard import public_page
from console.paging import page_of
from pricing.catalogue import Entry, listed_models, matching, selling_prices, variant_prices
from pricing.definition import Segment, Tier
from pricing.models import ServiceLine
from pricing.tariff import Tariff
from pricing.units import FALLBACKS, reading_order
from pricing.week import Week

MODELS_A_PAGE = 48


class Search(Form):
    search = forms.CharField(
        label=_("Name, alias or description"), max_length=MAX_ID_LENGTH, required=False, widget=forms.SearchInput
    )


class PriceTable(NamedTuple):
    counters: list[str]
    rows: list[tuple[Any, list[tuple[str, Any]]]]  # what each row is for, with each counter's price in it


@public_page
def models(request: HttpRequest, account: Account | None) -> HttpResponse:
    form, comparison = Search(request.GET), Comparison(request.GET, account)
    found = listed_models()
    found = found.filter(matching(form.cleaned_data["search"])) if form.is_valid() else found.none()
    page = page_of(request, found, MODELS_A_PAGE)
    lines = _lines(request)
    cards = [(entry, comparison.on(tariff)) for entry, tariff in selling_prices(page.rows, account, lines["line"])]
    context = {"form": form, "comparison": comparison, "page": page, "cards": cards, **lines}
    return render(request, "console/models.html", context)


@public_page
def model(request: HttpRequest, account: Account | None, name: str) -> HttpResponse:
    lines = _lines(request)
    selling = next(iter(selling_prices(listed_models().filter(name=name), account, lines["line"])), None)
    if selling is None:
        raise Http404
    entry, tariff = selling
    if write := entry.prices.get("cache_write_5m"):  # the one price that does not fall back to that of text
        prices = {"cache_write_1h": write} | entry.prices
        entry.prices = {counter: prices[counter] for counter in sorted(prices, key=reading_order)}
    context = {
        "model": entry,
        "has_tokens": "input_text" in entry.prices,
        "by_length": _by_length(entry),
        "by_variant": _table(
            [(each, variant_prices(tariff, place)) for place, each in enumerate(tariff.definition.variants)]
        ),
        "by_line": _table([(line, line.prices) for line in entry.lines]),
        "windows_now": (entry.current_time_prices, entry.current_time_multipliers),
        **lines,
        "time_zone": settings.TIME_ZONE,
    }
    if entry.time_prices or entry.time_multipliers:
        week = Week(tariff)
        context |= {"week": week, "by_time": _by_time(week, tariff)}
    return render(request, "console/model.html", context)


def _lines(request: HttpRequest) -> dict[str, Any]:
    """The site's lines, and the name of the one whose prices are asked for."""
    lines = {line.name: line for line in ServiceLine.objects.all()}
    asked = request.GET.get("line")
    return {"lines": list(lines.values()), "line": asked if asked in lines else None}


def _by_length(entry: Entry) -> PriceTable:
    rules: list[Tier | Segment] = [*entry.tiers, *entry.segments]
    if entry.segments and entry.segments[0].above:  # what comes before the first segment pays the base prices
        limits: dict[str, Any] = {"context_window": entry.context_window, "max_output_tokens": entry.max_output_tokens}
        rules.insert(0, Tier(max_input=entry.segments[0].above + 1, prices=dict[str, Any](entry.prices), **limits))
    return _table([(rule, rule.prices) for rule in rules])


def _by_time(week: Week, tariff: Tariff) -> PriceTable:
    rules = tariff.length_rules
    return _table(
        [
            ({"band": band, "rule": None if place is None else rules[place]}, prices)
            for band in week.bands
            for place, prices in band.prices.items()
        ]
    )


def _table(rows: Sequence[tuple[Any, dict[str, Any]]]) -> PriceTable:
    def price(prices: dict[str, Any], counter: str) -> Any:
        if counter not in prices and counter in FALLBACKS:
            return price(prices, FALLBACKS[counter])
        return prices.get(counter)

    counters = sorted({counter for _subject, prices in rows for counter in prices}, key=reading_order)
    return PriceTable(
        counters, [(subject, [(name, price(prices, name)) for name in counters]) for subject, prices in rows]
    )
