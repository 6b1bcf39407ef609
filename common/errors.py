"""One class for each way that a request can be refused."""

from typing import ClassVar

import msgspec
from django.utils.translation import gettext as _


class Problem(msgspec.Struct):
    code: str
    message: str
    param: str | None


class ErrorBody(msgspec.Struct):
    error: Problem


class Refusal(Exception):
    status: ClassVar[int]
    code: ClassVar[str]

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.param = param

    @property
    def problem(self) -> Problem:
        names_its_field = not self.param or self.param in self.message
        return Problem(self.code, self.message if names_its_field else f"{self.param}: {self.message}", self.param)

    @property
    def body(self) -> ErrorBody:
        return ErrorBody(self.problem)

    @property
    def headers(self) -> dict[str, str]:
        return {}


class Invalid(Refusal):
    status, code = 400, "invalid_request"


class Unauthenticated(Refusal):
    status, code = 401, "unauthenticated"

    def __init__(self) -> None:
        super().__init__("Send a valid token or API key as `Authorization: Bearer ...`.")

    @property
    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class InsufficientBalance(Refusal):
    status, code = 402, "insufficient_balance"


class Forbidden(Refusal):
    status, code = 403, "forbidden"

    def __init__(
        self, message: str = "This kind of credential cannot use this route.", param: str | None = None
    ) -> None:
        super().__init__(message, param)


class Suspended(Refusal):
    status, code = 403, "account_suspended"


class NotFound(Refusal):
    status, code = 404, "not_found"


class MethodNotAllowed(Refusal):
    status, code = 405, "method_not_allowed"

    def __init__(self, allowed: str) -> None:
        super().__init__(f"This route takes {allowed} only.")
        self.allowed = allowed

    @property
    def headers(self) -> dict[str, str]:
        return {"Allow": self.allowed}


class Conflict(Refusal):
    status, code = 409, "conflict"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class UnknownAccount(Refusal):
    status, code = 422, "unknown_account"

    def __init__(self, name: str, param: str = "account") -> None:
        missing = _("No team has the id %r.") if param == "team" else _("No account has the id %r.")
        super().__init__(missing % name, param)


class InvalidApiKey(Refusal):
    status, code = 422, "invalid_api_key"


class AwaitsPrice(Refusal):
    """The call is sound, but the operator has yet to supply something that its price needs. Settle parks it."""

    status = 422


class UnknownModel(AwaitsPrice):
    code = "unknown_model"


class NoExchangeRate(AwaitsPrice):
    code = "no_exchange_rate"


class Unpriced(Refusal):
    """The model has no price for an option or a tool. Only authorize refuses this: settle bills the rest."""

    status, code = 422, "unpriced"


class Throttled(Refusal):
    status, code = 429, "too_many_requests"


class InternalError(Refusal):
    status, code = 500, "internal_error"

    def __init__(self) -> None:
        super().__init__("The server failed on this request. Its log has the cause.")


class Unavailable(Refusal):
    status, code = 503, "unavailable"

    def __init__(self, cause: str = "The database is busy or out of reach.") -> None:
        super().__init__(f"{cause} The outcome is unknown: send the same request again.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": "1"}
