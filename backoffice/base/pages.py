from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.db import OperationalError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.encoding import escape_uri_path
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views import View

from backoffice.base.blocks import Facts, url_of, with_query
from backoffice.base.confirming import Confirmation, Preview
from backoffice.base.filters import FilterForm
from common.errors import Forbidden, Invalid, Refusal
from common.export import for_people
from common.forms import Days
from pricing.units import LABELS

if TYPE_CHECKING:
    from backoffice.base.model_admin import ReadOnlyAdmin


def not_permitted() -> Forbidden:
    return Forbidden(_("Your login does not have the permission for this."))


class Page(View):
    """A page of a model's admin, reached by a button on its list or, if `of_row`, on each row's page."""

    do_not_call_in_templates = True  # a button reads the title off the class

    slug: ClassVar[str]  # ends its address, and its URL name: admin:app_model_slug
    title: Any = ""
    intro: Any = ""
    icon = ""  # a Material Symbols name
    permission = ""  # needed on top of the right to view the model
    of_row = False
    is_button = True
    filter_form: type[FilterForm] | None = None
    has_export = False  # a button asks `export` for the same, filtered alike, as a file
    template_name = "admin/page.html"

    is_exporting = False
    model_admin: "ReadOnlyAdmin" = None  # type: ignore[assignment]
    row: Any = None

    @classmethod
    def allows(cls, request: HttpRequest) -> bool:
        return not cls.permission or request.user.has_perm(cls.permission)

    @classmethod
    def suits(cls, row: Any) -> bool:
        """Whether this row's page shows the button."""
        return True

    def dispatch(self, request: HttpRequest, key: str | None = None) -> HttpResponseBase:
        try:
            if not (self.model_admin.has_view_permission(request) and self.allows(request)):
                raise not_permitted()
            if key is not None:
                self.row = self.model_admin.find(request, key)
            return super().dispatch(request)
        except Refusal as refusal:
            context: dict[str, Any] = {
                "title": self.title,
                "refusal": refusal.message,
                "filters": vars(self).get("filters"),
            }
            context["page"] = {"own_url": self.own_url}
            return render(request, Page.template_name, admin.site.each_context(request) | context, None, refusal.status)

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if self.filters and not self.filters.is_valid():
            return self.render(filters=self.filters)
        if self.is_exporting:
            period = self.filters.days() if isinstance(self.filters, Days) else (None, None)
            return for_people(self.export(), *period, labels=LABELS)
        return self.render(blocks=list(self.blocks()), filters=self.filters)

    def export(self) -> HttpResponseBase:
        raise NotImplementedError

    def blocks(self) -> Iterable[Any]:
        """The page's Tables, Facts and Figures."""
        return ()

    def buttons(self) -> list[dict[str, Any]]:
        return []

    @property
    def own_url(self) -> str:
        """Without the query, and the page's own even when its export is refused."""
        path = escape_uri_path(self.request.path)
        return path.removesuffix("csv/") if self.is_exporting else path

    @cached_property
    def filters(self) -> Any:
        return self.filter_form(self.request.GET) if self.filter_form else None

    @property
    def actor(self) -> str:
        return self.request.user.get_username()

    @property
    def parent_url(self) -> str:
        return self.model_admin.url_of_row(self.row) if self.row else url_of(self.model_admin.model)

    def trail(self) -> list[tuple[str, Any]]:
        """Links to the pages above this one."""
        top = (url_of(self.model_admin.model), self.model_admin.list_title())
        return [top, (self.parent_url, self.model_admin.title_of(self.row))] if self.row else [top]

    def render(self, template_name: str = "", **context: Any) -> HttpResponse:
        own = {"page": self, "title": self.title, "trail": self.trail(), "row": self.row}
        return render(
            self.request, template_name or self.template_name, admin.site.each_context(self.request) | own | context
        )


