"""The page that edits a model's prices, and quotes a sample call at them before they are saved."""

import re
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.owners import find_account
from backoffice.base import ActionPage, Figure, Figures
from backoffice.prices.explanations import bill_blocks
from backoffice.prices.forms import RULE_FORMS, DefinitionForm, ModelForm, Rules, SampleForm
from common import db
from common.errors import Conflict, Refusal
from ledger.templatetags.money import yuan
from pricing import services
from pricing.catalogue import membership_at
from pricing.definition import Definition, as_json, parse_definition
from pricing.models import Plan, PriceVersion
from pricing.pricebook import current_pricebook
from pricing.quote import Usage, quote
from pricing.tariff import ONE, Tariff


class Editor:
    """All the page's forms."""

    def __init__(self, data: QueryDict | None, about: dict[str, Any], stored: dict[str, Any]) -> None:
        self.model = ModelForm(data, initial=about)
        self.model.fields["name"].disabled = "name" in about
        self.definition = DefinitionForm(data, stored)
        self.rules = {form.part: Rules(form, data, stored) for form in RULE_FORMS}
        self.sample = SampleForm(data, prefix="sample")

    def _parts(self) -> list[forms.Form]:
        return [self.definition, *(form for rules in self.rules.values() for form in rules.forms)]

    def has_errors(self) -> bool:
        return any(form.errors for form in (self.model, *self._parts()))

    def is_valid(self) -> bool:
        return not self.has_errors()

    def can_quote(self) -> bool:
        return not any(form.errors for form in (self.sample, *self._parts()))

    def fields(self) -> dict[str, Any]:
        """The whole definition. What is blank on the page is unset."""
        lists = {part: [form.as_stored() for form in rules.forms] for part, rules in self.rules.items()}
        return self.definition.as_stored() | lists

    def show(self, refusal: Refusal) -> None:
        """Put a refusal on the field that its `param`, such as `tiers[1].prices.cache_read`, leads to."""
        param = refusal.param or ""
        name = param.rpartition(".")[2]
        candidates: list[forms.Form] = [self.definition, self.model, self.sample]
        if rule := re.match(r"(\w+)\[(\d+)\]", param):
            candidates = [self.rules[rule[1]].forms[int(rule[2])]]
        form = next((form for form in candidates if name in form.fields), None)
        (form or candidates[0]).add_error(name if form else None, refusal.message)


class AddModel(ActionPage):
    slug, title, icon = "add", _("New model"), "add"
    permission = "pricing.add_pricedmodel"
    template_name = "admin/pricing/editor.html"

    def make_form(self, *posted: Any) -> Editor:
        editor = Editor(posted[0] if posted else None, {"listed": True}, {})
        editor.model.fields["name"].initial = self.request.GET.get("name")
        del editor.model.fields["effective_from"]  # a first version covers all earlier times
        return editor

    def show_refusal(self, form: Editor, refusal: Refusal) -> None:
        form.show(refusal)

    def post(self, request: HttpRequest) -> HttpResponseBase:
        return self.calculate() if "quote" in request.POST else super().post(request)

    def perform(self, form: Editor) -> Any:
        about = {name: value for name, value in form.model.cleaned_data.items() if name != "newest_version"}
        self.row = services.create_model(actor=self.actor, **about, **form.fields())
        return _("The model is created.")

    def calculate(self) -> HttpResponse:
        editor, bill = self.make_form(self.request.POST), []
        try:
            if editor.can_quote():
                bill = _sample_bill(parse_definition(editor.fields()), editor.sample)
        except Refusal as refusal:
            editor.show(refusal)
        return self.render(form=editor, bill=bill)


class EditPrices(AddModel):
    slug, title, icon = "prices", _("Edit prices"), "edit"
    permission, of_row = "pricing.change_pricedmodel", True

    def make_form(self, *posted: Any) -> Editor:
        model, now = self.row, db.now()
        versions = {str(version.pk): version for version in model.versions.all()}
        start = versions.get(self.request.GET.get("version", "")) or services.version_at(model, now)
        if any(version.effective_from > now for version in versions.values()):
            self.intro = _("A later price change is scheduled for this model. Its page lists the versions.")
        about = {
            "name": model.name,
            "aliases": ", ".join(alias.name for alias in model.aliases.all()),
            "description": model.description,
            "listed": model.listed,
            "effective_from": start.effective_from if start.effective_from > now else None,
            "newest_version": max(version.pk for version in versions.values()),
        }
        return Editor(posted[0] if posted else None, about, start.fields)

    @transaction.atomic
    def perform(self, form: Editor) -> Any:
        given = form.model.cleaned_data
        own = {name: given[name] for name in ("aliases", "description", "listed") if name in form.model.changed_data}
        # This also waits for any other price change, and keeps the next one out until this transaction ends.
        model = services.update_model(self.row, self.actor, **own)
        newer = PriceVersion.objects.filter(model=model, pk__gt=given["newest_version"] or 0).order_by("pk").last()
        if newer and newer.fields != as_json(parse_definition(form.fields())):
            message = _("%s changed these prices after you opened this page. Open it again to start from theirs.")
            raise Conflict(message % newer.actor)
        when = {"effective_from": given["effective_from"], "source": given["source"]}
        services.update_model(model, self.actor, **when, **form.fields())
        return _("Saved.")


def _sample_bill(definition: Definition, sample: SampleForm) -> list[Any]:
    at = timezone.localtime(sample.cleaned_data["at"] or db.now())
    discount, plan_id = ONE, None
    if account_id := sample.cleaned_data["account"]:
        account = find_account(account_id)
        vip = membership_at(account, at)
        discount, plan_id = account.discount, vip.plan_id if vip else None
    book = current_pricebook()
    usd_cny = book.usd_cny(at.date()) if definition.currency == "USD" else None
    usage = Usage({name: quantity for name, quantity in sample.counter_values().items() if quantity})
    quoted = quote(Tariff(definition), usage, at, book.terms(definition, plan_id, discount), usd_cny)
    amounts = {
        _("due"): quoted.due_micro,
        _("cost"): quoted.cost_micro,
        _("margin"): quoted.due_micro - quoted.cost_micro,
    }
    figures = Figures([Figure(label, yuan(micro)) for label, micro in amounts.items()])
    return [figures, *bill_blocks(definition, quoted, usd_cny, Plan.objects.filter(pk=plan_id or 0).first())]
