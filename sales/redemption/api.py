from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_account
from common.api.serializers import IdField, Strict, TimeField
from common.api.views import ListView, View
from common.credentials import CUSTOMER
from common.errors import NotFound
from common.limits import MAX_ID_LENGTH
from ledger.fields import YuanField
from pricing.models import Plan
from pricing.services import MAX_PLAN_DAYS
from sales.redemption import redeeming, services
from sales.redemption.models import BatchKind


class _BatchSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    name = IdField(required=False, allow_blank=True, help_text="For operators; customers never see it")
    kind = serializers.ChoiceField(BatchKind.choices, read_only=True)
    amount = YuanField(source="amount_micro", required=False, allow_null=True, help_text="What each code is worth")
    gift = serializers.BooleanField(source="is_gift", default=False, help_text="Credit, once for each account")
    plan = IdField(required=False, allow_null=True, help_text="Its name, in place of an amount")
    valid_days = serializers.IntegerField(
        min_value=1, max_value=MAX_PLAN_DAYS, required=False, allow_null=True, help_text="Of the gift or the plan"
    )
    count = serializers.IntegerField(min_value=1, max_value=services.MAX_BATCH_CODES)
    expires_at = TimeField(required=False, allow_null=True)
    actor = serializers.CharField(read_only=True)
    created_at = TimeField(read_only=True)


class NewCodesSerializer(_BatchSerializer):
    codes = serializers.ListField(
        source="made", child=serializers.CharField(), read_only=True, help_text="Shown this once"
    )


class CodeBatchSerializer(_BatchSerializer):
    redeemed = serializers.IntegerField(read_only=True)
    withdrawn = serializers.IntegerField(read_only=True)


class NewCodes(View):
    serializer_class = NewCodesSerializer

    @extend_schema(responses={201: NewCodesSerializer})
    def post(self, request: Request) -> Response:
        """Make a batch of redemption codes."""
        body = self.body()
        kind = BatchKind.SOLD
        if name := body.pop("plan", None):
            kind, body["plan"] = BatchKind.PLAN, Plan.objects.filter(name=name).first()
            if not body["plan"]:
                raise NotFound("No such plan.", "plan")
        if body.pop("is_gift"):
            kind = BatchKind.GIFT
        batch, codes = services.create_batch(actor=self.caller.actor, kind=kind, **body)
        vars(batch)["made"] = codes
        return self.answer(batch, 201)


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
    kind = serializers.ChoiceField(BatchKind.choices, source="batch.kind", read_only=True)
    amount = YuanField(source="batch.amount_micro", read_only=True, allow_null=True)
    balance = YuanField(source="balance_micro", read_only=True, help_text="The cash afterwards")
    plan = IdField(source="batch.plan", read_only=True, allow_null=True)
    starts_at = TimeField(read_only=True, allow_null=True, help_text="Of a plan")
    ends_at = TimeField(read_only=True, allow_null=True, help_text="Of a plan or a gift")


class Redemption(View):
    roles = (CUSTOMER,)
    serializer_class = RedemptionSerializer

    def post(self, request: Request) -> Response:
        """Redeem a code for cash, credit or a plan. Too many wrong codes answer 429."""
        account = find_account(str(self.caller.account_id))
        return self.answer(redeeming.redeem(account, self.body()["code"], self.caller.actor))
