"""Takes out of a reply what would give away the upstream's cost, balance, group or channel."""

import re
from functools import lru_cache
from typing import Any

from metering.errors import upstream_failed
from metering.fields import Json

_PRIVATE = re.compile(
    r"cost|price|quota|balance|credit|billing|byok|channel|provider$|^group|^user_id|^usage_(source|semantic)"
    r"|^extra_fields|_hidden_params",
    re.IGNORECASE,
)
# Errors that are about the customer's own request, and whose wording clients act on.
_CUSTOMERS_ERROR = re.compile(
    r"invalid_(request_error|prompt|argument|image)|context_length|content_(filter|policy)|moderation|overloaded",
    re.IGNORECASE,
)
_OPERATORS_ERROR = re.compile(r"quota|balance|credit|billing|api.?key|额度|余额|分组|渠道|令牌", re.IGNORECASE)


@lru_cache(maxsize=1024)
def _is_private(name: str) -> bool:
    return _PRIVATE.search(name) is not None


def drop_private(fields: Json) -> bool:
    """Whether there was anything to drop."""
    if not any(map(_is_private, fields)):
        return False
    for name in list(filter(_is_private, fields)):
        del fields[name]
    return True


def public_error(error: Any) -> Any:
    """An error that came inside a successful reply, as the customer may see it."""
    if type(error) is dict:
        kind = f"{error.get('type')} {error.get('code')} {error.get('status')}"
        if _CUSTOMERS_ERROR.search(kind) and not _OPERATORS_ERROR.search(f"{kind} {error.get('message')}"):
            return {name: error[name] for name in ("type", "code", "status", "message", "param") if name in error}
    failure = upstream_failed()
    return {"type": "api_error", "code": failure.code, "message": failure.message}
