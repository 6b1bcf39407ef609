from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Site
from accounts.site import update_site
from common.api.serializers import Query, StrictModel
from common.api.views import View
from ledger.fields import YuanField
from wallets import bonuses


class BonusSerializer(Query):
    from_ = YuanField(source="from_micro", help_text="The least top-up that earns it")
    amount = YuanField(source="amount_micro")
    days = serializers.IntegerField(min_value=1, max_value=bonuses.MAX_DAYS, required=False, allow_null=True)

    def to_representation(self, stored: dict[str, Any]) -> dict[str, Any]:
        return stored

    def validate(self, step: dict[str, Any]) -> bonuses.Step:
        if not {"from_micro", "amount_micro"} <= step.keys():  # a PATCH requires no field, at any depth
            raise serializers.ValidationError("Each bonus needs `from` and `amount`.")
        return bonuses.Step(**step)


class SiteSerializer(StrictModel):
    topup_bonuses = serializers.ListField(child=BonusSerializer(), max_length=bonuses.MAX_STEPS, required=False)

    def validate_topup_bonuses(self, steps: list[bonuses.Step]) -> list[dict[str, Any]]:
        return bonuses.as_stored(steps)

    signup_gift = YuanField(source="signup_gift_micro", required=False)

    class Meta:
        model = Site
        exclude = ["id", "signup_gift_micro"]


class SiteSettings(View):
    serializer_class = SiteSerializer

    def get(self, request: Request) -> Response:
        return self.answer(Site.current())

    def patch(self, request: Request) -> Response:
        site = update_site(self.caller.actor, **self.body())
        return self.answer(site)
