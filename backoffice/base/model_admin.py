from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin

from backoffice.base.blocks import Column, Facts, Table, columns_of, link, unquoted, url_of, with_query
from backoffice.base.filters import FilterForm
from backoffice.base.pages import FilteredAction, Page
from common.errors import NotFound


class ReadOnlyAdmin(ModelAdmin):
    """A list, a page for each row, and `pages`. Django's own add, change and delete views are not routed.

    Nor is its change list, which counts rows and takes any lookup or ordering from the address.
    """

    columns: Sequence[str | Column] = ()  # of the list; the first links to the row's page
    facts: Sequence[str | Column] = ()  # on a row's page; the columns, if empty
    ordering: Sequence[str] = ("-pk",)  # never null, and together unique
    filter_form: type[FilterForm] = FilterForm
    key_field = "pk"  # names a row in its address
    title: Any = ""  # of the list, if not the model's plural
    intro: Any = ""
    pages: Sequence[type[Page]] = ()
    panels: Sequence[Callable[[HttpRequest, Any], Iterable[Any]]] = ()  # each gives more blocks for a row's page
    export: Any = None  # a static function that answers the filtered rows as a file

    def list_blocks(self, request: HttpRequest, rows: QuerySet[Any]) -> Iterator[Any]:
        first, *others = columns_of(self.model, self.columns)
        linked = first._replace(value=lambda row: link(self.url_of_row(row), first.value(row)))
        yield Table.paged(request, [linked, *others], rows)

    def row_blocks(self, request: HttpRequest, row: Any) -> Iterator[Any]:
        yield Facts(columns_of(self.model, self.facts or self.columns), row)

    def list_title(self) -> Any:
        return self.title or capfirst(self.opts.verbose_name_plural)

    def title_of(self, row: Any) -> str:
        return str(row)

    def url_of_row(self, row: Any, page: str = "") -> str:
        return url_of(self.model, getattr(row, self.key_field), page)

    def find(self, request: HttpRequest, key: str) -> Any:
        field = self.opts.pk if self.key_field == "pk" else self.opts.get_field(self.key_field)
        try:
            value = field.to_python(unquoted(key))
            field.run_validators(value)
            return self.get_queryset(request).get(**{self.key_field: value})
        except (ValidationError, ObjectDoesNotExist):
            raise NotFound(_("Nothing here has that id.")) from None

    def buttons(self, request: HttpRequest, row: Any = None) -> list[dict[str, Any]]:
        def url(page: type[Page]) -> str:
            plain = self.url_of_row(row, page.slug) if row else url_of(self.model, page=page.slug)
            return with_query(plain, request) if issubclass(page, FilteredAction) else plain

        return [
            {"page": page, "url": url(page)}
            for page in self.pages
            if page.is_button and page.of_row == bool(row) and page.allows(request) and page.suits(row)
        ]

    def all_pages(self) -> list[type[Page]]:
        """One of `pages` may take the place of the list or of the row's page, by having its slug."""
        standard: list[type[Page]] = [ListPage, RowPage] if self.columns else []
        return list({page.slug: page for page in [*standard, *self.pages]}.values())

    def get_urls(self) -> list[URLPattern]:
        urls = []
        for page in self.all_pages():
            route = "" if page.slug == ListPage.slug else f"{'<str:key>/' if page.of_row else ''}{page.slug}/"
            name = f"{self.opts.app_label}_{self.opts.model_name}_{page.slug}"
            options = {"model_admin": self, "has_export": page.has_export or (page is ListPage and bool(self.export))}
            urls.append(path(route, self.admin_site.admin_view(page.as_view(**options)), name=name))
            if options["has_export"]:
                view = self.admin_site.admin_view(page.as_view(**options, is_exporting=True))
                urls.append(path(f"{route}csv/", view, name=f"{name}_csv"))
        return urls

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ListPage(Page):
    slug = "changelist"
    is_button = False

    def get(self, request: HttpRequest) -> HttpResponseBase:
        model_admin = self.model_admin
        self.title, self.intro = model_admin.list_title(), model_admin.intro
        self.filter_form = model_admin.filter_form
        return super().get(request)

    def rows(self) -> QuerySet[Any]:
        return self.filters.narrow(self.model_admin.get_queryset(self.request))

    def blocks(self) -> Iterable[Any]:
        return self.model_admin.list_blocks(self.request, self.rows())

    def export(self) -> HttpResponseBase:
        return self.model_admin.export(self.rows())

    def buttons(self) -> list[dict[str, Any]]:
        return self.model_admin.buttons(self.request)

    def trail(self) -> list[tuple[str, Any]]:
        return []


class RowPage(Page):
    slug = "change"
    of_row = True
    is_button = False

    def get(self, request: HttpRequest) -> HttpResponseBase:
        self.title = self.model_admin.title_of(self.row)
        return super().get(request)

    def blocks(self) -> Iterator[Any]:
        for panel in (self.model_admin.row_blocks, *self.model_admin.panels):
            yield from panel(self.request, self.row)

    def buttons(self) -> list[dict[str, Any]]:
        return self.model_admin.buttons(self.request, self.row)

    def trail(self) -> list[tuple[str, Any]]:
        return super().trail()[:1]
