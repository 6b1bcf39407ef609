from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import owners
from accounts.models import Account, Team
from billing.balances import live_credit_of
from common.api.serializers import IdField, Query, StrictModel
from common.api.views import DetailView, ListView
from ledger.fields import YuanField

ACCOUNTS = Account.objects.select_related("wallet", "team__wallet").order_by("id")
TEAMS = Team.objects.select_related("wallet").order_by("id")


class _OwnerSerializer(StrictModel):
    balance = YuanField(source="wallet.balance_micro", read_only=True, help_text="Cash")
    credit = YuanField(source="live_credit_micro", read_only=True, help_text="The sum of its live credits")
    owed = YuanField(source="wallet.owed_micro", read_only=True, help_text="For advances")

    def to_representation(self, owner: Any) -> dict[str, Any]:
        if not hasattr(owner, "live_credit_micro"):  # read once for a whole page
            page: Any = self.parent.instance if self.parent else [owner]
            for each, micro in zip(page, live_credit_of(page), strict=True):
                each.live_credit_micro = micro
        return super().to_representation(owner)


class AccountChangeSerializer(_OwnerSerializer):
    id = IdField(read_only=True)
    team = IdField(source="team_id", required=False, allow_null=True)
    inviter = IdField(source="inviter_id", required=False, allow_null=True)
    team_cap = YuanField(source="team_cap_micro", required=False, allow_null=True)
    team_balance = YuanField(source="team.wallet.balance_micro", read_only=True, allow_null=True)

    class Meta:
        model = Account
        exclude = ["wallet", "team_cap_micro"]


class AccountSerializer(AccountChangeSerializer):
    id = IdField()


class AccountsQuery(Query):
    team = IdField(required=False)
    inviter = IdField(required=False)


class Accounts(ListView):
    queryset = ACCOUNTS
    serializer_class = AccountSerializer
    query = AccountsQuery

    @extend_schema(responses={201: AccountSerializer})
    def post(self, request: Request) -> Response:
        body = self.body()
        account = owners.create_account(actor=self.caller.actor, **body)
        return self.answer(account, 201)


class OneAccount(DetailView):
    queryset = ACCOUNTS
    serializer_class = AccountChangeSerializer

    def patch(self, request: Request, pk: str) -> Response:
        """Set `team` to join a team, or to null to leave it."""
        body = self.body()
        account = owners.update_account(self.get_object().pk, self.caller.actor, **body)
        return self.answer(account)


class TeamChangeSerializer(_OwnerSerializer):
    id = IdField(read_only=True)
    owner = IdField(source="owner_id", required=False, allow_null=True)

    class Meta:
        model = Team
        exclude = ["wallet"]


class TeamSerializer(TeamChangeSerializer):
    id = IdField()


class Teams(ListView):
    queryset = TEAMS
    serializer_class = TeamSerializer

    @extend_schema(responses={201: TeamSerializer})
    def post(self, request: Request) -> Response:
        return self.answer(owners.create_team(actor=self.caller.actor, **self.body()), 201)


class OneTeam(DetailView):
    queryset = TEAMS
    serializer_class = TeamChangeSerializer

    def patch(self, request: Request, pk: str) -> Response:
        return self.answer(owners.update_team(self.get_object().pk, self.caller.actor, **self.body()))
