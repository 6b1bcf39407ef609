"""Spending by day, stacked by model or by member. It reads the daily totals alone."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.models import DailyTotal

SPANS = (7, 30, 90)
DEFAULT_SPAN = 30
COLOURS = 6
GRID_LINES = 4
DATE_LABELS = 7


class Part(NamedTuple):
    name: str
    colour: int
    micro: int
    percent: str  # of the chart's height in a day; of the whole in the legend


class Day(NamedTuple):
    date: date
    micro: int
    parts: list[Part]
    is_labelled: bool


class Chart(NamedTuple):
    days: list[Day]
    legend: list[Part]
    micro: int
    ticks: list[int]
    spans: tuple[int, ...] = SPANS


def days_asked(request: HttpRequest) -> list[date]:
    span = next((span for span in SPANS if request.GET.get("days") == str(span)), DEFAULT_SPAN)
    today = timezone.localdate()
    return [today - timedelta(days=ago) for ago in reversed(range(span))]


def chart(totals: QuerySet[DailyTotal], stacked_by: str, amount: Any, days: list[date]) -> Chart:
    """The largest few values of `stacked_by` get a colour each, and the rest share the last."""
    totals = totals.filter(date__range=(days[0], days[-1]))

    def sums(rows: QuerySet[DailyTotal], *columns: str) -> QuerySet[Any, Any]:
        return rows.values_list(*columns).annotate(micro=Sum(amount)).filter(micro__gt=0)

    names = [name for name, _micro in sums(totals, stacked_by).order_by("-micro", stacked_by)[:COLOURS]]
    is_named = {f"{stacked_by}__in": names}
    found = {
        (day, names.index(name)): micro for day, name, micro in sums(totals.filter(**is_named), "date", stacked_by)
    }
    found |= {(day, COLOURS): micro for day, micro in sums(totals.exclude(**is_named), "date")}
    labels = dict(enumerate(names)) | {COLOURS: _("Others")}
    stacks = {day: {colour: int(found.get((day, colour), 0)) for colour in labels} for day in days}

    def parts(amounts: dict[int, int], whole: int) -> list[Part]:
        return [
            Part(labels[colour], colour, micro, f"{Decimal(100 * micro) / whole:.1f}")
            for colour, micro in amounts.items()
            if micro
        ]

    step = _round_step(max(sum(stack.values()) for stack in stacks.values()))
    every = -(-len(days) // DATE_LABELS)
    by_colour = {colour: sum(stack[colour] for stack in stacks.values()) for colour in labels}
    whole = sum(by_colour.values())
    return Chart(
        days=[
            Day(day, sum(stack.values()), parts(stack, step * GRID_LINES), (days[-1] - day).days % every == every // 2)
            for day, stack in stacks.items()
        ],
        legend=parts(by_colour, whole),
        micro=whole,
        ticks=[step * line for line in range(GRID_LINES, -1, -1)],
    )


def _round_step(highest: int) -> int:
    """The least round distance between grid lines at which the top one clears `highest`."""
    steps = (lead * 10**power for power in range(len(str(highest))) for lead in (1, 2, 3, 4, 5, 6, 8, 10))
    return next(step for step in steps if step * GRID_LINES >= highest)
