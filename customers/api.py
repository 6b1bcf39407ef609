from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from billing.api.owners import ACCOUNTS, AccountChangeSerializer
from common.api.serializers import NoteField, Strict
from common.api.views import View
from customers.closing import close_account


class ClosingSerializer(Strict):
    reason = NoteField()


class AccountClosing(View):
    queryset = ACCOUNTS
    serializer_class = AccountChangeSerializer

    @extend_schema(request=ClosingSerializer)
    def post(self, request: Request, pk: str) -> Response:
        """End an account's keys and sessions and erase its name and email, for good. 409 until its cash is paid out."""
        close_account(self.get_object().pk, self.body(ClosingSerializer)["reason"], self.caller.actor)
        return self.answer(self.get_object())
