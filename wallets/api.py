from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_owner
from common.api.serializers import IdField, NoteField, Strict, TimeField
from common.api.views import View
from ledger.fields import YuanField
from ledger.models import Transfer
from wallets import topups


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


class AdjustmentSerializer(_PostingSerializer):
    reason = NoteField()


class _PostOnce(View):
    def post_with(self, service: Callable[..., tuple[Transfer, bool]]) -> Response:
        body = self.body()
        named: dict[str, Any] = {name: body.pop(name, None) for name in ("account", "team")}
        transfer, is_new = service(find_owner(*named.values()), actor=self.caller.actor, **body)
        return self.answer(vars(transfer) | named | {"reason": transfer.note}, 201 if is_new else 200)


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
