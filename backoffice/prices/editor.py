"""The pages that make a model, edit its prices, and cancel a scheduled change."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import Facts, Preview, joined, url_of
from backoffice.log.wording import differences
from backoffice.prices.below_cost import AsksBelowCost
from backoffice.prices.calculator import sample_bill
from backoffice.prices.definition_editor import Editor, EditorPage, with_missing_price
from backoffice.prices.definitions import week_blocks
from common import db
from common.errors import Conflict, Refusal
from common.forms import CountField, IdField, MomentField, NoteField
from pricing import schedule, services
from pricing.definition import as_json, parse_definition
from pricing.models import PricedModel, PriceVersion

MAX_ALIASES = 100
_AS_OPENED = ("newest_version", "version_in_force")


class ModelForm(forms.Form):
    use_required_attribute = False
    heading = _("model")

    name = IdField(label=_("name"), help_text=_("Exactly as the gateway sends it."))
    aliases = forms.CharField(
        label=_("aliases"),
        required=False,
        show_hidden_initial=True,
        help_text=_("Other names, separated by commas. One may end in *."),
    )
    description = NoteField(
        label=_("description"), required=False, show_hidden_initial=True, widget=forms.Textarea({"rows": 1})
    )
    listed = forms.BooleanField(label=_("shown in the catalogue"), required=False, show_hidden_initial=True)
    effective_from = MomentField(label=_("in force from"), required=False, help_text=_("Blank: from now."))
    source = NoteField(label=_("source"), required=False, help_text=_("Where these prices come from."))
    newest_version = CountField(required=False, widget=forms.HiddenInput)
    version_in_force = CountField(required=False, widget=forms.HiddenInput)

    def clean_aliases(self) -> list[str]:
        names = [name.strip() for name in self.cleaned_data["aliases"].replace("，", ",").split(",") if name.strip()]
        if len(names) > MAX_ALIASES:
            raise forms.ValidationError(_("A model can have at most %d aliases.") % MAX_ALIASES)
        return [IdField().clean(name) for name in names]


class AddModel(EditorPage):
    slug, title, icon = "add", _("New model"), "add"
    permission = "pricing.add_pricedmodel"
    price_advice = _("Enter the vendor's list prices.")

    def make_form(self, *posted: Any) -> Editor:
        data = posted[0] if posted else None
        head = ModelForm(data, initial={"listed": True, "name": self.request.GET.get("name")})
        del head.fields["effective_from"]  # a first version starts now
        return Editor(data, head, {})

    def confined_to(self, form: Editor) -> dict[str, Collection[str]]:
        return {"models": [form.head.cleaned_data["name"]]}

    def post(self, request: HttpRequest) -> HttpResponseBase:
        return self.calculate() if "quote" in request.POST else super().post(request)

    def perform(self, form: Editor) -> Any:
        about = {name: value for name, value in form.head.cleaned_data.items() if name not in _AS_OPENED}
        self.row = services.create_model(actor=self.actor, **about, **form.fields())
        return _("The model is created.")

    def calculate(self) -> HttpResponse:
        editor, bill = self.make_form(self.request.POST), []
        try:
            if editor.has_sound_parts() and editor.sample and editor.sample.is_valid():
                definition = parse_definition(editor.fields(), before=editor.stored)
                bill = [*sample_bill(self.row, definition, editor.sample), *week_blocks(definition)]
        except Refusal as refusal:
            editor.show(refusal)
        return self.render(form=editor, bill=bill)


class EditPrices(AddModel):
    """`?version=` starts from an old version, or edits a scheduled one. `?add=` adds a price that is missing."""

    slug, title, icon = "prices", _("Edit prices"), "edit"
    permission, of_row = "pricing.change_pricedmodel", True

    scheduled: PriceVersion | None = None  # the change that is being edited

    def make_form(self, *posted: Any) -> Editor:
        model, now, data = self.row, db.now(), posted[0] if posted else None
        versions = {str(version.pk): version for version in model.versions.all()}
        start = versions.get(self.request.GET.get("version", "")) or services.version_at(model, now)
        to_come = [change.version for change in schedule.scheduled_changes(versions.values(), now)]
        if start in to_come:
            self.scheduled = start
            self.intro = _("This is a scheduled change. Give it another time to move it, or no time to make it now.")
        elif to_come:
            self.intro = _("A later price change is scheduled. What you change here is carried into it.")
        about = {
            "name": model.name,
            "aliases": ", ".join(alias.name for alias in model.aliases.all()),
            "description": model.description,
            "listed": model.listed,
            "effective_from": self.scheduled and start.effective_from,
            "source": start.source if self.scheduled else "",
            "newest_version": max(version.pk for version in versions.values()),
            "version_in_force": services.version_at(model, now).pk,
        }
        head = ModelForm(data, initial=about)
        head.fields["name"].disabled = True
        return self._editor(data, head, start.fields)

    def _editor(self, data: Any, head: ModelForm, stored: dict[str, Any]) -> Editor:
        missing = self.request.GET.get("add", "") if data is None else ""
        extended = with_missing_price(stored, missing)
        editor = Editor(data, head, extended)
        if extended != stored:
            self.intro = _("%s is added below. Give its price, and save.") % missing
            is_price = missing in editor.definition.fields
            field = (
                editor.definition.fields[missing] if is_price else editor.rules["variants"].forms[-1].fields["factor"]
            )
            field.widget.attrs["autofocus"] = True
        return editor

    @transaction.atomic
    def perform(self, form: Editor) -> Any:
        given = form.head.cleaned_data
        own = {name: given[name] for name in ("aliases", "description", "listed") if name in form.head.changed_data}
        # This also waits for any other price change, and keeps the next one out until this transaction ends.
        model = services.update_model(self.row, self.actor, **own)
        start = given["effective_from"]
        fields = as_json(parse_definition(form.fields(), before=form.stored))
        if self.scheduled and "effective_from" not in form.head.changed_data:
            start = self.scheduled.effective_from  # to the microsecond, which the form does not show
        newer = list(model.versions.filter(pk__gt=given["newest_version"] or 0).order_by("pk"))
        if not newer and given["version_in_force"] != services.version_at(model, db.now()).pk:
            raise Conflict(gettext("A scheduled change came into force after you opened this page. Open it again."))
        if not newer:
            services.revise_prices(model, fields, self.actor, start, given["source"], instead_of=self.scheduled)
        elif not any(_is_same_save(version, fields, start) for version in newer):
            message = _("%s changed these prices after you opened this page. Open it again to start from theirs.")
            raise Conflict(message % newer[-1].actor)
        return _("Saved.")


def _is_same_save(version: PriceVersion, fields: dict[str, Any], start: datetime | None) -> bool:
    starts_alike = version.effective_from == start if start else version.effective_from <= db.now()
    return starts_alike and version.fields == fields


class CancelChange(AsksBelowCost):
    slug, title, icon = "cancel", _("Cancel this change"), "event_busy"
    permission, of_row, is_dangerous = "pricing.change_pricedmodel", True, True

    @classmethod
    def suits(cls, version: PriceVersion) -> bool:
        return _scheduled_change(version) is not None

    def confined_to(self, form: Any) -> dict[str, Collection[str]]:
        return {"models": [self.row.model.name]}

    def preview(self, form: forms.Form) -> Preview:
        warnings = self.losses(form)  # refuses a version that is not scheduled
        change = _scheduled_change(self.row)
        changes = joined(differences(change.before, self.row.fields), " · ") if change else None
        return Preview([Facts.of({_("in force from"): self.row.effective_from, _("changes"): changes})], warnings)

    def perform(self, form: forms.Form) -> Any:
        services.cancel_scheduled_change(self.row, self.actor)
        return _("The change is cancelled.")

    @property
    def parent_url(self) -> str:
        return url_of(PricedModel, self.row.model.name)


def _scheduled_change(version: PriceVersion) -> schedule.ScheduledChange | None:
    changes = schedule.scheduled_changes(version.model.versions.all(), db.now())
    return next((change for change in changes if change.version == version), None)
