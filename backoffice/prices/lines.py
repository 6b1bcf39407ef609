from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from backoffice.base import EditPage, ReadOnlyAdmin
from backoffice.prices.below_cost import AsksBelowCost
from common.forms import FactorField, IdField, NoteField
from pricing.lines import save_line
from pricing.models import ServiceLine


class LineForm(forms.Form):
    description = NoteField(label=_("description"), required=False, help_text=_("Customers see this."))
    factor = FactorField(label=_("factor"), initial=1, help_text=_("Multiplies what is due for calls on this line."))


class NewLineForm(LineForm):
    field_order = ["name"]

    name = IdField(label=_("name"), help_text=_("It cannot be changed later."))


class AddLine(AsksBelowCost):
    slug, title, icon = "add", _("New line"), "add"
    permission, form_class = "pricing.add_serviceline", NewLineForm

    def perform(self, form: NewLineForm) -> Any:
        self.row = save_line(ServiceLine(), self.actor, **form.cleaned_data)
        return _("Saved.")


class EditLine(AsksBelowCost, EditPage):
    permission, form_class = "pricing.change_serviceline", LineForm

    def save(self, **changes: Any) -> None:
        save_line(self.row, self.actor, **changes)


@admin.register(ServiceLine)
class ServiceLineAdmin(ReadOnlyAdmin):
    intro = _("A line is a class of service, such as official or economy, that a customer picks for a key.")
    ordering = ["name"]
    pages = [AddLine, EditLine]
    columns = ["name", "factor", "description"]
