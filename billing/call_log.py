"""Finding calls."""

from itertools import combinations

from django.db.models import Q, QuerySet

from billing.models import Call
from pricing.models import PricedModel

# In the order that a call lists them.
FLAGS = ("usage_adjusted", "estimated", "no_usage", "unpriced_web_search")


def calls() -> QuerySet[Call]:
    """Newest first, with all that a receipt needs."""
    return Call.objects.select_related("model", "refund").order_by("-occurred_at", "-id")


def in_trace(trace_id: str) -> Q:
    return Q(trace_id=trace_id) | Q(request_id=trace_id, trace_id=None)


def of_model(name: str) -> Q:
    # By its id, so that the planner can tell a rare model from a common one.
    return Q(model_id__in=list(PricedModel.objects.filter(name=name).values_list("id", flat=True)))


def flagged(flag: str) -> Q:
    """Every whole value that includes the flag, which an index can find as it could not a substring."""
    sets = (chosen for size in range(len(FLAGS)) for chosen in combinations(FLAGS, size + 1))
    return Q(flags__in=[" ".join(chosen) for chosen in sets if flag in chosen])
