from typing import NamedTuple

OPERATOR, GATEWAY, METRICS, CUSTOMER = "operator", "gateway", "metrics", "customer"


class Credential(NamedTuple):
    """Who sent a request."""

    role: str
    actor: str  # as the operations log names them
    account_id: str | None = None
    key_id: int | None = None
