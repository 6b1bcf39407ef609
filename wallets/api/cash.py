from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_owner
from common.api.serializers import IdField, NoteField, Strict, TimeField
from common.api.views import View
from ledger.fields import YuanField
from ledger.models import Transfer
from wallets import payouts, topups


class _PostingSerializer(Strict):
    reference = IdField(help_text="Moves money once, however often it is sent")
    amount = YuanField(source="amount_micro")
    account = IdField(required=False, allow_null=True)
    team = IdField(required=False, allow_null=True)
    balance = YuanField(source="balance_micro", read_only=True)
    actor = IdField(read_only=True)
    created_at = TimeField(read_only=True)


class TopUpSerializer(_PostingSerializer):
    note = NoteField(required=False, allow_blank=True)
    bonus = serializers.BooleanField(default=False, write_only=True, help_text="It earns the site's top-up bonus")
    on_credit = serializers.BooleanField(default=False, help_text="An advance: the owner owes it until it is repaid")


class RepaymentSerializer(_PostingSerializer):
    note = NoteField(required=False, allow_blank=True)


class PayoutSerializer(_PostingSerializer):
    note = NoteField()
    order = IdField(required=False, write_only=True, help_text="The number of the payment order that it returns")


class AdjustmentSerializer(_PostingSerializer):
    reason = NoteField()


class _PostOnce(View):
    def post_with(self, service: Callable[..., tuple[Transfer, bool]]) -> Response:
        body = self.body()
        named: dict[str, Any] = {name: body.pop(name, None) for name in ("account", "team")}
        transfer, is_new = service(find_owner(*named.values()), actor=self.caller.actor, **body)
        as_sent = {
            "amount_micro": body["amount_micro"],
            "reason": transfer.note,
            "on_credit": bool(transfer.owed_micro),
        }
        return self.answer(vars(transfer) | named | as_sent, 201 if is_new else 200)


class TopUps(_PostOnce):
    serializer_class = TopUpSerializer

    @extend_schema(responses={200: TopUpSerializer, 201: TopUpSerializer})
    def post(self, request: Request) -> Response:
        """Credit the wallet of an `account` or a `team`. A repeat answers 200 and credits nothing."""
        return self.post_with(topups.top_up)


class Adjustments(_PostOnce):
    serializer_class = AdjustmentSerializer

    @extend_schema(responses={200: AdjustmentSerializer, 201: AdjustmentSerializer})
    def post(self, request: Request) -> Response:
        """Correct a balance up, or with a negative amount down as far as zero."""
        return self.post_with(topups.adjust)


class Repayments(_PostOnce):
    serializer_class = RepaymentSerializer

    @extend_schema(responses={200: RepaymentSerializer, 201: RepaymentSerializer})
    def post(self, request: Request) -> Response:
        """Lower what an owner owes for advances. The balance stays as it is."""
        return self.post_with(topups.repay)


class Payouts(_PostOnce):
    serializer_class = PayoutSerializer

    @extend_schema(responses={200: PayoutSerializer, 201: PayoutSerializer})
    def post(self, request: Request) -> Response:
        """Record cash that was returned to a customer. The bonuses of the top-ups that it undoes end."""
        return self.post_with(payouts.pay_out)
