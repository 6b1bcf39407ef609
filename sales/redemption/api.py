from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_account
from common.api.serializers import IdField, Strict, TimeField
from common.api.views import ListView, View
from common.credentials import CUSTOMER
from common.limits import MAX_ID_LENGTH
from ledger.fields import YuanField
from sales.redemption import services


class _BatchSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    name = IdField(required=False, allow_blank=True, help_text="For operators; customers never see it")
    amount = YuanField(source="amount_micro", help_text="What each code is worth")
    count = serializers.IntegerField(min_value=1, max_value=services.MAX_BATCH_CODES)
    expires_at = TimeField(required=False, allow_null=True)
    actor = serializers.CharField(read_only=True)
    created_at = TimeField(read_only=True)


class NewCodesSerializer(_BatchSerializer):
    codes = serializers.ListField(child=serializers.CharField(), read_only=True, help_text="Shown this once")


class CodeBatchSerializer(_BatchSerializer):
    redeemed = serializers.IntegerField(read_only=True)
    withdrawn = serializers.IntegerField(read_only=True)


class NewCodes(View):
    serializer_class = NewCodesSerializer

    @extend_schema(responses={201: NewCodesSerializer})
    def post(self, request: Request) -> Response:
        """Make a batch of redemption codes."""
        batch, codes = services.create_batch(actor=self.caller.actor, **self.body())
        return self.answer(vars(batch) | {"codes": codes}, 201)


class CodeBatches(ListView):
    """Batches of redemption codes, newest first."""

    queryset = services.batches()
    serializer_class = CodeBatchSerializer


class CodeBatchWithdrawal(View):
    queryset = services.batches()
    serializer_class = CodeBatchSerializer

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Void the batch's unused codes for good."""
        services.withdraw(self.get_object(), self.caller.actor)
        return self.answer(self.get_object())


class RedemptionSerializer(Strict):
    code = serializers.CharField(max_length=MAX_ID_LENGTH, write_only=True)
    amount = YuanField(source="amount_micro", read_only=True)
    balance = YuanField(source="balance_micro", read_only=True)


class Redemption(View):
    roles = (CUSTOMER,)
    serializer_class = RedemptionSerializer

    def post(self, request: Request) -> Response:
        """Credit a code to the caller's personal wallet. Too many wrong codes answer 429."""
        account = find_account(str(self.caller.account_id))
        return self.answer(services.redeem(account, self.body()["code"], self.caller.actor))
