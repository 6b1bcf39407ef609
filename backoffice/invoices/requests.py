from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from accounts.models import InvoiceBasis, Site
from accounts.site import update_site
from backoffice.base import Column, EditPage, Facts, ReadOnlyAdmin, badge
from backoffice.base.columns import account_column, team_column
from backoffice.invoices import decisions
from finance.invoices import asking, exports
from finance.invoices.models import COMPANY_FIELDS, OWNERS, InvoiceRequest, State
from ledger.templatetags.money import yuan
from wallets.invoiced import position_of

_TONES = {State.WAITING: "warn", State.ISSUED: "good"}
STATE = Column(_("state"), lambda request: badge(request.get_state_display(), _TONES.get(request.state, "")))


class ChooseBasis(EditPage):
    slug, title, icon = "basis", _("What can be invoiced"), "tune"
    intro = _("Requests that were already made stay as they are.")
    permission, of_row = decisions.PERMISSION, False

    class form_class(forms.Form):
        invoice_basis = forms.ChoiceField(label=_("what can be invoiced"), choices=InvoiceBasis.choices)

    def initial(self) -> dict[str, Any]:
        return vars(Site.current())

    def save(self, **changes: Any) -> None:
        update_site(self.actor, **changes)


def _position(http: HttpRequest, request: InvoiceRequest) -> Iterator[Facts]:
    position = position_of(request.wallet_id)
    amounts = {
        _("Money paid in, less what was returned"): position.received_micro,
        _("Cash spent, less refunds"): position.spent_micro,
        _("Invoiced or asked for"): position.invoiced_micro,
        _("Can be invoiced now"): asking.left_micro(position, Site.current().invoice_basis),
    }
    yield Facts.of({label: yuan(micro) for label, micro in amounts.items()}, _("This wallet today"))


@admin.register(InvoiceRequest)
class InvoiceRequestAdmin(ReadOnlyAdmin):
    intro = _(
        "Export the waiting requests, issue their invoices in your own tax software, and record the numbers here."
    )
    columns = [
        Column(_("id"), str),
        "created_at",
        account_column(),
        team_column(),
        "name",
        "type",
        decisions.AMOUNT,
        STATE,
        "number",
    ]
    facts = [*columns[1:], "buyer", *COMPANY_FIELDS, "email", "note", "issued_at", "ended_at", "reason", "actor"]
    filter_form = decisions.RequestFilter
    panels = [_position]
    pages = [
        decisions.Issue,
        decisions.Refuse,
        decisions.Void,
        decisions.IssueMany,
        decisions.RefuseMany,
        decisions.VoidMany,
        ChooseBasis,
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[InvoiceRequest]:
        return super().get_queryset(request).select_related(*OWNERS)

    @staticmethod
    def export(requests: QuerySet[InvoiceRequest]) -> HttpResponseBase:
        response = exports.requests_csv(requests, in_words=True)
        if get_language() != "en":  # here "number" and "note" are an invoice's, not what other files mean by them
            response.header[:] = [str(exports.REQUEST_LABELS.get(name, name)) for name in response.header]
        return response
