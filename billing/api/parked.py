from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing import parked
from billing.models import ParkedCall
from common.api.serializers import AccountQuery, IdField, NoteField, Strict, StrictModel
from common.api.views import ListView, View
from common.errors import Invalid


class ParkedCallSerializer(StrictModel):
    account = IdField(source="account_id")

    class Meta:
        model = ParkedCall
        fields = [
            "request_id",
            "account",
            "model",
            "occurred_at",
            "cause",
            "written_off_at",
            "written_off_by",
            "write_off_reason",
        ]


class ParkedQuery(AccountQuery):
    model = IdField(required=False)
    written_off = serializers.BooleanField(required=False, help_text="List those that were written off instead")


class ParkedCalls(ListView):
    """Calls that were served but refused for want of a price or an exchange rate, oldest first."""

    queryset = ParkedCall.objects.order_by("occurred_at", "request_id")
    serializer_class = ParkedCallSerializer
    query = ParkedQuery

    def filters(self) -> dict[str, Any]:
        filters = super().filters()
        filters["written_off_at__isnull"] = not filters.pop("written_off", False)
        return filters


class _Selection(Strict):
    request_id = IdField(required=False, write_only=True)
    account = IdField(required=False, write_only=True)
    model = IdField(required=False, write_only=True)


class ParkedOutcomeSerializer(_Selection):
    as_model = IdField(required=False, write_only=True, help_text="Charge them as this model, and not as their own")
    settled = serializers.IntegerField(read_only=True)
    still_parked = serializers.IntegerField(read_only=True)


class ParkedSettlement(View):
    serializer_class = ParkedOutcomeSerializer

    def post(self, request: Request) -> Response:
        """Settle every parked call that matches and now has a price, each at its own `occurred_at`."""
        given = self.body()
        as_model = given.pop("as_model", None)
        calls = _named(given) if as_model else parked.waiting().filter(**given)
        return self.answer(parked.settle_parked(calls, self.caller.actor, as_model))


class WriteOffSerializer(_Selection):
    reason = NoteField(write_only=True)
    written_off = serializers.IntegerField(read_only=True)


class ParkedWriteOff(View):
    serializer_class = WriteOffSerializer

    def post(self, request: Request) -> Response:
        """Give up charging the parked calls that match. No resend charges or parks them again."""
        given = self.body()
        reason = given.pop("reason")
        return self.answer({"written_off": parked.write_off(_named(given), reason, self.caller.actor)})


def _named(selection: dict[str, Any]) -> QuerySet[ParkedCall]:
    if not selection:
        raise Invalid("Name the calls by `request_id`, `account` or `model`.", "request_id")
    return parked.waiting().filter(**selection)
