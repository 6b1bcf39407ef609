"""What a staff or group form can change, so that a stale form is noticed and the log has each change."""

import hashlib
from typing import Any

from django import forms
from django.contrib.auth.models import Group, User
from django.utils.html import format_html
from django.utils.translation import gettext as _

from backoffice.base import url_of
from backoffice.staff.groups import labelled_permissions

State = dict[str, Any]


def state_of(row: User | Group) -> State:
    if isinstance(row, Group):
        labels = labelled_permissions().filter(group=row).values_list("label", flat=True)
        return {"group_name": row.name, "permissions": sorted(labels)}
    groups = list(row.groups.order_by("pk").values_list("name", flat=True))
    return {"email": row.email, "is_active": row.is_active, "is_superuser": row.is_superuser, "groups": groups}


def changes_between(before: State, after: State) -> dict[str, Any]:
    """As an event's detail. A group has dozens of permissions, so only those that came or went are named."""
    changes: dict[str, Any] = {
        name: {"from": before.get(name), "to": value} for name, value in after.items() if value != before.get(name)
    }
    if changes.pop("permissions", None):
        had, has = set(before.get("permissions", ())), set(after["permissions"])
        changes |= {"permissions_added": sorted(has - had), "permissions_removed": sorted(had - has)}
    return changes


class FreshForm(forms.ModelForm):
    """Refuses to save a row that has changed since the form was opened."""

    opened_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.before = state_of(self.instance) if self.instance.pk else {}
        self.initial["opened_on"] = hashlib.sha256(repr(self.before).encode()).hexdigest()

    def clean(self) -> dict[str, Any] | None:
        if self.before and "opened_on" in self.changed_data:
            raise forms.ValidationError(
                format_html(
                    '{} <a class="underline" href="{}">{}</a>',
                    _("This was changed after you opened the form, so nothing was saved."),
                    url_of(type(self.instance), self.instance.pk),
                    _("Open it as it is now."),
                )
            )
        return super().clean()
