"""What every DRF route shares: who may call it, its query string and its paging."""

from collections.abc import Collection, Sequence
from typing import Any, cast

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from common import keyset
from common.api.serializers import PageQuery, Query
from common.credentials import CUSTOMER, OPERATOR, Credential
from common.errors import Forbidden, Invalid, NotFound, Unauthenticated


class CursorPages(BasePagination):
    """DRF's own cursor holds one field and an offset, which fails on the many calls that share an instant."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        asked = _validated(
            PageQuery, {k: v for k, v in request.query_params.items() if k in PageQuery._declared_fields}
        )
        rows, cursor = keyset.page(queryset, asked.get("cursor"), asked["limit"])
        self.next = cursor and replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return rows

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": ["string", "null"]}}
        return {"type": "object", "required": list(properties), "properties": properties}


class View(generics.GenericAPIView):
    roles: Collection[str] = (OPERATOR,)
    query: type[Query] = Query
    operators_filters: Collection[str] = ()
    pagination_class: type[BasePagination] | None = CursorPages

    @property
    def caller(self) -> Credential:
        return cast(Credential, self.request.auth)

    @property
    def is_customer(self) -> bool:
        return self.caller.role == CUSTOMER

    def check_permissions(self, request: Request) -> None:
        if request.auth is None:
            raise Unauthenticated
        if self.caller.role not in self.roles:
            raise Forbidden

    def body(self, shape: type[serializers.Serializer] | None = None) -> dict[str, Any]:
        """The request's validated fields; for a PATCH, only those that were sent."""
        return _validated(shape or self.get_serializer_class(), self.request.data, self.request.method == "PATCH")

    def filters(self) -> dict[str, Any]:
        """The validated query string. A customer's is always narrowed to their own account."""
        given = {k: v for k, v in self.request.query_params.items() if v and k not in PageQuery._declared_fields}
        filters = _validated(self.query, given)
        if self.is_customer:
            if barred := {*filters, *filters.get("group_by", ())} & set(self.operators_filters):
                raise Invalid(f"Only an operator can ask by `{min(barred)}`.", min(barred))
            if filters.setdefault("account", self.caller.account_id) != self.caller.account_id:
                raise NotFound("No such account.", "account")
        return filters

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        return queryset.filter(**self.filters())

    def answer(self, instance: Any, status: int = 200, warnings: Sequence[str] = ()) -> Response:
        """`warnings` are for a change that was made as asked, but is probably a mistake."""
        data = self.get_serializer(instance).data
        return Response({**data, "warnings": warnings} if warnings else data, status)


class ListView(View, generics.ListAPIView):
    pass


class CsvView(View):
    """The whole of a list, as a file."""

    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, **path: str) -> StreamingHttpResponse:
        return self.export()

    def export(self) -> StreamingHttpResponse:
        raise NotImplementedError


class DetailView(View, generics.RetrieveAPIView):
    pass


def _validated(shape: type[serializers.BaseSerializer], data: Any, partial: bool = False) -> dict[str, Any]:
    serializer = shape(data=data, partial=partial)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
