from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from backoffice.base import ActionPage, Preview
from common.errors import Conflict
from common.forms import NoteField
from customers import closing


class ClosingForm(forms.Form):
    reason = NoteField(label=_("reason"))


class CloseAccount(ActionPage):
    slug, title, icon = "close", _("Close the account"), "person_off"
    intro = _("Pay out its cash first. Its keys, sessions and credits end, and its name and email address are erased.")
    permission, of_row, is_dangerous, form_class = "accounts.delete_account", True, True, ClosingForm

    @classmethod
    def suits(cls, account: Account) -> bool:
        return not account.closed_at

    def preview(self, form: ClosingForm) -> Preview:
        if obstacles := closing.obstacles(self.row):
            raise Conflict(" ".join(obstacles))
        return Preview(warnings=[_("The account %s will be closed for good. This cannot be undone.") % self.row.pk])

    def perform(self, form: ClosingForm) -> Any:
        closing.close_account(self.row.pk, form.cleaned_data["reason"], self.actor)
        return _("The account is closed.")
