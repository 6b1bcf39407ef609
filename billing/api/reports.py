from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_owner
from billing import exports, reports
from billing.statements import wallet_statement
from common import replica
from common.api.serializers import (
    AccountQuery,
    GroupByField,
    IdField,
    PageQuery,
    PeriodBound,
    RowIdField,
    Strict,
    TimeField,
)
from common.api.views import CsvView, ListView, View
from common.credentials import CUSTOMER, OPERATOR
from common.errors import Invalid
from ledger.api import EventQuery
from ledger.fields import YuanField
from ledger.models import Event, Kind
from ledger.statements import Statement


class DailyQuery(AccountQuery):
    team = IdField(required=False)
    key_id = RowIdField(required=False)
    model = IdField(required=False)
    channel = IdField(required=False)
    from_ = serializers.DateField(source="date__gte", required=False)
    to = serializers.DateField(source="date__lte", required=False)
    group_by = GroupByField(reports.GROUPS, default=("date", "model"))
    currency = serializers.ChoiceField(["CNY", "USD"], default="CNY")


class DailyRowSerializer(Strict):
    """Only the groups that were asked for are present. A customer's row has no cost, rebate or margin."""

    date = serializers.DateField(required=False)
    key_id = serializers.IntegerField(required=False, allow_null=True)
    calls = serializers.IntegerField()
    counters = serializers.DictField(child=serializers.JSONField())
    currency = serializers.CharField()

    def get_fields(self) -> dict[str, Any]:
        groups = {name: IdField(required=False, allow_null=True) for name in reports.GROUPS}
        amounts = {name: serializers.DecimalField(40, 6, required=False) for name in reports.AMOUNTS}
        return groups | amounts | super().get_fields()

    def to_representation(self, row: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in super().to_representation(row).items() if name in row}


class _DailyView(View):
    roles = (OPERATOR, CUSTOMER)
    operators_filters = ("channel",)
    query = DailyQuery

    def report(self) -> tuple[QuerySet[Any, Any], tuple[str, ...], str]:
        filters = self.filters()
        group_by, currency = filters.pop("group_by"), filters.pop("currency")
        return reports.report(group_by, filters, currency), group_by, currency


class DailyUsage(_DailyView, ListView):
    """Totals by day and model, or by any other groups. Both dates are included."""

    serializer_class = DailyRowSerializer

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        sums, _, currency = self.report()
        page = replica.read(lambda: self.paginate_queryset(sums)) or []
        rows = [reports.report_row(each, for_customer=self.is_customer) | {"currency": currency} for each in page]
        return self.get_paginated_response(self.get_serializer(rows, many=True).data)


class DailyUsageCsv(_DailyView, CsvView):
    def export(self) -> StreamingHttpResponse:
        return exports.report_csv(*self.report(), for_customer=self.is_customer)


class StatementQuery(AccountQuery):
    team = IdField(required=False)
    from_ = PeriodBound(source="start", is_end=False)
    to = PeriodBound(source="end", is_end=True)


class ZeroIfNull(YuanField):
    def get_attribute(self, instance: Any) -> int:
        return super().get_attribute(instance) or 0


class StatementLineSerializer(Strict):
    time = TimeField(source="created_at")
    kind = serializers.ChoiceField(Kind.values)
    amount = YuanField(source="amount_micro")
    balance = YuanField(source="balance_micro")
    credit = ZeroIfNull(source="credit_micro", help_text="What it moved of a credit. `amount` is cash alone")
    credit_balance = ZeroIfNull(source="credit_balance_micro")
    credit_id = serializers.IntegerField(allow_null=True)
    owed = ZeroIfNull(source="owed_micro", help_text="The change in what is owed for advances")
    request_id = IdField(allow_null=True)
    account = IdField(allow_null=True)
    model = IdField(allow_null=True)
    via = serializers.CharField()
    reference = serializers.CharField()
    note = serializers.CharField()


class StatementSerializer(Strict):
    opening_balance = YuanField(source="opening_micro")
    closing_balance = YuanField(source="closing_micro")
    opening_credit = YuanField(source="opening_credit_micro")
    closing_credit = YuanField(source="closing_credit_micro")
    results = StatementLineSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class _StatementView(View):
    roles = (OPERATOR, CUSTOMER)
    operators_filters = ("team",)
    query = StatementQuery

    def statement(self) -> Statement:
        asked = self.filters()
        owner = find_owner(asked.pop("account", None), asked.pop("team", None))
        if len(asked) == 2 and asked["end"] < asked["start"]:
            raise Invalid("The period ends before it starts.", "to")
        return wallet_statement(owner.wallet_id, **asked)


class WalletStatement(_StatementView):
    serializer_class = StatementSerializer

    @extend_schema(parameters=[PageQuery])
    def get(self, request: Request) -> Response:
        """The transfers of an account's or a team's wallet, oldest first, between the period's two balances."""
        statement = self.statement()
        page = self.get_paginated_response(self.paginate_queryset(statement.transfers))
        return self.answer(statement._asdict() | page.data)


class WalletStatementCsv(_StatementView, CsvView):
    def export(self) -> StreamingHttpResponse:
        return exports.statement_csv(self.statement(), for_customer=self.is_customer)


class EventsCsv(CsvView):
    query = EventQuery

    def export(self) -> StreamingHttpResponse:
        return exports.events_csv(self.filter_queryset(Event.objects.all()))
