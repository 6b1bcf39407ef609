from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import logins
from accounts.owners import find_account
from common.api.serializers import IdField, Strict, TimeField
from common.api.views import View


class SignInLinkSerializer(Strict):
    account = IdField(write_only=True)
    seconds = serializers.IntegerField(
        write_only=True,
        min_value=1,
        max_value=logins.MAX_LINK_SECONDS,
        default=logins.LINK_SECONDS,
        help_text="How long the link lasts",
    )
    reset = serializers.BooleanField(
        write_only=True, default=False, help_text="First end the account's password, sessions and earlier links"
    )
    url = serializers.CharField(read_only=True, help_text="Shown this once")
    expires_at = TimeField(read_only=True)


class SignInLinks(View):
    serializer_class = SignInLinkSerializer

    @extend_schema(responses={201: SignInLinkSerializer})
    def post(self, request: Request) -> Response:
        """A link that signs a customer in to the console, once."""
        body = self.body()
        return self.answer(logins.create_link(find_account(body.pop("account")), self.caller.actor, **body), 201)
