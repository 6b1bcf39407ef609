"""The forms that move an account's or a team's cash. Each first shows its amount and the balances that will result."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Owner, Site
from backoffice.base import ActionPage, Column, Figure, Figures, Preview, Table, joined
from backoffice.base.columns import yuan_column
from backoffice.base.confirming import new_reference, rehearsal
from billing.balances import Standing
from common.forms import IdField, NoteField
from ledger.forms import YuanField
from ledger.models import Transfer, Wallet
from ledger.templatetags.money import yuan
from wallets import bonuses, payouts, references, topups

PAYMENT, WITH_BONUS, ADVANCE = "payment", "bonus", "advance"
_ON_THE_STATEMENT = _("The customer sees this on the statement.")


def _balances(owner: Owner) -> tuple[int, int, int]:
    """Cash, credit and what is owed, read afresh."""
    wallet = Wallet.objects.get(pk=owner.wallet_id)
    return wallet.balance_micro, Standing(owner).credit_micro(), wallet.owed_micro


def result_figures(owner: Owner, amount_micro: int) -> Figures:
    """Call it within the rehearsal."""
    cash, credit, owed = _balances(owner)
    return Figures(
        [
            Figure(_("amount"), yuan(amount_micro), joined([owner.pk, owner.name], " · ")),
            Figure(_("new balance"), yuan(cash)),
            Figure(_("credit after"), yuan(credit)),
            Figure(_("owed after"), yuan(owed)),
        ]
    )


class OwnersAction(ActionPage):
    of_row = True

    def blocks(self) -> Iterable[Any]:
        cash, credit, owed = map(yuan, _balances(self.row))
        yield Figures([Figure(_("cash"), cash, self.row.name), Figure(_("credit"), credit), Figure(_("owed"), owed)])


class _Posting(OwnersAction):
    permission = "ledger.add_transfer"
    done: Any

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        raise NotImplementedError

    def preview(self, form: forms.Form) -> Preview | None:
        with rehearsal():
            _transfer, is_new = self.post_transfer(**form.cleaned_data)
            return Preview([result_figures(self.row, form.cleaned_data["amount"])]) if is_new else None

    def perform(self, form: forms.Form) -> str:
        transfer, is_new = self.post_transfer(**form.cleaned_data)
        replayed = _("%(amount)s was already posted under this reference, and was not posted again.")
        amounts = {
            "amount": yuan(form.cleaned_data["amount"]),
            "balance": yuan(transfer.balance_micro),
            "owed": yuan(Wallet.objects.get(pk=transfer.wallet_id).owed_micro),
        }
        return (self.done if is_new else replayed) % amounts


class PaymentForm(forms.Form):
    amount = YuanField(label=_("amount"))
    note = NoteField(label=_("note"), required=False, help_text=_ON_THE_STATEMENT)
    reference = IdField(
        label=_("reference"),
        initial=new_reference,
        help_text=_("Each reference is posted once. Put the bank's transaction number here if you have one."),
    )


class TopUpForm(PaymentForm):
    field_order = ["amount", "terms"]

    terms = forms.ChoiceField(label=_("kind"), initial=PAYMENT, widget=forms.RadioSelect)

    def __init__(self, *posted: Any, **options: Any) -> None:
        super().__init__(*posted, **options)
        field: Any = self.fields["terms"]
        with_bonus = (WITH_BONUS, _("Money received, which earns the top-up bonus"))
        field.choices = [
            (PAYMENT, _("Money received")),
            *([with_bonus] if Site.current().topup_bonuses else []),
            (ADVANCE, _("An advance, which the customer will owe")),
        ]


class TopUp(_Posting):
    slug, title, icon, form_class = "topup", _("Top up"), "add_card", TopUpForm
    done = _("Topped up %(amount)s. The balance is %(balance)s.")

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        terms = {"note": given["note"], "bonus": given["terms"] == WITH_BONUS, "on_credit": given["terms"] == ADVANCE}
        return references.top_up_by_hand(self.row, given["amount"], given["reference"], self.actor, **terms)

    def preview(self, form: forms.Form) -> Preview | None:
        preview = super().preview(form)
        if preview and form.cleaned_data["terms"] == WITH_BONUS:
            preview.terms = bonuses.step_reached(form.cleaned_data["amount"])
            if preview.terms is None:
                preview.warnings = [_("This amount reaches no step, so it earns no bonus.")]
        return preview

    def perform(self, form: forms.Form) -> str:
        if form.cleaned_data["terms"] == ADVANCE:
            self.done = _("Advanced %(amount)s. The balance is %(balance)s, and %(owed)s is owed.")
        return super().perform(form)


class AdjustmentForm(forms.Form):
    amount = YuanField(
        label=_("amount"), signed=True, help_text=_("A negative amount takes money out, as far as zero.")
    )
    reason = NoteField(label=_("reason"), help_text=_ON_THE_STATEMENT)
    reference = IdField(initial=new_reference, widget=forms.HiddenInput)


class Adjust(_Posting):
    slug, title, icon, form_class = "adjust", _("Adjust"), "exposure", AdjustmentForm
    done = _("Adjusted by %(amount)s. The balance is %(balance)s.")

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        return topups.adjust(self.row, given["amount"], given["reference"], self.actor, reason=given["reason"])


class Repay(_Posting):
    slug, title, icon, form_class = "repay", _("Record a repayment"), "price_check", PaymentForm
    intro = _("The customer has paid for an advance. What is owed falls, and the balance stays as it is.")
    done = _("Recorded a repayment of %(amount)s. %(owed)s is still owed.")

    @classmethod
    def suits(cls, owner: Owner) -> bool:
        return owner.wallet.owed_micro > 0

    def post_transfer(self, **given: Any) -> tuple[Transfer, bool]:
        return references.repay_by_hand(self.row, given["amount"], given["reference"], self.actor, note=given["note"])


class PayoutForm(PaymentForm):
    field_order = ["amount", "order"]

    note = NoteField(label=_("note"), help_text=_ON_THE_STATEMENT)
    order = IdField(
        label=_("order number"),
        required=False,
        help_text=_("Of the online payment that this returns. Blank: the newest top-ups are undone first."),
    )


class PayOut(_Posting):
    slug, title, icon, form_class = "payout", _("Record a payout"), "output", PayoutForm
    intro = _("This records cash that you return to the customer. It sends no money itself.")
    done = _("Recorded a payout of %(amount)s. The balance is %(balance)s.")

    @classmethod
    def suits(cls, owner: Owner) -> bool:
        return owner.wallet.balance_micro > 0

    def initial(self) -> dict[str, Any]:
        return {"order": self.request.GET.get("order")}

    def post_transfer(self, amount: int, reference: str, **given: Any) -> tuple[Transfer, bool]:  # type: ignore[override]
        return references.pay_out_by_hand(self.row, amount, reference, self.actor, **given)

    def preview(self, form: forms.Form) -> Preview | None:
        preview, given = super().preview(form), form.cleaned_data
        if preview and (ending := payouts.effect_of(self.row, given["amount"], given["order"]).bonuses):
            columns = [
                yuan_column(_("Lapses"), "remaining_micro"),
                yuan_column(_("Spent, so taken from cash"), "spent_micro"),
                yuan_column(_("Top-up bonus"), "amount_micro"),
                Column(_("time"), lambda bonus: bonus.created_at),
            ]
            preview.blocks = [*preview.blocks, Table(columns, ending, _("The bonuses that this ends"))]
            preview.terms = [bonus.pk for bonus in ending]
        return preview
