"""What the pages of accounts and of teams share: moving money, and the latest of the operations log."""

import secrets
from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import Owner
from backoffice.base import ActionPage, Column, Figure, Figures, Preview, Table, joined, link_to, url_of
from backoffice.base.columns import yuan_column
from backoffice.base.confirming import rehearsal
from backoffice.log import events
from common.forms import IdField, NoteField
from ledger.forms import YuanField
from ledger.models import Event, Transfer
from ledger.templatetags.money import yuan
from wallets import topups
from wallets.references import top_up_by_hand

MOVE_MONEY = "ledger.add_transfer"
BALANCE = yuan_column(_("balance"), "wallet.balance_micro")


def cap_text(cap_micro: int | None, period: str) -> str | None:
    return None if cap_micro is None else f"{yuan(cap_micro)} · {period}"


def _new_reference() -> str:
    """It is made with the form, so a form that is sent twice moves money once."""
    return f"admin-{secrets.token_hex(8)}"


class TopUpForm(forms.Form):
    amount = YuanField(label=_("amount"))
    note = NoteField(label=_("note"), required=False, help_text=_("The customer sees this on the statement."))
    reference = IdField(
        label=_("reference"),
        initial=_new_reference,
        help_text=_("Each reference credits once. Put the bank's transaction number here if you have one."),
    )


class AdjustmentForm(forms.Form):
    amount = YuanField(
        label=_("amount"), signed=True, help_text=_("A negative amount takes money out, as far as zero.")
    )
    reason = NoteField(label=_("reason"), help_text=_("The customer sees this on the statement."))
    reference = IdField(initial=_new_reference, widget=forms.HiddenInput)


class _Posting(ActionPage):
    permission, of_row = MOVE_MONEY, True
    done: Any

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        raise NotImplementedError

    def blocks(self) -> Iterable[Any]:
        yield Figures([Figure(_("balance"), yuan(self.row.wallet.balance_micro), self.row.name)])

    def preview(self, form: forms.Form) -> Preview | None:
        with rehearsal():
            transfer, is_new = self.post_transfer(**form.cleaned_data)
        figures = [
            Figure(_("amount"), yuan(transfer.amount_micro), joined([self.row.pk, self.row.name], " · ")),
            Figure(_("new balance"), yuan(transfer.balance_micro)),
        ]
        return Preview([Figures(figures)]) if is_new else None

    def perform(self, form: forms.Form) -> str:
        transfer, is_new = self.post_transfer(**form.cleaned_data)
        replayed = _("%(amount)s was already posted under this reference, and was not posted again.")
        amounts = {"amount": yuan(transfer.amount_micro), "balance": yuan(transfer.balance_micro)}
        return (self.done if is_new else replayed) % amounts


class TopUp(_Posting):
    slug, title, icon, form_class = "topup", _("Top up"), "add_card", TopUpForm
    done = _("Topped up %(amount)s. The balance is %(balance)s.")

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        return top_up_by_hand(self.row, given["amount"], given["reference"], self.actor, note=given["note"])


class Adjust(_Posting):
    slug, title, icon, form_class = "adjust", _("Adjust"), "exposure", AdjustmentForm
    done = _("Adjusted by %(amount)s. The balance is %(balance)s.")

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        return topups.adjust(self.row, given["amount"], given["reference"], self.actor, reason=given["reason"])


def latest_events(request: HttpRequest, owner: Owner) -> list[Table]:
    if not request.user.has_perm("ledger.view_event"):
        return []
    named: dict[str, Any] = {owner.kind: owner.pk}
    when = Column(_("time"), lambda event: link_to(Event, event.pk, event.occurred_at))
    columns: list[Any] = [when, events.TYPE, events.AMOUNT, "actor", events.SUMMARY]
    rows = Event.objects.filter(**named).order_by("-id")
    return Table.first_of(columns, rows, _("operations log"), url_of(Event, **named))
