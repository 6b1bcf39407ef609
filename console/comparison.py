"""The catalogue's "compare by the request": a mix of tokens, which is the viewer's own unless they choose another."""

from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from billing.reports import report, report_row
from common.forms import CountField, NumberField
from console.forms import Form
from ledger.money import plain
from pricing import blending
from pricing.blending import Mix, Requests
from pricing.tariff import Tariff

RECENT_DAYS = 30
MAX_RATIO = 100_000
MAX_INPUT_LENGTH = 10**7


class MixForm(Form):
    like: Any = forms.ChoiceField(label=_("Your requests to"), required=False)
    ratio = NumberField(
        label=_("Input tokens for each of output"),
        required=False,
        min_value=blending.LEAST_RATIO,
        max_value=MAX_RATIO,
        decimal_places=4,
    )
    cached = NumberField(
        label=_("Input read from cache (%)"), required=False, min_value=0, max_value=100, decimal_places=4
    )
    length = CountField(label=_("Input tokens a request"), required=False, min_value=1, max_value=MAX_INPUT_LENGTH)


class Compared(NamedTuple):
    blended: Decimal  # yuan for a million tokens
    recent: Decimal  # what the viewer's recent requests would have come to


class Comparison:
    def __init__(self, query: QueryDict, account: Account | None) -> None:
        by_model = _recent_usage(account) if account else {}
        self.given = {name: query[name] for name in MixForm.base_fields if query.get(name)}
        self.form = MixForm(self.given)
        fields: dict[str, Any] = self.form.fields
        fields["like"].choices = [("", _("All models")), *((name, name) for name in by_model)]
        if not by_model:
            del fields["like"]
        self.form.full_clean()
        chosen = {name: value for name, value in self.form.cleaned_data.items() if value not in (None, "")}

        rows = [row for name, row in by_model.items() if chosen.get("like", name) == name]
        self.usage = [Requests(row["calls"], row["counters"]) for row in rows]
        self.due = sum(row["due"] for row in rows)
        own = blending.mix_of(self.usage)
        defaults: dict[str, Any] = {"ratio": own.ratio, "cached": own.cached_percent, "length": own.input_length}
        for name, default in defaults.items():
            fields[name].widget.attrs["placeholder"] = plain(Decimal(default))
        values = defaults | chosen
        self.mix = Mix(values["ratio"], values["cached"], values["length"])

    def summary(self) -> str:
        numbers = {"ratio": plain(self.mix.ratio), "cached": plain(self.mix.cached_percent)}
        return _("Input to output %(ratio)s : 1, with %(cached)s%% from cache") % numbers

    def on(self, tariff: Tariff) -> Compared | None:
        """None for a model that is not priced by the token."""
        if "input_text" not in tariff.definition.prices:
            return None
        return Compared(blending.blended_price(tariff, self.mix), blending.price_of(tariff, self.usage))


def _recent_usage(account: Account) -> dict[str, dict[str, Any]]:
    since = timezone.localdate() - timedelta(days=RECENT_DAYS - 1)
    sums = report(["model"], {"account": account.pk, "date__gte": since})
    rows = [report_row(each, for_customer=True) for each in sums]
    return {row["model"]: row for row in rows if row["calls"] and blending.tokens_in(row["counters"])}
