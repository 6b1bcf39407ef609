from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api.schema import json_schema
from common.api.serializers import AccountQuery, FactorField, IdField, NoteField, Strict, TimeField
from common.api.views import DetailView, ListView
from pricing import deals, lines
from pricing.api.models import passed_through
from pricing.definition import Definition
from pricing.models import Deal, ServiceLine

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


class DealEndSerializer(Strict):
    ends_at = TimeField(help_text="Never by default", **_OPTIONAL)


class DealSerializer(DealEndSerializer):
    id = serializers.IntegerField(read_only=True)
    channel = IdField(**_OPTIONAL)
    account = IdField(**_OPTIONAL)
    team = IdField(**_OPTIONAL)
    model = IdField(**_OPTIONAL)
    group = IdField(**_OPTIONAL)
    line = IdField(help_text="A customer's deal covers calls with no line, unless it names one", **_OPTIONAL)
    factor = FactorField(**_OPTIONAL)
    definition = passed_through(json_schema(Definition))
    usd_cny = FactorField(help_text="Replaces the day's rate on this deal's side", **_OPTIONAL)
    starts_at = TimeField(help_text="Now by default; it may be past", **_OPTIONAL)
    actor = serializers.CharField(read_only=True)
    created_at = TimeField(read_only=True)

    def validate_definition(self, definition: Any) -> Any:
        if definition is not None and not isinstance(definition, dict):
            raise serializers.ValidationError("Give an object with a model's price fields.")
        return definition

    def to_representation(self, deal: Deal) -> dict[str, Any]:
        names = {"account": deal.account_id, "team": deal.team_id, "line": deal.line_id, "model": deal.model}
        return super().to_representation(vars(deal) | names | {"definition": deal.fields})


class DealQuery(AccountQuery):
    channel = IdField(required=False)
    team = IdField(required=False)
    model = IdField(source="model__name", required=False)
    group = IdField(required=False)
    line = IdField(required=False)


class Deals(ListView):
    """Past, present and future deals, the newest first."""

    queryset = Deal.objects.select_related("model").order_by("-id")
    serializer_class = DealSerializer
    query = DealQuery

    @extend_schema(responses={201: DealSerializer})
    def post(self, request: Request) -> Response:
        """Name one of `channel`, `account` and `team`, and give either `factor` or `definition`."""
        body = self.body()
        deal = deals.create_deal(self.caller.actor, **body)
        return self.answer(deal, 201)


class OneDeal(DetailView):
    queryset = Deal.objects.all()
    serializer_class = DealSerializer

    @extend_schema(request=DealEndSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Only its end can change. An end before the start cancels it."""
        deal, changes = self.get_object(), self.body(DealEndSerializer)
        if "ends_at" in changes:
            deals.end_deal(deal, changes["ends_at"], self.caller.actor)
        return self.answer(deal)


class ServiceLineSerializer(Strict):
    name = IdField()
    description = NoteField(required=False, allow_blank=True)
    factor = FactorField(required=False, help_text="Multiplies what is due; 1 by default")


class Lines(ListView):
    """The classes of service that a key can be on."""

    queryset = ServiceLine.objects.order_by("name")
    serializer_class = ServiceLineSerializer

    @extend_schema(responses={201: ServiceLineSerializer})
    def post(self, request: Request) -> Response:
        line = lines.save_line(ServiceLine(), self.caller.actor, **self.body())
        return self.answer(line, 201)


class OneLine(DetailView):
    queryset = ServiceLine.objects.all()
    serializer_class = ServiceLineSerializer
    lookup_field = "name"

    def patch(self, request: Request, name: str) -> Response:
        line = lines.save_line(self.get_object(), self.caller.actor, **self.body())
        return self.answer(line)
