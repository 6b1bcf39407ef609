"""Changing the multiplier or the group of every model that the list's filters match."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Preview, Table, joined
from backoffice.log.wording import differences
from backoffice.prices.below_cost import AsksBelowCost
from common.errors import Invalid
from common.forms import FactorField, IdField, MomentField
from ledger.money import plain
from pricing import services
from pricing.models import PricedModel

MAX_SHOWN = 200


class TermsForm(forms.Form):
    multiplier = FactorField(label=_("multiplier"), required=False, help_text=_("Blank: each keeps its own."))
    clear_multiplier = forms.BooleanField(label=_("Use the site's multiplier"), required=False)
    group = IdField(label=_("model group"), required=False, help_text=_("Blank: each keeps its own."))
    clear_group = forms.BooleanField(label=_("Take them out of their groups"), required=False)
    effective_from = MomentField(label=_("in force from"), required=False, help_text=_("Blank: from now."))

    def clean(self) -> None:
        self.changes: dict[str, Any] = {}
        for name in ("multiplier", "group"):
            value = self.cleaned_data.get(name)
            if value not in (None, ""):
                self.changes[name] = value if isinstance(value, str) else plain(value)
            if self.cleaned_data[f"clear_{name}"]:
                if name in self.changes:
                    self.add_error(name, _("Give a value or tick the box below, not both."))
                self.changes[name] = None
        if not self.changes and not self.errors:
            raise forms.ValidationError(_("Give a multiplier or a group."))


class ChangeMany(AsksBelowCost):
    slug, title, icon = "many", _("Change these models"), "edit_note"
    permission, form_class, submit = "pricing.change_pricedmodel", TermsForm, _("Preview")

    def models(self) -> QuerySet[PricedModel]:
        filters = self.model_admin.filter_form(self.request.GET)
        return filters.narrow(PricedModel.objects.prefetch_related("versions").order_by("name"))

    def make_form(self, *posted: Any) -> Any:
        count = self.models().count()
        self.intro = (
            ngettext("%d model matches the list's filters.", "%d models match the list's filters.", count) % count
        )
        return super().make_form(*posted)

    def to_change(self, form: TermsForm) -> dict[str, dict[str, Any]]:
        """The present terms of each model that would change."""
        start = max(form.cleaned_data["effective_from"] or timezone.now(), timezone.now())
        stored = {model.name: services.version_at(model, start).fields for model in self.models()}
        terms = {name: {field: fields.get(field) for field in form.changes} for name, fields in stored.items()}
        return {name: present for name, present in terms.items() if present != form.changes}

    def preview(self, form: TermsForm) -> Preview:
        found = self.to_change(form)
        if not found:
            raise Invalid(gettext("No model would change."))
        columns = [
            Column(_("model"), str),
            Column(_("changes"), lambda name: joined(differences(found[name], form.changes), " · "), "wrap"),
        ]
        title = ngettext("%d model will change", "%d models will change", len(found)) % len(found)
        note = _("The first %d are shown.") % MAX_SHOWN if len(found) > MAX_SHOWN else ""
        return Preview([Table(columns, list(found)[:MAX_SHOWN], title, note, is_short=True)], self.losses(form), found)

    def perform(self, form: TermsForm) -> Any:
        start, names = form.cleaned_data["effective_from"], self.to_change(form)
        services.save_models(
            [services.ModelChange(name, form.changes, effective_from=start) for name in names], self.actor
        )
        return ngettext("%d model is changed.", "%d models are changed.", len(names)) % len(names)

    @property
    def parent_url(self) -> str:
        return f"{super().parent_url}?{self.request.GET.urlencode()}"