class ActionPage(Page):
    """A form that calls a service. A Refusal appears as an error on the field that its `param` names.

    With a `preview`, the form is sent twice: once to see what it will do, and once to confirm that.
    """

    form_class: Any = forms.Form
    submit: Any = None  # the button's text, if not the title
    is_dangerous = False
    template_name = "admin/action.html"

    shown: Any = None  # the `pinned` of the preview that is being confirmed

    @classmethod
    def allows(cls, request: HttpRequest) -> bool:
        return request.user.has_perm(cls.permission)  # one that names no permission is for superusers alone

    def preview(self, form: Any) -> Preview | None:
        """What to confirm before `perform`, if anything. It changes nothing, and may raise a Refusal."""
        return None

    def perform(self, form: Any) -> str | HttpResponseBase:
        """Call the service. Answer a message, to be shown on `parent_url`, or a whole response."""
        raise NotImplementedError

    def initial(self) -> dict[str, Any]:
        return {}

    def make_form(self, *posted: Any) -> Any:
        return self.form_class(*posted, initial=self.initial())

    def get(self, request: HttpRequest) -> HttpResponseBase:
        form = self.make_form()
        preview = None if form.fields else self.preview(form)  # with nothing to fill in, one click is enough
        return self.ask(form, preview) if preview else self.render_form(form)

    def post(self, request: HttpRequest) -> HttpResponseBase:
        form = self.make_form(request.POST, request.FILES)
        if form.is_valid():
            try:
                return self.act(form)
            except Refusal as refusal:
                self.show_refusal(form, refusal)
            except OperationalError:
                form.add_error(None, _("The database is busy. Send this form again."))
        return self.render_form(form)

    def act(self, form: Any) -> HttpResponseBase:
        confirmation = Confirmation(self.request)
        if earlier := confirmation.earlier_outcome():
            return self.finish(earlier)
        self.shown = confirmation.pinned
        preview = self.preview(form)
        if preview and not confirmation.covers(preview):
            return self.ask(form, preview)
        return self.finish(confirmation.once(lambda: self.perform(form)))

    def ask(self, form: Any, preview: Preview) -> HttpResponseBase:
        return self.render_form(form, preview=preview, confirmation=Confirmation(self.request).token_for(preview))

    def render_form(self, form: Any, **context: Any) -> HttpResponseBase:
        return self.render(form=form, blocks=list(self.blocks()), **context)

    def finish(self, outcome: str | HttpResponseBase) -> HttpResponseBase:
        if isinstance(outcome, HttpResponseBase):
            return outcome
        messages.success(self.request, outcome)
        return redirect(self.parent_url)

    def show_refusal(self, form: Any, refusal: Refusal) -> None:
        visible = {field.name for field in form.visible_fields()}
        names = (f"{refusal.param}{suffix}" for suffix in ("", "_id", "_micro"))
        form.add_error(next((name for name in names if name in visible), None), refusal.message)

    def show_once(self, label: Any, secret: str, note: Any = "") -> HttpResponse:
        """A secret goes in the response alone: a message would be stored in a cookie or the session."""
        return self.render("admin/secret.html", label=label, secret=secret, note=note)


class FilteredAction(ActionPage):
    """Acts on the rows that a list's filters match. Its button carries them in its address."""

    def matching(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.filters.is_valid():
            raise Invalid(_("The list's filters are not valid. Go back and correct them."))
        return self.filters.narrow(rows)

    def blocks(self) -> Iterable[Any]:
        if self.filters.is_valid() and (described := self.filters.described()):
            yield Facts.of(described, _("Only the rows that match"))

    @property
    def parent_url(self) -> str:
        return with_query(super().parent_url, self.request)


class EditPage(ActionPage):
    """Edits the attributes of a row that its form's fields name.

    The form carries the values that it was opened with, and `save` gets only those that the operator changed.
    So a form that has been open for long undoes nothing that happened meanwhile.
    """

    slug = "edit"
    title = gettext_lazy("Edit")
    submit = gettext_lazy("Save")
    icon = "edit"
    of_row = True

    def save(self, **changes: Any) -> None:
        raise NotImplementedError

    def initial(self) -> dict[str, Any]:
        return {name: getattr(self.row, name) for name in self.form_class.base_fields}

    def make_form(self, *posted: Any) -> Any:
        form = super().make_form(*posted)
        for field in form.fields.values():
            field.show_hidden_initial = True
        return form

    def changes(self, form: Any) -> dict[str, Any]:
        return {name: form.cleaned_data[name] for name in form.changed_data}

    def perform(self, form: Any) -> str:
        self.save(**self.changes(form))
        return _("Saved.")
