"""Marking invoice requests issued, refused or voided: one from its page, or many from the list."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import Site
from backoffice.base import ActionPage, Column, Facts, FilteredAction, Page, PeriodFilter, Preview, Table
from backoffice.base.blocks import columns_of
from backoffice.base.confirming import rehearsal
from backoffice.base.filters import any_of
from common.errors import Invalid
from common.forms import IdField, NoteField
from finance.invoices import asking, deciding
from finance.invoices.models import OWNERS, InvoiceRequest, InvoiceType, State
from ledger.templatetags.money import yuan
from wallets.invoiced import position_of

PERMISSION = "invoices.change_invoicerequest"
AMOUNT = Column(_("amount"), lambda request: yuan(request.amount_micro), "number")
SUMMARY = columns_of(InvoiceRequest, [Column(_("id"), str), "name", "tax_number", "type", AMOUNT, "number"])


class RequestFilter(PeriodFilter):
    lookups = {"account": "wallet__account", "team": "wallet__team", "name": "name__icontains"}

    state = forms.ChoiceField(label=_("state"), choices=any_of(State.choices))
    type = forms.ChoiceField(label=_("type of invoice"), choices=any_of(InvoiceType.choices))
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    name = IdField(label=_("invoice title"))
    number = IdField(label=_("invoice number"))


class NumberField(forms.CharField):
    widget = forms.TextInput({"inputmode": "numeric"})

    def clean(self, value: Any) -> str:
        typed = super().clean(value)
        try:
            return typed and deciding.checked_number(typed)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message) from None


def excess_warnings(requests: Iterable[InvoiceRequest]) -> list[str]:
    """A refund or an adjustment may have come after the request."""
    basis, warnings = Site.current().invoice_basis, []
    for owner in dict.fromkeys(request.owner for request in requests):
        position = position_of(owner.wallet_id)
        if (excess := position.invoiced_micro - asking.earned_micro(position, basis)) > 0:
            message = gettext("The requests of %(owner)s now come to %(amount)s more than can be invoiced.")
            warnings.append(message % {"owner": owner, "amount": yuan(excess)})
    return warnings


class _OfOne(ActionPage):
    permission, of_row = PERMISSION, True
    state = State.WAITING

    @classmethod
    def suits(cls, request: InvoiceRequest) -> bool:
        return request.state == cls.state

    def blocks(self) -> list[Any]:
        return [Facts(SUMMARY, self.row)]


class _OfMany(FilteredAction):
    """Its form has a field for each request that the list's filters match, named by its id."""

    permission, filter_form = PERMISSION, RequestFilter
    state = State.WAITING

    def field_for(self, request: InvoiceRequest) -> forms.Field:
        raise NotImplementedError

    @cached_property
    def requests(self) -> dict[str, InvoiceRequest]:
        """A form that comes back keeps the requests that it was filled in for, whatever has become of them."""
        rows = InvoiceRequest.objects.select_related(*OWNERS).order_by("id")
        offered = self.matching(rows).filter(state=self.state)[: deciding.MOST_AT_ONCE]
        sent = [name for name, value in self.request.POST.items() if value and name.isdecimal()]
        return {str(request.pk): request for request in rows.filter(Q(pk__in=offered) | Q(pk__in=sent))}

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if self.requests:
            return super().get(request)
        self.intro = gettext("No request that matches is in the state “%s”.") % self.state.label
        return self.render(Page.template_name, blocks=list(self.blocks()))

    def make_form(self, *posted: Any) -> Any:
        form = super().make_form(*posted)
        form.fields = {name: self.field_for(request) for name, request in self.requests.items()} | form.fields
        return form

    def filled(self, form: forms.Form) -> dict[InvoiceRequest, Any]:
        given = form.cleaned_data
        if chosen := {request: given[name] for name, request in self.requests.items() if given[name]}:
            return chosen
        raise Invalid(gettext("Fill this in for at least one request."))


def _described(request: InvoiceRequest) -> str:
    return " · ".join(filter(None, [str(request), request.name, yuan(request.amount_micro), request.number]))


def _issued(count: int) -> str:
    return gettext("Marked as issued: %d.") % count


class Issue(_OfOne):
    slug, title, icon = "issue", _("Mark as issued"), "task_alt"
    intro = _("Issue the invoice in your own tax software and send it to the customer. Then record its number here.")

    class form_class(forms.Form):
        number = NumberField(label=_("invoice number"))

    def preview(self, form: forms.Form) -> Preview | None:
        warnings = excess_warnings([self.row])
        return Preview(warnings=warnings) if warnings else None

    def perform(self, form: forms.Form) -> str:
        return _issued(deciding.issue({self.row.pk: form.cleaned_data["number"]}, self.actor))


class IssueMany(_OfMany):
    slug, title, icon = "issue-many", _("Mark as issued"), "task_alt"
    intro = _("Give the number of each invoice that you have issued. A request whose box is blank goes on waiting.")

    def field_for(self, request: InvoiceRequest) -> forms.Field:
        return NumberField(label=_described(request), required=False)

    def preview(self, form: forms.Form) -> Preview:
        chosen = self.filled(form)
        with rehearsal():
            self.perform(form)
            issued = list(InvoiceRequest.objects.filter(pk__in=[request.pk for request in chosen]).order_by("id"))
        return Preview([Table(SUMMARY, issued)], excess_warnings(chosen))

    def perform(self, form: forms.Form) -> str:
        return _issued(
            deciding.issue({request.pk: number for request, number in self.filled(form).items()}, self.actor)
        )


class ReasonForm(forms.Form):
    reason = NoteField(label=_("reason"), help_text=_("The customer sees it."))


class Refuse(_OfOne):
    slug, title, icon = "refuse", _("Mark as refused"), "block"
    intro = _("The amount can then be asked for again, or paid out.")
    form_class, is_dangerous = ReasonForm, True

    def perform(self, form: forms.Form) -> str:
        return self.end([self.row.pk], form.cleaned_data["reason"], self.actor)

    @staticmethod
    def end(ids: list[int], reason: str, actor: str) -> str:
        return gettext("Marked as refused: %d.") % deciding.refuse(ids, reason, actor)


class Void(Refuse):
    slug, title, icon, state = "void", _("Mark as voided"), "undo", State.ISSUED
    intro = _(
        "Void or reverse the invoice in your tax software first. Its amount can then be asked for again, or paid out."
    )

    @staticmethod
    def end(ids: list[int], reason: str, actor: str) -> str:
        return gettext("Marked as voided: %d.") % deciding.void(ids, reason, actor)


class RefuseMany(_OfMany):
    slug, title, icon, intro = "refuse-many", Refuse.title, Refuse.icon, Refuse.intro
    form_class, is_dangerous = ReasonForm, True
    singly = Refuse

    def field_for(self, request: InvoiceRequest) -> forms.Field:
        return forms.BooleanField(label=_described(request), required=False)

    def preview(self, form: forms.Form) -> Preview:
        return Preview([Table(SUMMARY, list(self.filled(form)))])

    def perform(self, form: forms.Form) -> str:
        return self.singly.end([request.pk for request in self.filled(form)], form.cleaned_data["reason"], self.actor)


class VoidMany(RefuseMany):
    slug, title, icon, intro = "void-many", Void.title, Void.icon, Void.intro
    state, singly = State.ISSUED, Void
