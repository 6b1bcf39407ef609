from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing import call_log
from billing.answers import LoggedCall, ServiceUsage
from billing.exports import calls_csv
from billing.receipts import corrected, logged_call, receipt
from billing.refunds import refund
from billing.service_usages import service_usage
from common.api.schema import json_schema
from common.api.serializers import AccountQuery, IdField, NoteField, PeriodBound, RowIdField, Strict
from common.api.views import CsvView, ListView, View
from common.credentials import CUSTOMER, OPERATOR
from common.errors import NotFound
from ledger.fields import YuanField
from pricing.quote import FLAGS


class CallQuery(AccountQuery):
    request_id = IdField(required=False)
    trace_id = IdField(required=False)
    team = IdField(required=False)
    key_id = RowIdField(required=False)
    model = IdField(required=False)
    channel = IdField(required=False)
    flag = serializers.ChoiceField(FLAGS, required=False)
    from_ = PeriodBound(source="start", is_end=False)
    to = PeriodBound(source="end", is_end=True)


class _CallsView(View):
    roles: tuple[str, ...] = (OPERATOR, CUSTOMER)
    operators_filters = ("channel",)
    queryset = call_log.calls()
    lookup_field = "request_id"

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        return call_log.matching(**self.filters())


@extend_schema(responses=LoggedCall)
class Calls(_CallsView, ListView):
    """The call log, newest first."""

    query = CallQuery

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        calls = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        return self.get_paginated_response([logged_call(call, for_customer=self.is_customer) for call in calls])


class CallsCsv(_CallsView, CsvView):
    query = CallQuery

    def export(self) -> StreamingHttpResponse:
        return calls_csv(self.filter_queryset(self.get_queryset()), for_customer=self.is_customer)


class OneCall(_CallsView):
    @extend_schema(responses=LoggedCall)
    def get(self, request: Request, request_id: str) -> Response:
        """A call's receipt."""
        return Response(logged_call(self.get_object(), for_customer=self.is_customer))


class RefundSerializer(Strict):
    reason = NoteField(write_only=True)
    amount = YuanField(source="amount_micro", required=False, write_only=True, help_text="All the rest by default")
    reference = IdField(required=False, write_only=True, help_text="Refunds once. An `amount` needs one")
    refunded = YuanField(read_only=True, help_text="The call's refunds in all")


class CallRefund(_CallsView):
    roles = (OPERATOR,)
    serializer_class = RefundSerializer

    def post(self, request: Request, request_id: str) -> Response:
        """Return some or all of what the call was charged, in the reverse of the order in which it paid."""
        return self.answer({"refunded": refund(self.get_object(), actor=self.caller.actor, **self.body())})


class TraceBilling(_CallsView):
    @extend_schema(responses={200: json_schema(list[ServiceUsage])})
    def get(self, request: Request, trace_id: str) -> Response:
        """The services behind one request, in order of settlement."""
        calls = self.filter_queryset(self.get_queryset()).filter(call_log.in_trace(trace_id)).order_by("id")
        if usages := [service_usage(receipt(corrected(call)), call.duration_ms) for call in calls]:
            return Response(usages)
        raise NotFound("No call has this trace id.")
