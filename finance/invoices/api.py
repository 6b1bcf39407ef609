from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Owner, Site
from accounts.owners import find_owner
from common.api.serializers import IdField, NoteField, PeriodBound, Query, RowIdField, Strict, StrictModel
from common.api.views import CsvView, DetailView, ListView, View
from common.errors import Invalid, NotFound
from finance.invoices import asking, bills, deciding, exports, titles
from finance.invoices.models import OWNERS, TITLE_FIELDS, InvoiceRequest, InvoiceType, State, Title
from ledger.fields import YuanField
from wallets.invoiced import position_of


class OwnerQuery(Query):
    account = IdField(required=False)
    team = IdField(required=False)


def _owner_in(values: dict[str, Any]) -> Owner:
    return find_owner(values.pop("account", None), values.pop("team", None))


class BillQuery(OwnerQuery):
    month = serializers.RegexField(bills.MONTH_PATTERN, help_text="Such as 2026-09")


class BillUseSerializer(Strict):
    member = serializers.CharField()
    model = serializers.CharField()
    paid = YuanField(source="paid_micro", help_text="By this wallet, after refunds and corrections")


class BillLineSerializer(Strict):
    code = serializers.CharField()
    amount = YuanField(source="micro")


class BillSectionSerializer(Strict):
    code = serializers.CharField(help_text="`calls`, `cash`, `credit` or `owed`")
    lines = BillLineSerializer(many=True, help_text="The last is the sum of the others")


class MonthlyBillSerializer(Strict):
    paid = YuanField(source="paid_micro")
    uses = BillUseSerializer(many=True)
    sections = BillSectionSerializer(many=True)


def _bill(asked: dict[str, Any]) -> bills.Bill:
    return bills.bill_of(_owner_in(asked), bills.month_named(asked["month"]))


class MonthlyBill(View):
    serializer_class, query = MonthlyBillSerializer, BillQuery

    def get(self, request: Request) -> Response:
        """The monthly bill of an `account` or a `team`."""
        return self.answer(_bill(self.filters()))


class MonthlyBillCsv(CsvView):
    """The monthly bill of an `account` or a `team`, as the customer downloads it."""

    query = BillQuery

    def export(self) -> StreamingHttpResponse:
        return exports.bill_csv(_bill(self.filters()))


class InvoiceTitleSerializer(StrictModel):
    account = IdField(required=False, write_only=True)
    team = IdField(required=False, write_only=True)

    class Meta:
        model = Title
        fields = ["account", "team", *TITLE_FIELDS]


class InvoiceTitle(View):
    serializer_class, query = InvoiceTitleSerializer, OwnerQuery

    def get(self, request: Request) -> Response:
        """The invoice title that an `account` or a `team` keeps."""
        if title := titles.title_of(_owner_in(self.filters())):
            return self.answer(title)
        raise NotFound("No invoice title has been saved.")

    def put(self, request: Request) -> Response:
        """Replace the whole title. Earlier requests keep the title that they were made under."""
        body = self.body()
        return self.answer(titles.save_title(_owner_in(body), self.caller.actor, **body))


class InvoiceableSerializer(Strict):
    invoiceable = YuanField(source="left_micro")
    received = YuanField(source="received_micro")
    spent = YuanField(source="spent_micro")
    invoiced = YuanField(source="invoiced_micro")


class Invoiceable(View):
    serializer_class, query = InvoiceableSerializer, OwnerQuery

    def get(self, request: Request) -> Response:
        """How much an `account` or a `team` can ask an invoice for."""
        position = position_of(_owner_in(self.filters()).wallet_id)
        return self.answer(
            position._asdict() | {"left_micro": asking.left_micro(position, Site.current().invoice_basis)}
        )


class InvoiceRequestSerializer(StrictModel):
    reference = IdField(help_text="Asks once, however often it is sent")
    account = IdField(source="account_id", required=False, allow_null=True)
    team = IdField(source="team_id", required=False, allow_null=True)
    amount = YuanField(source="amount_micro")
    type = serializers.ChoiceField(InvoiceType.choices, default=InvoiceType.ORDINARY.value)
    note = NoteField(required=False, allow_blank=True)
    email = serializers.CharField(read_only=True, help_text="Blank once the account is closed")

    class Meta:
        model = InvoiceRequest
        exclude = ["wallet", "amount_micro"]
        read_only_fields = [*TITLE_FIELDS, "actor", "created_at", "state", "number", "issued_at", "ended_at", "reason"]


class InvoiceRequestQuery(Query):
    account = IdField(source="wallet__account", required=False)
    team = IdField(source="wallet__team", required=False)
    state = serializers.ChoiceField(State.choices, required=False)
    from_ = PeriodBound(source="created_at__gte", is_end=False)
    to = PeriodBound(source="created_at__lt", is_end=True)


_REQUESTS = InvoiceRequest.objects.select_related(*OWNERS).order_by("-id")


class InvoiceRequests(ListView):
    """Invoice requests, newest first."""

    queryset, serializer_class, query = _REQUESTS, InvoiceRequestSerializer, InvoiceRequestQuery

    @extend_schema(responses={200: InvoiceRequestSerializer, 201: InvoiceRequestSerializer})
    def post(self, request: Request) -> Response:
        """Ask for an invoice for an `account` or a `team`, under the title that it keeps."""
        body = self.body()
        owner = find_owner(body.pop("account_id", None), body.pop("team_id", None))
        asked, is_new = asking.ask(owner, actor=self.caller.actor, **body)
        return self.answer(asked, 201 if is_new else 200)


class InvoiceRequestsCsv(CsvView):
    query = InvoiceRequestQuery

    def export(self) -> StreamingHttpResponse:
        return exports.requests_csv(self.filter_queryset(_REQUESTS))


class OneInvoiceRequest(DetailView):
    queryset, serializer_class = _REQUESTS, InvoiceRequestSerializer


class _DecisionSerializer(Strict):
    changed = serializers.IntegerField(read_only=True, help_text="How many were not so marked before")


class IssuedInvoiceSerializer(Strict):
    id = RowIdField()
    number = IdField()


class InvoiceIssuingSerializer(_DecisionSerializer):
    invoices = serializers.ListField(child=IssuedInvoiceSerializer(), max_length=deciding.MOST_AT_ONCE, write_only=True)


class InvoiceEndingSerializer(_DecisionSerializer):
    ids = serializers.ListField(child=RowIdField(), max_length=deciding.MOST_AT_ONCE, write_only=True)
    reason = NoteField(write_only=True, help_text="The customer sees it")


class InvoiceIssuing(View):
    serializer_class = InvoiceIssuingSerializer

    def post(self, request: Request) -> Response:
        """Record the invoices that were issued for waiting requests: all of them or none."""
        invoices = self.body()["invoices"]
        numbers = {invoice["id"]: invoice["number"] for invoice in invoices}
        if len(numbers) < len(invoices):
            raise Invalid("A request is named twice.", "invoices")
        return self.answer({"changed": deciding.issue(numbers, self.caller.actor)})


class InvoiceRefusal(View):
    serializer_class = InvoiceEndingSerializer

    def post(self, request: Request) -> Response:
        """Refuse waiting requests: all of them or none."""
        return self.answer({"changed": deciding.refuse(**self.body(), actor=self.caller.actor)})


class InvoiceVoiding(View):
    serializer_class = InvoiceEndingSerializer

    def post(self, request: Request) -> Response:
        """Record that issued invoices were voided: all of them or none."""
        return self.answer({"changed": deciding.void(**self.body(), actor=self.caller.actor)})
