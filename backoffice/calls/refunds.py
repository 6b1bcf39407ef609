"""Refunding a call, and the list of refunds and corrections."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, Facts, PeriodFilter, Preview, ReadOnlyAdmin, Table
from backoffice.base.blocks import columns_of
from backoffice.base.columns import account_column, call_column, yuan_column
from backoffice.base.confirming import new_reference
from billing import refunds
from billing.amending import standing_legs
from billing.models import Amendment, AmendmentKind, Call
from common.errors import Conflict
from common.forms import IdField, NoteField
from ledger.forms import YuanField
from ledger.templatetags.money import yuan
from wallets.sources import Leg, reverse

RETURNED = yuan_column(_("returned"), "returned_micro")


class RefundForm(forms.Form):
    amount = YuanField(label=_("amount"), required=False, help_text=_("Blank: all that has not been refunded."))
    reason = NoteField(label=_("reason"), help_text=_("The customer sees this on the statement."))
    reference = IdField(initial=new_reference, widget=forms.HiddenInput)


class RefundCall(ActionPage):
    slug, title, icon = "refund", _("Refund"), "undo"
    intro = _("Money goes back in the reverse of the order in which it paid. The rebate follows.")
    permission, of_row, form_class = "billing.add_amendment", True, RefundForm

    @classmethod
    def suits(cls, call: Call) -> bool:
        return call.latest.paid_micro > 0

    def blocks(self) -> Iterable[Any]:
        amounts = [yuan_column(_("charged"), "charged_micro"), yuan_column(_("refunded"), "refunded_micro")]
        yield Facts([account_column(), Column(_("model"), lambda call: call.model.name), *amounts], self.row)

    def preview(self, form: RefundForm) -> Preview:
        if not self.suits(self.row):
            raise Conflict(gettext("Nothing of this call is left to refund."))
        _standing, returned = reverse(
            standing_legs(self.row), refunds.refundable(self.row, form.cleaned_data["amount"])
        )
        columns = [Column(_("Goes back to"), self.source), yuan_column(_("amount"), "micro")]
        note = (
            _("What returns to a credit that has ended lapses at once.")
            if any(leg.credit_id for leg in returned)
            else ""
        )
        return Preview(blocks=[Table(columns, returned, note=note)], terms=[leg.micro for leg in returned])

    def source(self, leg: Leg) -> str:
        owner = self.row.account_id if leg.wallet_id == self.row.account.wallet_id else self.row.team_id
        return f"{owner} · {_('credit') if leg.credit_id else _('cash')}"

    def perform(self, form: RefundForm) -> str:
        given = form.cleaned_data
        micro = refunds.refund(
            self.row, given["reason"], self.actor, amount_micro=given["amount"], reference=given["reference"]
        )
        return _("Refunded %s of this call in all.") % yuan(micro)


def history_of(call: Call) -> list[Table]:
    """The call's refunds and corrections, after its first figures."""
    if not call.history:
        return []
    first = _("As first settled: %(due)s due, %(cost)s cost.") % {
        "due": yuan(call.due_micro),
        "cost": yuan(call.cost_micro),
    }
    figures = [yuan_column(_("due"), "due_micro"), yuan_column(_("cost"), "cost_micro")]
    columns = columns_of(Amendment, ["created_at", "kind", RETURNED, *figures, "actor", "reason"])
    return [Table(columns, call.history, _("Refunds and corrections"), first)]


class AmendmentFilter(PeriodFilter):
    lookups = {"account": "call__account"}

    kind = forms.ChoiceField(label=_("kind"), choices=AmendmentKind.choices)
    account = IdField(label=_("account"))
    reference = IdField(label=_("reference"))

    def clean_kind(self) -> str:
        return self.cleaned_data["kind"] or AmendmentKind.REFUND.value


@admin.register(Amendment)
class AmendmentAdmin(ReadOnlyAdmin):
    title = _("Refunds")
    intro = _("Refund a call on its own page.")
    ordering = ["-created_at", "-pk"]
    filter_form = AmendmentFilter
    columns = [
        "created_at",
        call_column("call.request_id"),
        account_column("call.account_id"),
        RETURNED,
        "actor",
        "reason",
    ]
    facts = ["kind", *columns, "reference"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Amendment]:
        return super().get_queryset(request).prefetch_related("call")

    def title_of(self, amendment: Amendment) -> str:
        return amendment.call.request_id
