from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_account
from common.api.serializers import AccountQuery, FactorField, IdField, Strict, StrictModel, TimeField
from common.api.views import DetailView, ListView
from common.errors import Invalid
from ledger.fields import YuanField
from pricing import services
from pricing.models import Membership, Plan
from wallets.credits import MAX_GROUPS


class PlanSerializer(StrictModel):
    name = IdField()
    groups = serializers.DictField(child=FactorField(allow_null=True), required=False)
    price = YuanField(source="price_micro", required=False, allow_null=True)
    allowance = YuanField(source="allowance_micro", required=False, allow_null=True)
    allowance_groups = serializers.ListField(
        child=IdField(), required=False, allow_null=True, min_length=1, max_length=MAX_GROUPS
    )

    class Meta:
        model = Plan
        exclude = ["id", "price_micro", "allowance_micro"]

    def validate_groups(self, groups: dict[str, Any]) -> dict[str, Any]:
        return {IdField().run_validation(group): multiplier for group, multiplier in groups.items()}


class Plans(ListView):
    queryset = Plan.objects.order_by("name")
    serializer_class = PlanSerializer

    @extend_schema(responses={201: PlanSerializer})
    def post(self, request: Request) -> Response:
        plan = services.save_plan(Plan(), self.caller.actor, **self.body())
        return self.answer(plan, 201)


class OnePlan(DetailView):
    queryset = Plan.objects.all()
    serializer_class = PlanSerializer
    lookup_field = "name"

    def patch(self, request: Request, name: str) -> Response:
        plan = services.save_plan(self.get_object(), self.caller.actor, **self.body())
        return self.answer(plan)


class MembershipEndSerializer(Strict):
    ends_at = TimeField(required=False, allow_null=True)


class MembershipSerializer(MembershipEndSerializer):
    id = serializers.IntegerField(read_only=True)
    account = IdField()
    plan = IdField()
    starts_at = TimeField(required=False, allow_null=True)


class Memberships(ListView):
    queryset = Membership.objects.select_related("account", "plan").order_by("-id")
    serializer_class = MembershipSerializer
    query = AccountQuery

    @extend_schema(responses={201: MembershipSerializer})
    def post(self, request: Request) -> Response:
        body = self.body()
        account, plan = find_account(body.pop("account")), Plan.objects.filter(name=body.pop("plan")).first()
        if plan is None:
            raise Invalid("No plan has this name.", "plan")
        membership = services.grant_plan(account, plan, self.caller.actor, **body)
        return self.answer(membership, 201)


class OneMembership(DetailView):
    queryset = Membership.objects.all()
    serializer_class = MembershipSerializer

    @extend_schema(request=MembershipEndSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        membership = self.get_object()
        ends_at = self.body(MembershipEndSerializer).get("ends_at", membership.ends_at)
        services.set_membership_end(membership, ends_at, self.caller.actor)
        return self.answer(membership)
