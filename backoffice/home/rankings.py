"""Who and what brought in the most in the dashboard's period."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from backoffice.calls.reports import first_day
from backoffice.models import Ranking
from billing.reports import report

PLACES = 5

Place = tuple[str, int, int]  # a name, its calls, and micro-yuan of cash revenue and plan sales


def top(group: str, column: str) -> list[Place]:
    revenue = F("total_charged") - F("total_refunded") - F("total_credit_spent") + F("total_plan_sales")
    sums: Any = report([group], {"date__gte": first_day()}).annotate(revenue=revenue)
    places = sums.order_by("-revenue", column).values_list(column, "total_calls", "revenue")[:PLACES]
    return [(name, int(calls), int(micro)) for name, calls, micro in places]


def rank_customers() -> Ranking:
    fresh = {"rows": top("account", "account"), "ranked_at": timezone.now()}
    return Ranking.objects.update_or_create(pk=1, defaults=fresh)[0]


def top_customers() -> Ranking:
    return Ranking.objects.exclude(rows=[]).first() or rank_customers()
