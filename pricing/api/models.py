from datetime import datetime
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common import db
from common.api.schema import json_schema
from common.api.serializers import IdField, NoteField, Query, Strict, StrictModel, TimeField
from common.api.views import DetailView, ListView, View
from pricing import services
from pricing.definition import Definition
from pricing.models import PricedModel, PriceVersion

MAX_ALIASES = 100
MODELS = PricedModel.objects.prefetch_related("aliases", "versions").order_by("name")
_UNSET_DEFINITION = msgspec.to_builtins(msgspec.structs.asdict(Definition(prices={})))


def passed_through(schema: dict[str, Any]) -> serializers.Field:
    """A field of the price definition, which pricing.definition checks as a whole."""

    @extend_schema_field({"anyOf": [schema]})
    class DefinitionField(serializers.Field):
        def to_internal_value(self, data: Any) -> Any:
            return data

        def to_representation(self, value: Any) -> Any:
            return value

    return DefinitionField(required=False, allow_null=True)


_DEFINITION_FIELDS = {name: passed_through(part) for name, part in json_schema(Definition)["properties"].items()}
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
        model = services.create_model(actor=self.caller.actor, **body)
        return self.answer(model, 201)


class OneModel(_ModelView, DetailView):
    serializer_class = ModelChangeSerializer
    lookup_field = "name"

    def patch(self, request: Request, name: str) -> Response:
        """Each field that is sent replaces the old one whole. A change of price makes a new version."""
        changes = self.body()
        model = services.update_model(self.get_object(), self.caller.actor, **changes)
        self.effective_from = changes.get("effective_from")
        return self.answer(model)


class PriceVersionSerializer(StrictModel):
    model = IdField(source="model.name")
    definition = passed_through(json_schema(Definition))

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
