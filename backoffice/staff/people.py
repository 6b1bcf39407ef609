"""Staff logins and their groups."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset
from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django_otp.plugins.otp_totp import admin as otp_admin
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from backoffice.base import ActionPage, Column, ReadOnlyAdmin, url_of
from backoffice.second_factor.devices import device_of
from backoffice.staff.changes import FreshForm, changes_between, state_of
from backoffice.staff.groups import labelled_permissions
from backoffice.staff.logins import end_sessions
from backoffice.staff.permissions import group_title, permission_titles
from ledger import events

# Importing their admins registered them. The device's would show its secret.
admin.site.unregister([User, Group, otp_admin.TOTPDevice])


class _ForSuperusers(ModelAdmin):
    """Whoever edits logins or groups can grant themselves anything, so no permission is enough."""

    actions: Any = None

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_module_permission = has_add_permission = has_change_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # the log names people by their login, so a name is never freed for someone else

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        row = super().get_object(request, object_id, from_field)
        if row and request.method == "POST" and connection.in_atomic_block:
            # Locked, so that of two forms that are sent at once the second sees what the first did.
            return self.get_queryset(request).select_for_update().get(pk=row.pk)
        return row

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        before = form.before if change else {}
        if changes := changes_between(before, state_of(form.instance)):
            _log(request, form.instance, changes)


def _log(request: HttpRequest, row: User | Group, changes: dict[str, Any]) -> None:
    events.log("staff.changed", request.user.get_username(), detail={"name": row} | changes)


class StaffForm(FreshForm, UserChangeForm):
    pass


@admin.register(User)
class UserAdmin(_ForSuperusers, auth_admin.UserAdmin):
    form, add_form, change_password_form = StaffForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "is_active", "is_superuser", "has_second_factor", "last_login"]
    list_filter = ()
    filter_horizontal = ()
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "is_active", "is_superuser", "groups", "opened_on"]})
    ]

    @admin.display(description=_("Second factor"), boolean=True)
    def has_second_factor(self, user: User) -> bool:
        return device_of(user) is not None

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # Nobody can lock themselves out, so one superuser always remains.
        return [] if obj is None else ["username", *(["is_active", "is_superuser"] if obj == request.user else [])]

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return _checkboxes(db_field, Group.objects.order_by("pk"), lambda group: group_title(group.name))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = True  # customers have no User
        super().save_model(request, obj, form, change)
        if "is_active" in form.changed_data:
            end_sessions(obj)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        with transaction.atomic():
            response = super().user_change_password(request, id, form_url)
            if isinstance(response, HttpResponseRedirect):
                _log(request, User.objects.get(pk=id), {"password_set": True})
        return response


@admin.register(Group)
class GroupAdmin(_ForSuperusers, auth_admin.GroupAdmin):
    form = FreshForm
    fields = ["name", "permissions", "opened_on"]
    filter_horizontal = ()

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **options: Any) -> Any:
        names = permission_titles()
        used = labelled_permissions().filter(label__in=names).order_by("content_type", "-codename")
        return _checkboxes(db_field, used, lambda permission: names[permission.label])


def _checkboxes(db_field: Any, choices: Any, name: Callable[[Any], Any]) -> Any:
    field = db_field.formfield(queryset=choices, widget=UnfoldAdminCheckboxSelectMultipleWidget)
    field.label_from_instance = name
    return field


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
