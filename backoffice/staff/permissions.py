"""What people call the permissions and the ready-made groups."""

from collections import defaultdict

from django.contrib import admin
from django.utils.translation import gettext as _

from backoffice.base import ReadOnlyAdmin


def group_title(name: str) -> str:
    titles = {"support": _("Support: read and review"), "finance": _("Finance: money"), "pricing": _("Pricing: prices")}
    return titles.get(name, name)


def permission_titles() -> dict[str, str]:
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
