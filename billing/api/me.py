from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Account, PayFrom
from accounts.owners import find_account, update_account
from common.api.serializers import IdField, Strict, TimeField
from common.api.views import View
from common.credentials import CUSTOMER
from ledger.fields import YuanField
from pricing.memberships import present_plan
from wallets.funds import Payer, read_funds


class VipSerializer(Strict):
    plan = IdField()
    ends_at = TimeField(allow_null=True, help_text="With any renewals that follow it")


class MeSerializer(Strict):
    id = IdField(read_only=True)
    name = serializers.CharField(read_only=True)
    team = IdField(source="team_id", read_only=True, allow_null=True)
    pay_from = serializers.ChoiceField(PayFrom.choices)
    suspended = serializers.BooleanField(read_only=True)
    balance = YuanField(read_only=True)
    team_balance = YuanField(read_only=True, allow_null=True)
    available = YuanField(read_only=True, help_text="Both balances, less holds and within the member's cap")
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
        payer = Payer.of(account)
        funds = read_funds([payer])
        money = {
            "balance": funds.balances[payer.wallet_id],
            "team_balance": payer.team_wallet_id and funds.balances[payer.team_wallet_id],
            "available": funds.available(payer),
        }
        return self.answer(vars(account) | money | {"vip": present_plan(account)})
