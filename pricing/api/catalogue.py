from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.owners import find_account
from common.api.serializers import AccountQuery, IdField
from common.api.views import ListView
from common.credentials import CUSTOMER, OPERATOR
from pricing.catalogue import Entry, catalogue, listed_models


class CatalogueQuery(AccountQuery):
    line = IdField(required=False, help_text="The prices on this line, in place of those with none")


@extend_schema(responses=Entry)
class Catalogue(ListView):
    """Selling prices, with the account's multiplier and discount, or its deal, in."""

    roles = (OPERATOR, CUSTOMER)
    query = CatalogueQuery

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        filters = self.filters()
        viewer = find_account(filters["account"]) if "account" in filters else None
        models = self.paginate_queryset(listed_models()) or []
        return self.get_paginated_response(catalogue(models, viewer, filters.get("line")))
