"""Teaches drf-spectacular this API's query strings, error shape and msgspec types."""

from typing import Any

import msgspec
from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiSerializerExtension

from common.api.serializers import PageQuery, Query
from common.errors import ErrorBody


def json_schema(shape: Any) -> dict[str, Any]:
    """The schema of a msgspec type, with every reference written out."""
    (schema,), parts = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, dict):
            if node.get("format") == "decimal":
                return node | {"type": ["string", "number"]}
            return inline(parts[node["$ref"]]) if "$ref" in node else {k: inline(v) for k, v in node.items()}
        return [inline(item) for item in node] if isinstance(node, list) else node

    return inline(schema)


def json_content(shape: Any, description: str) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": json_schema(shape)}}}


REFUSED = {
    "4XX": json_content(ErrorBody, "The request was refused, and no money moved."),
    "503": json_content(ErrorBody, "The outcome is unknown: money may have moved. Send the same request again."),
    "default": json_content(ErrorBody, "The server failed, and the outcome is unknown."),
}


class StructExtension(OpenApiSerializerExtension):
    target_class = "msgspec.Struct"
    match_subclasses = True

    def get_name(self, auto_schema: Any, direction: Any) -> str:
        return self.target.__name__

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        return json_schema(self.target)


class AutoSchema(openapi.AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        if self.method != "GET" or not hasattr(self.view, "query"):
            return []
        queries = [self.view.query, PageQuery] if hasattr(self.view, "list") else [self.view.query]
        return [query for query in queries if query is not Query]

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            operation["responses"] |= REFUSED
            if roles := getattr(self.view, "roles", None):
                operation["description"] = f"{operation.get('description', '')}\n\nFor: {', '.join(roles)}.".strip()
        return operation

    def get_operation_id(self) -> str:
        return f"{self.method.lower()}_{type(self.view).__name__}"
