from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_owner
from common import db
from common.api.serializers import AccountQuery, IdField, NoteField, Strict, TimeField
from common.api.views import ListView, View
from common.credentials import CUSTOMER, OPERATOR
from common.errors import Forbidden
from ledger.fields import YuanField
from ledger.models import WALLET_OWNER, Credit, CreditKind
from wallets import credits

CREDITS = Credit.objects.annotate(**WALLET_OWNER).order_by("-id")


class CreditSerializer(Strict):
    """A customer sees all of this, so it has nothing that is the operator's alone."""

    id = serializers.IntegerField(read_only=True)
    reference = IdField(help_text="Grants once, however often it is sent")
    account = IdField(required=False, allow_null=True)
    team = IdField(required=False, allow_null=True)
    kind = serializers.ChoiceField(CreditKind.values, read_only=True)
    amount = YuanField(source="amount_micro")
    remaining = YuanField(source="remaining_micro", read_only=True, help_text="0 once it has ended")
    expires_at = TimeField(required=False, allow_null=True)
    groups = serializers.ListField(
        child=IdField(),
        required=False,
        allow_null=True,
        max_length=credits.MAX_GROUPS,
        help_text="The model groups that it pays for; all by default",
    )
    note = NoteField(required=False, allow_blank=True, help_text="The customer sees this")
    created_at = TimeField(read_only=True)
    ended_at = TimeField(read_only=True, allow_null=True, help_text="When it was voided, or ended by a payout")

    def to_representation(self, credit: Any) -> dict[str, Any]:
        lapsing = {"remaining_micro": 0} if credit.has_ended(self.context["now"]) else {}
        return super().to_representation(vars(credit) | lapsing)


class CreditQuery(AccountQuery):
    team = IdField(required=False)
    kind = serializers.ChoiceField(CreditKind.values, required=False)


class _CreditView(View):
    queryset = CREDITS
    serializer_class = CreditSerializer

    def get_serializer_context(self) -> dict[str, Any]:
        return {} if getattr(self, "swagger_fake_view", False) else {"now": db.now()}


class Credits(_CreditView, ListView):
    """Gifts, bonuses and the allowances that were drawn on, newest first."""

    roles = (OPERATOR, CUSTOMER)
    operators_filters = ("team",)
    query = CreditQuery

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if self.is_customer and request.method == "POST":
            raise Forbidden

    @extend_schema(responses={200: CreditSerializer, 201: CreditSerializer})
    def post(self, request: Request) -> Response:
        """Give an `account` or a `team` money that only pays for calls. For operators. A repeat answers 200."""
        body = self.body()
        owner = find_owner(body.pop("account", None), body.pop("team", None))
        credit, is_new = credits.grant(owner, actor=self.caller.actor, **body)
        return self.answer(CREDITS.get(pk=credit.pk), 201 if is_new else 200)


class VoidSerializer(Strict):
    reason = NoteField()


class CreditVoiding(_CreditView):
    @extend_schema(request=VoidSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """What remains of the credit lapses now."""
        credits.end(self.get_object(), self.body(VoidSerializer)["reason"], self.caller.actor)
        return self.answer(self.get_object())
