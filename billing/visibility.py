"""What a customer may see of calls, totals and statements. Whatever is not named here is the operator's alone.

Nothing here may let the upstream's cost be worked out, or name a channel or another customer's terms.
"""

from collections.abc import Iterable
from itertools import pairwise

from billing.models import Amendment, Call

_NAMES = """
    request_id trace_id account team key_id model line date time occurred_at settled_at duration_ms
    calls counters options price_options flags unpriced lines amendments currency
    due charged overdraw refunded paid paid_team paid_personal paid_credit team_spent credit_spent plan_sales
    kind amount balance team_balance credit credit_balance credit_id owed via reference note
"""
CUSTOMERS_SEE = frozenset(_NAMES.split())


def visible(names: Iterable[str], *, for_customer: bool) -> list[str]:
    return [name for name in names if name in CUSTOMERS_SEE or not for_customer]


def amendments_of(call: Call, *, for_customer: bool) -> list[Amendment]:
    """A customer does not see a correction that changed the cost alone."""
    amendments = call.history
    if not for_customer:
        return amendments
    dues = [each.due_micro for each in (call, *amendments)]
    return [
        each
        for each, (before, after) in zip(amendments, pairwise(dues), strict=True)
        if each.returned_micro or before != after
    ]
