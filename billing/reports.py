"""Reports. They read the daily totals and never the calls."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from django.db.models import Aggregate, DecimalField, F, Min, QuerySet, Sum, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast, NullIf
from django.db.models.sql import Query
from django.db.models.sql.datastructures import BaseTable

from billing.call_log import of_model
from billing.models import Call, DailyTotal, SiteTotal, TeamTotal
from billing.totals import MEASURES, sum_of_counters
from billing.visibility import visible
from common.errors import NoExchangeRate
from ledger.money import round_half_up, to_yuan
from pricing.pricebook import current_pricebook
from pricing.units import reading_order, unit_with_code

# What a report can be grouped by, and the column that holds it.
GROUPS = {
    "date": "date",
    "account": "account",
    "team": "team",
    "key_id": "key_id",
    "model": "model__name",
    "channel": "channel",
}
AMOUNTS = (
    "cost",
    "due",
    "charged",
    "overdraw",
    "refunded",
    "rebate",
    "margin",
    "team_spent",
    "cash_revenue",
    "credit_spent",
    "plan_sales",
)

_STORED_AMOUNTS = ("cost", "due", "charged", "refunded", "rebate", "team_spent", "credit_spent", "plan_sales")
_PRECISE: Any = DecimalField(max_digits=60, decimal_places=16)
_SALES_COLUMNS = {"date", "account"}  # a plan's sale has no others


class _SumOfCounters(Aggregate):
    template = sum_of_counters("array_agg(%(expressions)s)")


class _TotalsByKey(BaseTable):
    """Stands in for the table of daily totals. All that has no key comes ready summed over the accounts."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[()]]:
        columns = f"date, model_id, channel, team, {MEASURES}"
        # With the condition outside the union, PostgreSQL can read both tables in order and stop when a page is full.
        sql = f"""
            SELECT * FROM (
                SELECT key_id, {columns}, key_id <> 0 AS counts FROM billing_dailytotal
                UNION ALL SELECT 0::bigint, {columns}, NOT has_key FROM billing_teamtotal
            ) both_tables WHERE counts
        """
        return f"({sql}) {self.table_alias}", ()


class _QueryByKey(Query):
    base_table_class = _TotalsByKey


def margin(*, cash_revenue: int, rebate: int, cost: int, plan_sales: int = 0) -> int:
    """What credit paid for is no income, but still has its cost."""
    return cash_revenue + plan_sales - rebate - cost


def margin_of(call: Call) -> int:
    latest = call.latest
    cash = latest.paid_micro - (latest.paid_credit_micro or 0)
    return margin(cash_revenue=cash, rebate=latest.rebate_micro or 0, cost=latest.cost_micro)


def report(group_by: Sequence[str], filters: Mapping[str, Any], currency: str = "CNY") -> QuerySet[Any, dict[str, Any]]:
    """Sums for each group, in the order of `group_by`. Read each row with `report_row`.

    `filters` are ORM lookups on DailyTotal, with `model` as a name.
    To rank the groups, order by `-total_charged` or the like.
    """
    filters = dict(filters)
    asked = {*group_by, *(lookup.split("__")[0] for lookup in filters)}
    named = [of_model(filters.pop("model"))] if "model" in filters else []
    totals = _fewest_totals(asked).filter(*named, **filters)
    # A row with no calls has plan sales, or else its calls have been moved to another channel.
    totals = totals.exclude(calls=0, plan_sales_micro=0) if asked <= _SALES_COLUMNS else totals.exclude(calls=0)
    amounts: dict[str, Any] = {name: F(f"{name}_micro") for name in _STORED_AMOUNTS}
    if currency == "USD":
        rate = _rate_of_the_day(totals)
        amounts = {
            name: Cast(NullIf(micro, 0, output_field=_PRECISE), _PRECISE) / rate for name, micro in amounts.items()
        }
    sums: dict[str, Any] = {f"total_{name}": Sum(value) for name, value in (amounts | {"calls": "calls"}).items()}
    sums["total_counters"] = _SumOfCounters("counters")
    columns = [GROUPS[name] for name in group_by] or ["everything"]
    return totals.annotate(everything=Value(0)).values(*columns).annotate(**sums).order_by(*columns)


def report_row(sums: Mapping[str, Any], *, for_customer: bool) -> dict[str, Any]:
    """A row of `report` with its groups, `calls`, `counters`, and each of AMOUNTS as a Decimal."""
    micro = {name: round_half_up(Decimal(sums[f"total_{name}"] or 0)) for name in _STORED_AMOUNTS}
    micro["overdraw"] = micro["due"] - micro["charged"]
    micro["cash_revenue"] = micro["charged"] - micro["refunded"] - micro["credit_spent"]
    micro["margin"] = margin(**{name: micro[name] for name in ("cash_revenue", "rebate", "cost", "plan_sales")})
    row = {name: sums[column] or None for name, column in GROUPS.items() if column in sums}
    row |= {"calls": int(sums["total_calls"] or 0)} | {name: to_yuan(micro[name]) for name in AMOUNTS}
    counters = {unit_with_code(code).name: quantity for code, quantity in sums["total_counters"].items()}
    row["counters"] = {name: counters[name] for name in sorted(counters, key=reading_order)}
    return {name: row[name] for name in visible(row, for_customer=for_customer)}


def _fewest_totals(asked: set[str]) -> QuerySet[Any]:
    """The totals that are summed furthest and still have these columns."""
    if "account" in asked:
        return DailyTotal.objects.all()
    if "key_id" in asked:
        return QuerySet(DailyTotal, _QueryByKey(DailyTotal))
    return TeamTotal.objects.all() if "team" in asked else SiteTotal.objects.all()


def _rate_of_the_day(totals: QuerySet[Any]) -> RawSQL:
    """A search of the rates as an array, which costs each row a fraction of a subquery. Every row must have one."""
    book = current_pricebook()
    if first_day := totals.aggregate(first=Min("date"))["first"]:
        try:
            book.usd_cny(first_day)
        except NoExchangeRate as missing:
            raise NoExchangeRate(missing.message, "currency") from None
    rates = book.usd_rates
    return RawSQL("(%s::numeric[])[width_bucket(date, %s::date[])]", [list(rates.values()), list(rates)], _PRECISE)
