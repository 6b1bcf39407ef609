"""What the operator's pages are built from. Their templates are in zhangfang.backoffice.

No page saves a model. Lists and details only read, and each change is an ActionPage that calls a service.
"""

from common.admin.blocks import Column, Facts, Figure, Figures, Table, badge, count_up_to, joined, link, link_to, url_of
from common.admin.forms import FilterForm, PeriodFilter
from common.admin.model_admin import ReadOnlyAdmin
from common.admin.pages import ActionPage, EditPage, Page

__all__ = [
    "ActionPage",
    "Column",
    "EditPage",
    "Facts",
    "Figure",
    "Figures",
    "FilterForm",
    "Page",
    "PeriodFilter",
    "ReadOnlyAdmin",
    "Table",
    "badge",
    "count_up_to",
    "joined",
    "link",
    "link_to",
    "url_of",
]
