"""Finding calls. The API, the admin and the console all filter through `matching`."""

from datetime import datetime
from itertools import combinations
from typing import Any

from django.db.models import BigIntegerField, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, Coalesce
from django.db.models.lookups import Exact
from django.utils.timezone import localdate

from billing.models import HISTORY, NO_MODEL, Amendment, AmendmentKind, Call, DailyTotal, Pending, SiteTotal
from common.days import end_of, start_of
from pricing.models import PricedModel
from pricing.quote import FLAGS

MOST_IDS_LISTED = 2000


def calls() -> QuerySet[Call]:
    """Newest first, with all that a receipt needs."""
    return Call.objects.select_related("model").prefetch_related(HISTORY).order_by("-occurred_at", "-id")


def matching(
    *,
    id: str = "",
    trace_id: str = "",
    model: str = "",
    channel: str = "",
    flag: str = "",
    start: datetime | None = None,
    end: datetime | None = None,
    **columns: Any,
) -> QuerySet[Call]:
    """`id` is a request's or a trace's. `columns` are exact values, such as `account`. Blanks filter nothing."""
    columns = {name: value for name, value in columns.items() if value}
    conditions = [
        id and Q(request_id=id) | Q(trace_id=id),
        trace_id and in_trace(trace_id),
        model and of_model(model),
        channel and of_channel(channel),
        flag and flagged(flag),
        start and Q(occurred_at__gte=start),
        end and Q(occurred_at__lt=end),
    ]
    found = calls().filter(*filter(None, conditions), **columns)
    if "account" in columns and (model or "key_id" in columns) and not (id or trace_id or "request_id" in columns):
        return _within_days_used(
            found, daily_totals(account=columns["account"], model=model, key_id=columns.get("key_id"))
        )
    if channel and _restatements().exists() and not Pending.objects.filter(kind=Pending.AMENDMENTS).exists():
        # No index holds a call's latest channel, but the totals know on which days a channel has calls.
        days = [start and Q(date__gte=localdate(start)), end and Q(date__lte=localdate(end))]
        return _within_days_used(found, SiteTotal.objects.filter(*filter(None, days), channel=channel, calls__gt=0))
    return found


def daily_totals(*, model: str = "", **lookups: Any) -> QuerySet[DailyTotal]:
    """The totals of calls, filtered alike."""
    totals = DailyTotal.objects.filter(**{name: value for name, value in lookups.items() if value})
    return totals.filter(of_model(model)) if model else totals.exclude(model=NO_MODEL)


def in_trace(trace_id: str) -> Q:
    return Q(trace_id=trace_id) | Q(request_id=trace_id, trace_id=None)


def of_model(name: str) -> Q:
    # By its id, so that the planner can tell a rare model from a common one.
    return Q(model_id__in=list(PricedModel.objects.filter(name=name).values_list("id", flat=True)))


def of_channel(name: str) -> Q:
    """Calls whose latest channel this is."""
    if not _restatements().exists():
        return Q(channel=name)
    # This first test is one that indexes can answer, so that few calls need their amendments looked up.
    moved_here = _restatements().filter(channel=name).order_by("call_id").values_list("call_id", flat=True)
    ids = list(moved_here[:MOST_IDS_LISTED])
    was_moved_here = Q(pk__in=ids) if len(ids) < MOST_IDS_LISTED else Q(pk__range=(ids[0], moved_here.last()))
    latest = Amendment.objects.filter(call=OuterRef("pk")).order_by("-number").values("channel")[:1]
    return (Q(channel=name) | was_moved_here) & Q(Exact(Coalesce(Subquery(latest), "channel"), name))


def flagged(flag: str) -> Q:
    """Every whole value that includes the flag, which an index can find as it could not a substring."""
    sets = (chosen for size in range(len(FLAGS)) for chosen in combinations(FLAGS, size + 1))
    return Q(flags__in=[" ".join(chosen) for chosen in sets if flag in chosen])


def _restatements() -> QuerySet[Amendment]:
    return Amendment.objects.filter(kind=AmendmentKind.RESTATEMENT)


def _within_days_used(found: QuerySet[Call], totals: QuerySet[DailyTotal] | QuerySet[SiteTotal]) -> QuerySet[Call]:
    """The same calls, without a walk through the days before and after those that the totals have."""
    # The queue is read first: a call that leaves it meanwhile is then in the totals.
    queued = Pending.objects.filter(kind=Pending.CALLS).aggregate(first=Min(Cast("ids__0", BigIntegerField())))
    days = []
    if queued["first"]:
        days += [moment.date() for moment in found.filter(pk__gte=queued["first"]).datetimes("occurred_at", "day")]
    days += totals.dates("date", "day")
    if not days:
        return found.none()
    return found.filter(occurred_at__gte=start_of(min(days)), occurred_at__lt=end_of(max(days)))
