"""What a customer is told when a call is not served, in the shape that their client expects."""

from typing import Any, Literal

Dialect = Literal["openai", "anthropic", "gemini"]

# Zhangfang's refusals that concern the customer, with the status that an LLM client expects.
CUSTOMER_STATUSES = {
    "invalid_request": 400,
    "unpriced": 400,
    "invalid_api_key": 401,
    "insufficient_balance": 402,
    "account_suspended": 403,
    "forbidden": 403,
    "unknown_model": 404,
    "too_many_requests": 429,
}
_ANTHROPIC_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_GEMINI_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    402: "FAILED_PRECONDITION",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    413: "INVALID_ARGUMENT",
    429: "RESOURCE_EXHAUSTED",
}


class Unreachable(Exception):
    """Zhangfang gave no usable answer. The request may or may not have taken effect."""


class Refused(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.param = status, code, message, param

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": "1"} if self.status in (429, 503) else {}

    def body(self, dialect: Dialect) -> dict[str, Any]:
        if dialect == "anthropic":
            kind = _ANTHROPIC_TYPES.get(self.status, "api_error")
            return {"type": "error", "error": {"type": kind, "code": self.code, "message": self.message}}
        if dialect == "gemini":
            status = _GEMINI_STATUSES.get(self.status, "UNAVAILABLE")
            return {"error": {"code": self.status, "message": self.message, "status": status}}
        return {"error": {"message": self.message, "type": self.code, "param": self.param, "code": self.code}}


def invalid(message: str, param: str | None = None) -> Refused:
    return Refused(400, "invalid_request", message, param)


def not_accepted(name: str) -> Refused:
    return invalid(f"This gateway does not accept the parameter '{name}' as sent.", name)


def billing_unavailable() -> Refused:
    return Refused(503, "billing_unavailable", "Billing is unavailable. Try again shortly.")


def upstream_failed(status: int = 502) -> Refused:
    return Refused(status, "upstream_error", "The model's provider could not serve this call. Try again shortly.")


def for_customer(code: str | None, message: str, param: str | None) -> Refused | None:
    """Zhangfang's refusal as the customer is told it, or None if it is the operator's trouble."""
    if code not in CUSTOMER_STATUSES:
        return None
    return Refused(CUSTOMER_STATUSES[code], code, message, param)
