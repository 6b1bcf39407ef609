from msgspec.structs import asdict
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Account, PayFrom
from accounts.owners import find_account, update_account
from billing.balances import Standing
from common.api.serializers import IdField, Strict, TimeField
from common.api.views import View
from common.credentials import CUSTOMER
from ledger.fields import YuanField
from pricing.memberships import present_plan


class VipSerializer(Strict):
    plan = IdField()
    ends_at = TimeField(allow_null=True, help_text="With any renewals that follow it")


class AllowanceSerializer(Strict):
    amount = YuanField(source="amount_micro")
    remaining = YuanField()
    groups = serializers.ListField(child=IdField(), allow_null=True)
    expires_at = TimeField(help_text="When this span ends. The next is fresh, if the membership goes on")


class MeSerializer(Strict):
    id = IdField(read_only=True)
    name = serializers.CharField(read_only=True)
    team = IdField(source="team_id", read_only=True, allow_null=True)
    pay_from = serializers.ChoiceField(PayFrom.choices)
    suspended = serializers.BooleanField(read_only=True)
    balance = YuanField(read_only=True)
    team_balance = YuanField(read_only=True, allow_null=True)
    credit = YuanField(read_only=True, help_text="The sum of its live credits")
    team_credit = YuanField(read_only=True, allow_null=True)
    owed = YuanField(read_only=True, help_text="For advances")
    allowance = AllowanceSerializer(read_only=True, allow_null=True, help_text="It is part of `credit`")
    available = YuanField(
        read_only=True, help_text="Cash and credit of both wallets, less holds and within the member's cap"
    )
    vip = VipSerializer(read_only=True, allow_null=True)


class Me(View):
    roles = (CUSTOMER,)
    serializer_class = MeSerializer

    def get(self, request: Request) -> Response:
        """The account that this API key belongs to."""
        return self._show(find_account(str(self.caller.account_id)))

    def patch(self, request: Request) -> Response:
        """Choose which wallet pays first."""
        return self._show(update_account(str(self.caller.account_id), self.caller.actor, **self.body()))

    def _show(self, account: Account) -> Response:
        standing = Standing(account)
        payer, funds = standing.payer, standing.funds
        money = {
            "balance": funds.cash[payer.wallet_id],
            "team_balance": payer.team_wallet_id and funds.cash[payer.team_wallet_id],
            "credit": standing.credit_micro(),
            "team_credit": payer.team_wallet_id and standing.credit_micro(payer.team_wallet_id),
            "owed": account.wallet.owed_micro,
            "available": standing.available_micro,
            "allowance": payer.allowance and asdict(payer.allowance) | {"remaining": standing.allowance_left_micro},
        }
        return self.answer(vars(account) | money | {"vip": present_plan(account)})
