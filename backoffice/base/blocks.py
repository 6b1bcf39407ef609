"""The tables, facts and figures that a page is a list of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from django.contrib.admin.utils import quote, unquote
from django.db import models
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from common import keyset

ROWS_A_PAGE = 50
ROWS_A_PANEL = 10
BLANK = "—"


class Column(NamedTuple):
    """A column of a table, or one of a row's facts. `style` is "number", "wrap", "id" (cut short) or nothing."""

    label: Any
    value: Callable[[Any], Any]
    style: str = ""


def columns_of(model: type[models.Model], columns: Iterable[str | Column]) -> list[Column]:
    """A field's name stands for a column of that field."""
    return [_field_column(model, column) if isinstance(column, str) else column for column in columns]


def _field_column(model: Any, name: str) -> Column:
    stored = model._meta.get_field(name)
    if stored.choices:
        return Column(stored.verbose_name, getattr(model, f"get_{name}_display"))
    if isinstance(stored, models.IntegerField | models.DecimalField):
        return Column(stored.verbose_name, attrgetter(name), "number")
    return Column(stored.verbose_name, attrgetter(name), "wrap" if isinstance(stored, models.TextField) else "")


def shown(value: Any) -> SafeString:
    if value is None or value == "":
        value = BLANK
    elif isinstance(value, bool):
        value = _("Yes") if value else _("No")
    elif isinstance(value, datetime):
        value = timezone.localtime(value).replace(tzinfo=None).isoformat(" ", "seconds")
    elif isinstance(value, date):
        value = value.isoformat()
    elif isinstance(value, int):
        value = f"{value:,}"
    elif isinstance(value, Decimal):
        value = f"{value.normalize():,f}"
    return conditional_escape(value)


def url_of(model: Any, key: Any = None, /, page: str = "", **query: Any) -> str:
    """The address of a model's list, of the row with this key, or of one of their pages.

    `model` is a class, or "app.model" to reach an app that cannot be imported from here.
    """
    label = model if isinstance(model, str) else model._meta.label_lower
    name = f"admin:{label.replace('.', '_')}_{page or ('changelist' if key is None else 'change')}"
    url = reverse(name, args=[] if key is None else [_quoted(key)])
    return f"{url}?{urlencode(query, doseq=True)}" if query else url


def with_query(url: str, request: HttpRequest) -> str:
    """`url`, under the filters of the page that was asked for."""
    query = request.GET.copy()
    query.pop("cursor", None)
    return f"{url}?{query.urlencode()}" if query else url


def _quoted(key: Any) -> str:
    # A browser would fold a path's "." and ".." away. `quote` leaves no bare underscore, so one can mark them.
    return f"{key}_" if key in (".", "..") else quote(str(key))


def unquoted(key: str) -> str:
    return unquote(key.removesuffix("_") if key in ("._", ".._") else key)


def link(url: str, text: Any) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, shown(text))


def link_to(model: Any, key: Any, text: Any = None) -> SafeString | None:
    return link(url_of(model, key), text or str(key)) if key else None


def badge(text: Any, tone: str = "") -> SafeString:
    """`tone` is "good", "warn", "bad" or nothing."""
    return format_html('<span class="zf-badge {}">{}</span>', tone, text)


def joined(parts: Iterable[Any], separator: str = " ") -> SafeString:
    return format_html_join(separator, "{}", ((shown(part),) for part in parts if part))


def count_up_to(rows: models.QuerySet[Any, Any], most: int) -> int:
    """Counts no further than `most`, so it costs the same however many rows match."""
    return rows.order_by().values("pk")[:most].count()


@dataclass
class Table:
    template_name = "admin/blocks/table.html"

    columns: Sequence[Column]
    rows: Iterable[Any]
    title: Any = ""
    note: Any = ""
    more_url: str = ""
    first_url: str = ""
    next_url: str = ""
    is_short: bool = False  # scrolls within a few rows' height

    @classmethod
    def paged(
        cls, request: HttpRequest, columns: Sequence[Column], rows: models.QuerySet[Any, Any], **options: Any
    ) -> "Table":
        """One page of `rows`, ordered as common.keyset asks. Nothing is counted, so a table's size costs nothing."""
        query = request.GET.copy()
        cursor = query.pop("cursor", [""])[-1]
        found, following = keyset.page(rows, cursor, ROWS_A_PAGE)
        table = cls(columns, found, first_url=f"?{query.urlencode()}" if cursor else "", **options)
        if following:
            query["cursor"] = following
            table.next_url = f"?{query.urlencode()}"
        return table

    @classmethod
    def first_of(
        cls, columns: Sequence[str | Column], rows: models.QuerySet[Any, Any], title: Any, more_url: str
    ) -> list["Table"]:
        """The start of a list, for another page to show. There is no table when the list is empty."""
        found = list(rows[:ROWS_A_PANEL])
        return [cls(columns_of(rows.model, columns), found, title, more_url=more_url)] if found else []

    def body(self) -> list[SafeString]:
        # Joined here, since a template takes ten times as long for each cell.
        return [
            SafeString("".join(f'<td class="{style}">{shown(value(row))}</td>' for _, value, style in self.columns))
            for row in self.rows
        ]


@dataclass
class Facts:
    """One row, as labels and values."""

    template_name = "admin/blocks/facts.html"

    columns: Sequence[Column]
    row: Any
    title: Any = ""

    @classmethod
    def of(cls, values: dict[Any, Any], title: Any = "") -> "Facts":
        return cls([Column(label, itemgetter(label)) for label in values], values, title)

    def pairs(self) -> list[tuple[Any, SafeString]]:
        return [(capfirst(column.label), shown(column.value(self.row))) for column in self.columns]


class Figure(NamedTuple):
    label: Any
    value: Any
    note: Any = ""


@dataclass
class Figures:
    template_name = "admin/blocks/figures.html"

    figures: list[Figure] = field(default_factory=list)
