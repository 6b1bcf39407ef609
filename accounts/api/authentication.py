from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from accounts.tokens import bearer, identify
from common.credentials import Credential


class Bearer(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Credential] | None:
        secret = bearer(request.headers.get("Authorization", ""))
        credential = identify([secret])[0] if secret else None
        return (None, credential) if credential else None


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = Bearer
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A token, or a customer's API key"}
