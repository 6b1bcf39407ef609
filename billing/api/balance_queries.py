"""The balance queries that chat clients and other gateways already make, in OpenAI's and DeepSeek's shapes."""

from typing import Any, cast

from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing.balances import KeyBalance, key_balance
from common.api.serializers import Query
from common.api.views import View
from common.credentials import CUSTOMER
from ledger.fields import YuanField
from ledger.money import to_yuan

# Any page may ask, since only the key in a header authenticates and never a cookie. `*` does not cover Authorization.
CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, *",
    "Access-Control-Max-Age": "86400",
}


def number(help_text: str) -> serializers.DecimalField:
    return serializers.DecimalField(None, None, coerce_to_string=False, help_text=help_text)


class SubscriptionSerializer(serializers.Serializer):
    object = serializers.CharField(default="billing_subscription")
    has_payment_method = serializers.BooleanField(default=True)
    soft_limit_usd = number("The same as hard_limit_usd")
    hard_limit_usd = number("Yuan, despite its name: what remains plus what this key has used")
    system_hard_limit_usd = number("The same as hard_limit_usd")
    access_until = serializers.IntegerField(help_text="When the key expires, in Unix seconds; 0 for never")


class TotalUsageSerializer(serializers.Serializer):
    object = serializers.CharField(default="list")
    total_usage = number("Fen that this key has used in all, net of refunds")


class BalanceInfoSerializer(serializers.Serializer):
    currency = serializers.CharField(default="CNY")
    total_balance = YuanField()
    granted_balance = YuanField()
    topped_up_balance = YuanField()


class UserBalanceSerializer(serializers.Serializer):
    is_available = serializers.BooleanField()
    balance_infos = BalanceInfoSerializer(many=True)


class IgnoredDates(Query):
    start_date = serializers.DateField(required=False, help_text="Ignored")
    end_date = serializers.DateField(required=False, help_text="Ignored")


@extend_schema(tags=["balance queries"])
class BalanceQuery(View):
    roles = (CUSTOMER,)

    def balance(self) -> KeyBalance:
        return key_balance(cast(int, self.caller.key_id))

    def check_permissions(self, request: Request) -> None:
        if request.method != "OPTIONS":  # a browser's preflight carries no key
            super().check_permissions(request)

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        return Response()

    @property
    def default_response_headers(self) -> dict[str, str]:
        return super().default_response_headers | CORS_HEADERS | {"Cache-Control": "no-store"}


class Subscription(BalanceQuery):
    serializer_class = SubscriptionSerializer

    def get(self, request: Request) -> Response:
        """A client shows hard_limit_usd - total_usage / 100 as the balance."""
        key, remaining, _credit, used = self.balance()
        limits = dict.fromkeys(("soft_limit_usd", "hard_limit_usd", "system_hard_limit_usd"), to_yuan(remaining + used))
        return self.answer({**limits, "access_until": int(key.expires_at.timestamp()) if key.expires_at else 0})


class TotalUsage(BalanceQuery):
    serializer_class = TotalUsageSerializer
    query = IgnoredDates

    def get(self, request: Request) -> Response:
        """All that the key has used. The limit counts all of it too, so a shorter period would inflate the balance."""
        return self.answer({"total_usage": to_yuan(self.balance().used_micro * 100)})


class UserBalance(BalanceQuery):
    serializer_class = UserBalanceSerializer

    def get(self, request: Request) -> Response:
        """What the key can still spend, in DeepSeek's shape."""
        key, remaining, credit, _used = self.balance()
        info = {"total_balance": remaining, "granted_balance": credit, "topped_up_balance": remaining - credit}
        return self.answer({"is_available": remaining > 0 and not key.account.suspended, "balance_infos": [info]})


def with_and_without_v1(route: str, view: type[BalanceQuery]) -> list[URLPattern]:
    twin: Any = type(f"V1{view.__name__}", (view,), {})  # the OpenAPI document names an operation after its view
    return [path(route, view.as_view()), path(f"v1/{route}", twin.as_view())]


urlpatterns = [
    *with_and_without_v1("dashboard/billing/subscription", Subscription),
    *with_and_without_v1("dashboard/billing/usage", TotalUsage),
    *with_and_without_v1("user/balance", UserBalance),
]
