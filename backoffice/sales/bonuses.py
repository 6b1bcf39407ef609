"""The steps of the top-up bonus."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Site
from accounts.site import update_site
from backoffice.base import ActionPage, Column, Preview, Table
from backoffice.base.columns import yuan_column
from common.forms import CountField
from ledger.forms import YuanField
from ledger.templatetags.money import yuan
from wallets import bonuses
from wallets.bonuses import Step

BLANK_ROWS = 2
FROM, AMOUNT, DAYS = _("Pays at least"), _("Gets as credit"), _("days that it lasts")


class StepForm(forms.Form):
    from_micro = YuanField(label=FROM)
    amount_micro = YuanField(label=AMOUNT)
    days = CountField(label=DAYS, min_value=1, max_value=bonuses.MAX_DAYS, required=False)


class StepsForm(forms.Form):
    """Rows of a StepForm's fields. A row that is left blank is no step."""

    def __init__(self, *posted: Any, initial: dict[str, Any]) -> None:
        super().__init__(*posted)
        steps = initial["steps"]
        self.row_count = min(len(steps) + BLANK_ROWS, bonuses.MAX_STEPS)
        while self.row_count < bonuses.MAX_STEPS and f"from_micro-{self.row_count}" in self.data:
            self.row_count += 1  # the form was opened when there were more steps
        for number in range(self.row_count):
            for name, field in StepForm().fields.items():
                field.required, field.initial = False, getattr(steps[number], name) if number < len(steps) else None
                self.fields[f"{name}-{number}"] = field

    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[f"{name}-{number}"] for name in Step._fields] for number in range(self.row_count)]

    def clean(self) -> None:
        self.steps = []
        for row in self.rows() if not self.errors else ():
            values = [self.cleaned_data[field.name] for field in row]
            if None not in values[:2]:
                self.steps.append(Step(*values))
            elif values != [None] * len(values):
                self.add_error(row[values.index(None)].name, _("Fill in both amounts, or leave the row blank."))


class EditBonuses(ActionPage):
    slug, title, icon, submit = "bonuses", _("Top-up bonuses"), "redeem", _("Save")
    intro = _("An online payment earns the highest step that it reaches. With no days, the credit never expires.")
    permission, form_class, template_name = "accounts.change_site", StepsForm, "admin/sales/bonuses.html"

    def initial(self) -> dict[str, Any]:
        return {"steps": bonuses.steps(Site.current())}

    def preview(self, form: StepsForm) -> Preview | None:
        """Asks only where the two amounts may have been swapped."""
        question = _("A payment of %(paid)s would earn %(bonus)s, which is more than is paid.")
        warnings = [
            question % {"paid": yuan(step.from_micro), "bonus": yuan(step.amount_micro)}
            for step in form.steps
            if step.amount_micro > step.from_micro > 0
        ]
        return Preview(warnings=warnings) if warnings else None

    def perform(self, form: StepsForm) -> Any:
        update_site(self.actor, topup_bonuses=bonuses.as_stored(form.steps))
        return _("Saved.")


def bonus_tables(site: Site) -> list[Table]:
    columns = [
        yuan_column(FROM, "from_micro"),
        yuan_column(AMOUNT, "amount_micro"),
        Column(DAYS, lambda step: step.days, "number"),
    ]
    steps = bonuses.steps(site)
    return [Table(columns, steps, EditBonuses.title)] if steps else []
