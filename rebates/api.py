from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Account, Site
from accounts.owners import find_account
from common.api.serializers import AccountQuery, FactorField, IdField, Strict, TimeField
from common.api.views import ListView, View
from common.credentials import CUSTOMER, OPERATOR
from common.errors import Invalid
from ledger.fields import YuanField
from rebates import services


class _InviterView(View):
    roles = (OPERATOR, CUSTOMER)
    query = AccountQuery

    def inviter(self) -> Account:
        if account_id := self.filters().get("account"):
            return find_account(account_id)
        raise Invalid("Name the inviter's account.", "account")


class InviteeSerializer(Strict):
    invitee = IdField(source="id")
    joined_at = TimeField(source="created_at")
    earned = YuanField(source="earned_micro", allow_null=True, help_text="A customer gets null for a teammate")


class Rebates(_InviterView, ListView):
    """What each of an account's invitees has earned it, net of refunds."""

    serializer_class = InviteeSerializer
    queryset = Account.objects.all()

    def filter_queryset(self, queryset: Any) -> Any:
        return services.invitees(self.inviter().pk, for_customer=self.caller.role == CUSTOMER)


class InvitationSerializer(Strict):
    invite_code = serializers.CharField()
    rebate_rate = FactorField()
    earned = YuanField()


class Invitation(_InviterView):
    serializer_class = InvitationSerializer

    def get(self, request: Request) -> Response:
        """An account's invite code, the rate now offered, and what it has earned. A customer's sum omits teammates."""
        inviter = self.inviter()
        return self.answer(
            {
                "invite_code": services.invite_code(inviter),
                "rebate_rate": Site.current().rebate_rate,
                "earned": services.total_earned(inviter.pk, for_customer=self.caller.role == CUSTOMER),
            }
        )


class AcceptanceSerializer(Strict):
    invite_code = IdField(write_only=True)
    account = IdField(source="id")
    inviter = IdField(source="inviter_id", read_only=True)


class Acceptance(View):
    serializer_class = AcceptanceSerializer

    def post(self, request: Request) -> Response:
        """Make the owner of an invite code this account's inviter."""
        body = self.body()
        return self.answer(services.accept_invitation(body["id"], body["invite_code"], self.caller.actor))
