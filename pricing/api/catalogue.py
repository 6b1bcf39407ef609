from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_account
from common.api.serializers import AccountQuery
from common.api.views import ListView
from common.credentials import CUSTOMER, OPERATOR
from pricing.catalogue import Entry, catalogue, listed_models


@extend_schema(responses=Entry)
class Catalogue(ListView):
    """Selling prices, with the account's multiplier and discount in."""

    roles = (OPERATOR, CUSTOMER)
    query = AccountQuery

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        account_id = self.filters().get("account")
        models = self.paginate_queryset(listed_models()) or []
        return self.get_paginated_response(catalogue(models, find_account(account_id) if account_id else None))
