"""What the operator's pages are built from.

No page saves a model. Lists and details only read, and each change is an ActionPage that calls a service.
"""

from backoffice.base.blocks import (
    Column,
    Facts,
    Figure,
    Figures,
    Table,
    badge,
    count_up_to,
    joined,
    link,
    link_to,
    url_of,
)
from backoffice.base.confirming import Preview
from backoffice.base.filters import FilterForm, PeriodFilter
from backoffice.base.model_admin import ReadOnlyAdmin
from backoffice.base.pages import ActionPage, EditPage, FilteredAction, Page

__all__ = [
    "ActionPage",
    "Column",
    "EditPage",
    "Facts",
    "Figure",
    "Figures",
    "FilterForm",
    "FilteredAction",
    "Page",
    "PeriodFilter",
    "Preview",
    "ReadOnlyAdmin",
    "Table",
    "badge",
    "count_up_to",
    "joined",
    "link",
    "link_to",
    "url_of",
]
