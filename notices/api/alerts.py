from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils.translation import get_language
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Owner, Team
from accounts.owners import find_owner
from common.api.serializers import AccountQuery, IdField, Strict
from common.api.views import ListView
from common.credentials import CUSTOMER, OPERATOR
from common.errors import NotFound
from ledger.fields import YuanField
from notices import alerts
from notices.models import Alert


class AlertSerializer(Strict):
    account = IdField(required=False, allow_null=True)
    team = IdField(required=False, allow_null=True)
    threshold = YuanField(source="threshold_micro", allow_null=True, help_text="Null turns the alert off")
    language = serializers.ChoiceField(settings.LANGUAGES, required=False, allow_null=True, help_text="Of the email")

    def to_representation(self, alert: Any) -> dict[str, Any]:
        return super().to_representation(_fields(alert.owner, alert) if isinstance(alert, Alert) else alert)


class AlertQuery(AccountQuery):
    team = IdField(required=False)


class BalanceAlerts(ListView):
    """Low-balance thresholds. An account's are those of its own wallet and of the team that it owns."""

    roles = (OPERATOR, CUSTOMER)
    queryset = alerts.alerts()
    serializer_class = AlertSerializer
    query = AlertQuery

    def filter_queryset(self, queryset: Any) -> Any:
        filters = self.filters()
        if account := filters.get("account"):
            queryset = queryset.filter(Q(wallet__account=account) | Q(wallet__team__owner=account))
        return queryset.filter(wallet__team=filters["team"]) if "team" in filters else queryset

    def put(self, request: Request) -> Response:
        """Set the threshold of an `account` or a `team`. A customer's own account is the default."""
        body = self.body()
        account, team, threshold = body.get("account"), body.get("team"), body["threshold_micro"]
        owner = self._own(account, team) if self.is_customer else find_owner(account, team)
        if self.is_customer and threshold is not None:
            alerts.check_can_email(owner)
        asked_in = get_language() if self.is_customer and "Accept-Language" in request.headers else None
        alerts.set_alert(owner, threshold, self.caller.actor, body.get("language") or asked_in)
        return self.answer(_fields(owner, Alert.objects.filter(pk=owner.wallet_id).first()))

    def _own(self, account: str | None, team: str | None) -> Owner:
        own = self.caller.account_id
        if account not in (None, own):
            raise NotFound("No such account.", "account")
        if team and not Team.objects.filter(pk=team, owner=own).exists():
            raise NotFound("You own no such team.", "team")
        return find_owner(account if team else own, team)


def _fields(owner: Owner, alert: Alert | None) -> dict[str, Any]:
    return {owner.kind: owner.pk} | (vars(alert) if alert else {})
