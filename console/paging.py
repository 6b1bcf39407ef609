from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from common import keyset
from common.errors import Invalid

PAGE_ROWS = 30


class SomeRows(NamedTuple):
    """As many rows as are shown at once. console/pager.html links to the next ones."""

    rows: list[Any]
    cursor: str | None


def page_of(request: HttpRequest, rows: QuerySet[Any, Any], size: int = PAGE_ROWS) -> SomeRows:
    try:
        return SomeRows(*keyset.page(rows, request.GET.get("cursor"), size))
    except Invalid:
        raise Http404 from None
