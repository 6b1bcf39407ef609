from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing.models import ParkedCall
from billing.parked import settle_parked
from common.api.serializers import AccountQuery, IdField, Strict, StrictModel
from common.api.views import ListView, View


class ParkedCallSerializer(StrictModel):
    account = IdField(source="account_id")

    class Meta:
        model = ParkedCall
        exclude = ["body"]


class ParkedQuery(AccountQuery):
    model = IdField(required=False)


class ParkedCalls(ListView):
    """Calls that were served but refused for want of a price or an exchange rate, oldest first."""

    queryset = ParkedCall.objects.order_by("occurred_at", "request_id")
    serializer_class = ParkedCallSerializer
    query = ParkedQuery


class ParkedOutcomeSerializer(Strict):
    account = IdField(required=False, write_only=True)
    model = IdField(required=False, write_only=True)
    settled = serializers.IntegerField(read_only=True)
    still_parked = serializers.IntegerField(read_only=True)


class ParkedSettlement(View):
    serializer_class = ParkedOutcomeSerializer

    def post(self, request: Request) -> Response:
        """Settle every parked call that now has a price, each at its own `occurred_at`."""
        return self.answer(settle_parked(ParkedCall.objects.filter(**self.body()), self.caller.actor))
