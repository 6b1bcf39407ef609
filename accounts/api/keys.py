from typing import Any

from django.apps import apps
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import tokens
from accounts.models import Account, ApiKey
from common.api.serializers import IdField, StrictModel
from common.api.views import DetailView, ListView, View
from ledger.fields import YuanField


class KeySerializer(StrictModel):
    account = IdField(source="account_id", read_only=True)
    cap = YuanField(source="cap_micro", required=False, allow_null=True)
    models = serializers.ListField(child=IdField(), required=False, help_text="Each may end in `*`. Empty: any model")
    addresses = serializers.ListField(child=IdField(), required=False, help_text="IP addresses or CIDR. Empty: any")
    line = serializers.PrimaryKeyRelatedField(
        queryset=apps.get_model("pricing.ServiceLine").objects.all(),
        pk_field=IdField(),
        required=False,
        allow_null=True,
    )

    class Meta:
        model = ApiKey
        exclude = ["digest", "cap_micro"]


class NewKeySerializer(KeySerializer):
    key = serializers.CharField(read_only=True, help_text="Shown this once")


class AccountKeys(ListView):
    queryset = ApiKey.objects.order_by("id")
    serializer_class = KeySerializer

    def filters(self) -> dict[str, Any]:
        return super().filters() | {"account": get_object_or_404(Account, pk=self.kwargs["account"])}

    @extend_schema(responses={201: NewKeySerializer})
    def post(self, request: Request, account: str) -> Response:
        key, secret = tokens.create_key(get_object_or_404(Account, pk=account), self.caller.actor, **self.body())
        return Response({**self.get_serializer(key).data, "key": secret}, 201)


class OneKey(DetailView):
    queryset = ApiKey.objects.all()
    serializer_class = KeySerializer

    def patch(self, request: Request, pk: int) -> Response:
        key = self.get_object()
        tokens.update_key(key, self.caller.actor, **self.body())
        return self.answer(key)


class KeyRevocation(View):
    queryset = ApiKey.objects.all()
    serializer_class = KeySerializer

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Stop a key for good. Its calls in flight still settle."""
        key = self.get_object()
        tokens.revoke_key(key, self.caller.actor)
        return self.answer(key)
