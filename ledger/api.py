from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api.serializers import GroupByField, IdField, NoteField, PeriodBound, Query, RowIdField, Strict, StrictModel
from common.api.views import ListView, View
from common.errors import NotFound
from common.limits import MAX_BATCH_CALLS
from ledger import events
from ledger.fields import YuanField
from ledger.models import Event


class EventSerializer(StrictModel):
    amount = YuanField(source="amount_micro", allow_null=True)
    due = YuanField(source="due_micro", allow_null=True)
    charged = YuanField(source="charged_micro", allow_null=True)

    class Meta:
        model = Event
        exclude = ["amount_micro", "due_micro", "charged_micro"]


class EventQuery(Query):
    type = IdField(required=False)
    account = IdField(required=False)
    team = IdField(required=False)
    model = IdField(required=False)
    request_id = IdField(required=False)
    from_ = PeriodBound(source="occurred_at__gte", is_end=False)
    to = PeriodBound(source="occurred_at__lt", is_end=True)
    reviewed = serializers.BooleanField(required=False)

    def validate(self, filters: dict[str, Any]) -> dict[str, Any]:
        if "reviewed" in filters:
            filters["reviewed_at__isnull"] = not filters.pop("reviewed")
        return filters


class Events(ListView):
    """The operations log, newest first."""

    queryset = Event.objects.order_by("-id")
    serializer_class = EventSerializer
    query = EventQuery


class EventTotalsQuery(EventQuery):
    group_by = GroupByField(events.TOTAL_GROUPS, default=())


class EventTotalSerializer(Strict):
    type = serializers.CharField(source="event_type")
    date = serializers.DateField(required=False)
    account = serializers.CharField(required=False)
    team = serializers.CharField(required=False)
    model = serializers.CharField(required=False)
    events = serializers.IntegerField()
    amount = YuanField(source="total_micro", allow_null=True)


class EventTotals(ListView):
    """The number and the sum of events of each type, such as overdraws by account and day."""

    queryset = Event.objects.all()
    serializer_class = EventTotalSerializer
    query = EventTotalsQuery

    def filter_queryset(self, queryset: Any) -> Any:
        filters = self.filters()
        group_by = filters.pop("group_by")
        return events.totals(queryset.filter(**filters), group_by)


class ReviewSerializer(Strict):
    ids = serializers.ListField(child=RowIdField(), max_length=MAX_BATCH_CALLS, write_only=True)
    note = NoteField(required=False, allow_blank=True, write_only=True)
    reviewed = serializers.IntegerField(read_only=True, help_text="How many were not reviewed before")


class EventReview(View):
    serializer_class = ReviewSerializer

    def post(self, request: Request) -> Response:
        """Mark events as reviewed. An earlier review stands."""
        body = self.body()
        chosen = Event.objects.filter(pk__in=body["ids"])
        if missing := set(body["ids"]) - set(chosen.values_list("pk", flat=True)):
            raise NotFound(f"No event has the id {min(missing)}.", "ids")
        return self.answer({"reviewed": events.review(chosen, body.get("note", ""), self.caller.actor)})
