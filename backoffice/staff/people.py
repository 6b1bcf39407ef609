"""Staff logins and their groups."""

from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset
from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from backoffice.base import ActionPage, Column, ReadOnlyAdmin, url_of
from backoffice.staff.groups import labelled_permissions
from ledger import events

admin.site.unregister([User, Group])  # importing auth_admin registered them


class _ForSuperusers(ModelAdmin):
    """Whoever edits logins or groups can grant themselves anything, so no permission is enough."""

    actions: Any = None

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_module_permission = has_add_permission = has_change_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # the log names people by their login, so a name is never freed for someone else

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return self._log(request, obj, super().log_addition(request, obj, message))

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return self._log(request, obj, super().log_change(request, obj, message))

    def _log(self, request: HttpRequest, obj: Any, entry: Any) -> Any:
        events.log(
            "staff.changed", request.user.get_username(), detail={"name": obj, "note": entry.get_change_message()}
        )
        return entry


@admin.register(User)
class UserAdmin(_ForSuperusers, auth_admin.UserAdmin):
    form, add_form, change_password_form = UserChangeForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "is_active", "is_superuser", "last_login"]
    list_filter = ()
    filter_horizontal = ()
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    fieldsets = [(None, {"fields": ["username", "password", "email", "is_active", "is_superuser", "groups"]})]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # Nobody can lock themselves out, so one superuser always remains.
        return [] if obj is None else ["username", *(["is_active", "is_superuser"] if obj == request.user else [])]

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        names = {
            "support": _("Support: read and review"),
            "finance": _("Finance: money"),
            "pricing": _("Pricing: prices"),
        }
        return _checkboxes(db_field, Group.objects.order_by("pk"), lambda group: names.get(group.name, group.name))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = True  # customers have no User
        super().save_model(request, obj, form, change)


@admin.register(Group)
class GroupAdmin(_ForSuperusers, auth_admin.GroupAdmin):
    filter_horizontal = ()

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **options: Any) -> Any:
        names = _permission_names()
        used = labelled_permissions().filter(label__in=names).order_by("content_type", "-codename")
        return _checkboxes(db_field, used, lambda permission: names[permission.label])


def _checkboxes(db_field: Any, choices: Any, name: Callable[[Any], Any]) -> Any:
    field = db_field.formfield(queryset=choices, widget=UnfoldAdminCheckboxSelectMultipleWidget)
    field.label_from_instance = name
    return field


def _permission_names() -> dict[str, str]:
    """The permissions that some page asks for, each named by the pages that it opens."""
    pages: defaultdict[str, list[str]] = defaultdict(list)
    view = _("View")
    for model_admin in admin.site._registry.values():
        if isinstance(model_admin, ReadOnlyAdmin):
            title, meta = model_admin.list_title(), model_admin.opts
            pages[f"{meta.app_label}.view_{meta.model_name}"].append(f"{title} / {view}")
            for page in model_admin.pages:
                pages[page.permission].append(f"{title} / {page.title}")
    return {label: " · ".join(titles) for label, titles in pages.items()}


class Unlock(ActionPage):
    slug, title, icon = "unlock", _("Unlock"), "lock_open"
    intro = _("Forgets this login's failures from every address, so that it can be tried again.")
    permission, of_row = "axes.delete_accessattempt", True

    @transaction.atomic
    def perform(self, form: forms.Form) -> Any:
        reset(username=self.row.username)
        events.log("staff.unlocked", self.actor, detail={"name": self.row.username})
        return redirect(url_of(AccessAttempt))


@admin.register(AccessAttempt)
class AccessAttemptAdmin(ReadOnlyAdmin):
    title = _("Failed logins")
    intro = _("Five failures lock a login for that address, and fifty for every address, for 15 minutes.")
    pages = [Unlock]
    columns = [
        Column(_("login"), attrgetter("username")),
        Column(_("address"), attrgetter("ip_address")),
        Column(_("failures"), attrgetter("failures_since_start"), "number"),
        Column(_("time"), attrgetter("attempt_time")),
    ]

    def title_of(self, attempt: AccessAttempt) -> str:
        return f"{attempt.username} · {attempt.ip_address}"
