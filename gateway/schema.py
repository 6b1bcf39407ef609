"""Adds the gateway's routes, which DRF does not know of, to the OpenAPI document."""

from typing import Any

from billing.answers import Receipt
from billing.requests import BatchRequest, SettleRequest
from common.api.schema import REFUSED, json_content, json_schema
from common.errors import ErrorBody
from gateway.routes import ROLES, ROUTES


def add_gateway_routes(result: dict[str, Any], **others: Any) -> dict[str, Any]:
    paths = {}
    for path, route in ROUTES.items():
        body = json_schema(route.request)
        if route.request is BatchRequest:
            body["properties"]["calls"]["items"] = json_schema(SettleRequest)
        responses = {"200": json_content(route.answer, "Done.")}
        if route.answer is Receipt:
            responses["402"] = json_content(Receipt, "The wallets were already empty. The call is still recorded.")
        operation = {
            "operationId": path.removeprefix("/api/v1/").replace("/", "_"),
            "summary": route.summary,
            "description": f"For: {', '.join(ROLES)}.",
            "tags": ["gateway"],
            "security": [{"bearer": []}],
            "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
            "responses": responses | REFUSED,
        }
        paths[path] = {"post": operation}
    health = {
        "200": json_content(dict[str, str], "Calls can be settled."),
        "503": json_content(ErrorBody, "They cannot."),
    }
    paths["/healthz"] = {"get": {"operationId": "health", "tags": ["gateway"], "responses": health}}
    return result | {"paths": paths | result["paths"]}
