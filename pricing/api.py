from datetime import date, datetime
from typing import Any

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_account
from common import db
from common.api.schema import json_schema
from common.api.serializers import AccountQuery, FactorField, IdField, NoteField, Query, Strict, StrictModel, TimeField
from common.api.views import DetailView, ListView, View
from common.credentials import CUSTOMER, OPERATOR
from common.errors import Invalid
from ledger.fields import YuanField
from pricing import below_cost, services
from pricing.catalogue import Entry, catalogue, listed_models
from pricing.definition import Definition
from pricing.models import ExchangeRate, Membership, Plan, PricedModel, PriceVersion

MAX_ALIASES = 100
MODELS = PricedModel.objects.prefetch_related("aliases", "versions").order_by("name")
_UNSET_DEFINITION = msgspec.to_builtins(msgspec.structs.asdict(Definition(prices={})))


def _passed_through(schema: dict[str, Any]) -> serializers.Field:
    """A field of the price definition, which pricing.definition checks as a whole."""

    @extend_schema_field({"anyOf": [schema]})
    class DefinitionField(serializers.Field):
        def to_internal_value(self, data: Any) -> Any:
            return data

        def to_representation(self, value: Any) -> Any:
            return value

    return DefinitionField(required=False, allow_null=True)


_DEFINITION_FIELDS = {name: _passed_through(part) for name, part in json_schema(Definition)["properties"].items()}
_DefinitionSerializer: Any = type("DefinitionSerializer", (Strict,), _DEFINITION_FIELDS)


class ModelChangeSerializer(_DefinitionSerializer):
    name = IdField(read_only=True)
    description = NoteField(required=False, allow_blank=True)
    listed = serializers.BooleanField(required=False)
    aliases = serializers.ListField(child=IdField(), required=False, max_length=MAX_ALIASES)
    effective_from = TimeField(required=False, help_text="When these prices take effect; now by default")

    def to_representation(self, model: PricedModel) -> dict[str, Any]:
        version = services.version_at(model, self.context["at"])
        own = vars(model) | {"aliases": [alias.name for alias in model.aliases.all()]}
        return super().to_representation(own | _UNSET_DEFINITION | version.fields | vars(version))


class ModelSerializer(ModelChangeSerializer):
    name = IdField()


class _ModelView(View):
    queryset = MODELS
    effective_from: datetime | None = None  # a change is answered with the prices that it sets

    def get_serializer_context(self) -> dict[str, Any]:
        if getattr(self, "swagger_fake_view", False):
            return {}
        now = db.now()
        return {"at": max(self.effective_from or now, now)}


class Models(_ModelView, ListView):
    """Each model with the prices now in force."""

    serializer_class = ModelSerializer

    @extend_schema(responses={201: ModelSerializer})
    def post(self, request: Request) -> Response:
        body = self.body()
        with below_cost.watch(models=[body["name"]]) as warnings:
            model = services.create_model(actor=self.caller.actor, **body)
        return self.answer(model, 201, warnings)


class OneModel(_ModelView, DetailView):
    serializer_class = ModelChangeSerializer
    lookup_field = "name"

    def patch(self, request: Request, name: str) -> Response:
        """Each field that is sent replaces the old one whole. A change of price makes a new version."""
        changes = self.body()
        with below_cost.watch(models=[name]) as warnings:
            model = services.update_model(self.get_object(), self.caller.actor, **changes)
        self.effective_from = changes.get("effective_from")
        return self.answer(model, warnings=warnings)


class PriceVersionSerializer(StrictModel):
    model = IdField(source="model.name")
    definition = _passed_through(json_schema(Definition))

    class Meta:
        model = PriceVersion
        exclude = ["fields"]

    def to_representation(self, version: PriceVersion) -> dict[str, Any]:
        return super().to_representation(version) | {"definition": version.fields}


class PriceVersionQuery(Query):
    model = IdField(source="model__name", required=False)


class PriceVersions(ListView):
    """Past, present and scheduled prices, the latest edit first."""

    queryset = PriceVersion.objects.select_related("model").order_by("-id")
    serializer_class = PriceVersionSerializer
    query = PriceVersionQuery


class PlanSerializer(StrictModel):
    name = IdField()
    groups = serializers.DictField(child=FactorField(allow_null=True), required=False)
    price = YuanField(source="price_micro", required=False, allow_null=True)

    class Meta:
        model = Plan
        exclude = ["id", "price_micro"]

    def validate_groups(self, groups: dict[str, Any]) -> dict[str, Any]:
        return {IdField().run_validation(group): multiplier for group, multiplier in groups.items()}


class Plans(ListView):
    queryset = Plan.objects.order_by("name")
    serializer_class = PlanSerializer

    @extend_schema(responses={201: PlanSerializer})
    def post(self, request: Request) -> Response:
        with below_cost.watch() as warnings:
            plan = services.save_plan(Plan(), self.caller.actor, **self.body())
        return self.answer(plan, 201, warnings)


class OnePlan(DetailView):
    queryset = Plan.objects.all()
    serializer_class = PlanSerializer
    lookup_field = "name"

    def patch(self, request: Request, name: str) -> Response:
        with below_cost.watch() as warnings:
            plan = services.save_plan(self.get_object(), self.caller.actor, **self.body())
        return self.answer(plan, warnings=warnings)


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
        with below_cost.watch(accounts=[account.pk]) as warnings:
            membership = services.grant_plan(account, plan, self.caller.actor, **body)
        return self.answer(membership, 201, warnings)


class OneMembership(DetailView):
    queryset = Membership.objects.all()
    serializer_class = MembershipSerializer

    @extend_schema(request=MembershipEndSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        membership = self.get_object()
        ends_at = self.body(MembershipEndSerializer).get("ends_at", membership.ends_at)
        services.set_membership_end(membership, ends_at, self.caller.actor)
        return self.answer(membership)


class ExchangeRateSerializer(Strict):
    date = serializers.DateField(read_only=True)
    usd_cny = FactorField()


class ExchangeRates(ListView):
    queryset = ExchangeRate.objects.order_by("-date")
    serializer_class = ExchangeRateSerializer


class OneExchangeRate(View):
    serializer_class = ExchangeRateSerializer

    def get(self, request: Request, day: str) -> Response:
        return self.answer(get_object_or_404(ExchangeRate, date=_read_date(day)))

    @extend_schema(responses={200: ExchangeRateSerializer, 201: ExchangeRateSerializer})
    def put(self, request: Request, day: str) -> Response:
        """The rate holds from this day, given as YYYY-MM-DD, until the next that has one."""
        dated, usd_cny = _read_date(day), self.body()["usd_cny"]
        doubts = services.doubts_about_rate(dated, usd_cny)
        with below_cost.watch() as warnings:
            rate, is_new = services.set_exchange_rate(dated, usd_cny, self.caller.actor)
        return self.answer(rate, 201 if is_new else 200, doubts + warnings)

    def delete(self, request: Request, day: str) -> Response:
        """Its days take the rate before it. Calls that are settled keep their bills."""
        services.delete_exchange_rate(get_object_or_404(ExchangeRate, date=_read_date(day)), self.caller.actor)
        return Response(status=204)


@extend_schema(responses=Entry)
class Catalogue(ListView):
    """Selling prices, with the account's multiplier and discount in."""

    roles = (OPERATOR, CUSTOMER)
    query = AccountQuery

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        account_id = self.filters().get("account")
        models = self.paginate_queryset(listed_models()) or []
        return self.get_paginated_response(catalogue(models, find_account(account_id) if account_id else None))


def _read_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise Invalid("Give the date as YYYY-MM-DD.", "date") from None
