from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import owners
from accounts.models import Account, Team
from common.api.serializers import IdField, Query, StrictModel
from common.api.views import DetailView, ListView
from ledger.fields import YuanField
from pricing import below_cost

ACCOUNTS = Account.objects.select_related("wallet", "team__wallet").order_by("id")
TEAMS = Team.objects.select_related("wallet").order_by("id")


class AccountChangeSerializer(StrictModel):
    id = IdField(read_only=True)
    team = IdField(source="team_id", required=False, allow_null=True)
    inviter = IdField(source="inviter_id", required=False, allow_null=True)
    team_cap = YuanField(source="team_cap_micro", required=False, allow_null=True)
    balance = YuanField(source="wallet.balance_micro", read_only=True)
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
        with below_cost.watch_account(body["id"], body) as warnings:
            account = owners.create_account(actor=self.caller.actor, **body)
        return self.answer(account, 201, warnings)


class OneAccount(DetailView):
    queryset = ACCOUNTS
    serializer_class = AccountChangeSerializer

    def patch(self, request: Request, pk: str) -> Response:
        """Set `team` to join a team, or to null to leave it."""
        body = self.body()
        with below_cost.watch_account(pk, body) as warnings:
            account = owners.update_account(self.get_object().pk, self.caller.actor, **body)
        return self.answer(account, warnings=warnings)


class TeamChangeSerializer(StrictModel):
    id = IdField(read_only=True)
    owner = IdField(source="owner_id", required=False, allow_null=True)
    balance = YuanField(source="wallet.balance_micro", read_only=True)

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
