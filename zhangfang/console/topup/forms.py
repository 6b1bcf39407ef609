from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ledger.forms import YuanField
from ledger.money import MICRO, plain, to_yuan
from wallets.payments import amounts
from wallets.payments.orders import Way
from zhangfang.console.forms import Form

PRESET_YUAN = (10, 50, 100, 500, 1000)


class OrderForm(Form):
    def __init__(self, *args: Any, ways: dict[str, Way], owns_team: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        least, most = amounts.limits()
        bounds = {"least": plain(to_yuan(least)), "most": plain(to_yuan(most))}
        self.presets = [yuan for yuan in PRESET_YUAN if least <= yuan * MICRO <= most]
        self.fields["amount"] = YuanField(
            label=_("Amount (yuan)"),
            help_text=_("From %(least)s to %(most)s yuan.") % bounds,
            widget=forms.NumberInput({"step": "0.01", "inputmode": "decimal"}),
        )
        self.fields["amount"].widget.attrs.update(min=bounds["least"], max=bounds["most"])
        # Always checked, so that a form filled in for the team never pays into the personal wallet instead.
        self.fields["wallet"] = forms.ChoiceField(
            label=_("Pay into"),
            choices=[("personal", _("Personal wallet")), ("team", _("Team wallet"))],
            widget=forms.RadioSelect if owns_team else forms.HiddenInput,
        )
        self.fields["way"] = forms.ChoiceField(
            label=_("Pay with"),
            choices=[(key, way.label) for key, way in ways.items()],
            initial=next(iter(ways), None),
            widget=forms.RadioSelect,
        )
