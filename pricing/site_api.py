from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Site
from accounts.site import update_site
from common.api.serializers import StrictModel
from common.api.views import View
from ledger.fields import YuanField
from pricing import below_cost


class SiteSerializer(StrictModel):
    signup_gift = YuanField(source="signup_gift_micro", required=False)

    class Meta:
        model = Site
        exclude = ["id", "signup_gift_micro"]


class SiteSettings(View):
    serializer_class = SiteSerializer

    def get(self, request: Request) -> Response:
        return self.answer(Site.current())

    def patch(self, request: Request) -> Response:
        with below_cost.watch() as warnings:
            site = update_site(self.caller.actor, **self.body())
        return self.answer(site, warnings=warnings)
