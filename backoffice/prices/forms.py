"""A price definition as forms: one for the model, and one for each tier, segment and window."""

from typing import Any, ClassVar

from django import forms
from django.http import QueryDict
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.functional import lazy
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.forms import CountField, FactorField, IdField, MomentField, NoteField, NumberField
from common.limits import MAX_COUNT, MAX_YUAN
from pricing.definition import MAX_RULES, PRICE_DECIMALS
from pricing.units import COUNTERS, LABELS, TOKENS

MAX_ALIASES = 100
USUAL_COUNTERS = ("input_text", "output_text", "cache_read")
LANE_LABELS = {
    "input": _("Input"),
    "output": _("Output"),
    "cache_read": _("Cache read"),
    "cache_write": _("Cache write"),
}


def unit_of(counter: str) -> Any:
    """What one price buys."""
    if counter in TOKENS:
        return _("million tokens")
    return pgettext_lazy("unit", "search") if counter == "web_search" else pgettext_lazy("unit", "call")


def _price_unit(counter: str) -> SafeString:
    # The style sheet shows whichever currency is chosen on the page.
    return format_html('<i class="cny">{}</i><i class="usd">{}</i> / {}', _("yuan"), _("USD"), unit_of(counter))


def _price_field(counter: str) -> NumberField:
    unit = lazy(_price_unit, SafeString)(counter)
    bounds = {"min_value": 0, "max_value": MAX_YUAN, "decimal_places": PRICE_DECIMALS}
    return NumberField(label=LABELS[counter], required=False, unit=unit, **bounds)


class LengthField(CountField):
    def __init__(self, label: Any, *, required: bool = False, unit: Any = None, **options: Any) -> None:
        super().__init__(label=label, required=required, min_value=0, max_value=MAX_COUNT, **options)
        self.unit = pgettext_lazy("unit", "tokens") if unit is None else unit


class CountersForm(forms.Form):
    """Has a field for each of `counters`. The rare ones are folded away unless they are in use."""

    counters: ClassVar[tuple[str, ...]] = ()
    usual: ClassVar[tuple[str, ...]] = USUAL_COUNTERS
    use_required_attribute = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields.update({name: self.counter_field(name) for name in self.counters})

    def counter_field(self, counter: str) -> forms.Field:
        return _price_field(counter)

    def own_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.counters]

    def usual_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.usual if name in self.counters]

    def rare_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in LABELS if name in self.counters and name not in self.usual]

    def uses_rare_fields(self) -> bool:
        return any(field.value() not in (None, "") for field in self.rare_fields())

    def counter_values(self) -> dict[str, Any]:
        return {name: value for name in self.counters if (value := self.cleaned_data[name]) is not None}


class PartForm(CountersForm):
    """A part of a definition. Its fields have the definition's own names."""

    def __init__(self, data: QueryDict | None = None, stored: dict[str, Any] | None = None, **options: Any) -> None:
        stored = stored or {}
        super().__init__(data, initial=stored | stored.get("prices", {}), **options)

    def as_stored(self) -> dict[str, Any]:
        own = {name: value for name, value in self.cleaned_data.items() if name not in self.counters}
        return own | ({"prices": self.counter_values()} if self.counters else {})


class DefinitionForm(PartForm):
    counters = COUNTERS
    usual = (*USUAL_COUNTERS, "cache_write_5m", "web_search", "per_call")

    currency = forms.ChoiceField(label=_("currency"), choices=[("CNY", _("CNY")), ("USD", _("USD"))])
    multiplier = FactorField(label=_("multiplier"), required=False, help_text=_("Blank: the site's."))
    group = IdField(label=_("model group"), required=False, help_text=_("VIP plans price by group."))
    context_window = LengthField(_("context window"))
    max_output_tokens = LengthField(_("maximum output"))
    chars_per_token = FactorField(
        label=_("characters a token"), required=False, initial=4, unit="", help_text=_("For calls with no usage.")
    )


class RuleForm(PartForm):
    part: ClassVar[str]  # the definition's list of these
    singular: ClassVar[Any]
    plural: ClassVar[Any]
    advice: ClassVar[Any]


class TierForm(RuleForm):
    part, singular, plural, counters = "tiers", _("Tier"), _("Tiers"), COUNTERS
    advice = _("The first tier whose bounds all hold reprices the whole call. “Above 200K” starts at 200001.")

    min_input = LengthField(_("Input at least"))
    max_input = LengthField(_("Input below"))
    min_output = LengthField(_("Output at least"))
    max_output = LengthField(_("Output below"))
    min_total = LengthField(_("Total at least"))
    max_total = LengthField(_("Total below"))
    context_window = LengthField(_("context window"))
    max_output_tokens = LengthField(_("maximum output"))


class SegmentForm(RuleForm):
    part, singular, plural, counters = "segments", _("Segment"), _("Segments"), COUNTERS
    advice = _("A segment reprices only the input past its start, and the output of a call that gets that far.")

    above = LengthField(_("Input past"), required=True)
    context_window = LengthField(_("context window"))
    max_output_tokens = LengthField(_("maximum output"))


class WindowForm(RuleForm):
    start = IdField(label=_("Start"), widget=forms.TextInput({"placeholder": "00:30"}))
    end = IdField(label=_("End"), widget=forms.TextInput({"placeholder": "08:30"}))
    days = forms.TypedMultipleChoiceField(
        label=_("Weekdays (none: every day)"),
        choices=[(day + 1, name) for day, name in WEEKDAYS_ABBR.items()],
        coerce=int,
        required=False,
        empty_value=None,
        widget=forms.CheckboxSelectMultiple,
    )


class TimePricesForm(WindowForm):
    part, singular, plural, counters = "time_prices", _("Time price"), _("Time prices"), TOKENS
    advice = _("The vendor's peak or off-peak prices. They change your cost as well as what is due.")


class TimeMultipliersForm(WindowForm):
    part, singular, plural = "time_multipliers", _("Time multiplier"), _("Time multipliers")
    advice = _("Your own factors by time of day. They change what is due, not your cost. A blank factor is 1.")

    input = FactorField(label=LANE_LABELS["input"], required=False)
    output = FactorField(label=LANE_LABELS["output"], required=False)
    cache_read = FactorField(label=LANE_LABELS["cache_read"], required=False)
    cache_write = FactorField(label=LANE_LABELS["cache_write"], required=False)


RULE_FORMS = (TierForm, SegmentForm, TimePricesForm, TimeMultipliersForm)


class Rules:
    """A list of rules. Each rule on the page posts its prefix under the list's name, which gives their order."""

    def __init__(self, form_class: type[RuleForm], data: QueryDict | None, stored: dict[str, Any]) -> None:
        self.blank = form_class(prefix="__prefix__")
        part = form_class.part
        if data is None:
            rules = stored.get(part, [])
            self.forms = [form_class(None, rule, prefix=f"{part}-{index}") for index, rule in enumerate(rules)]
        else:  # one more than is allowed, so that the definition's own check refuses the list
            self.forms = [form_class(data, prefix=prefix) for prefix in data.getlist(part)[: MAX_RULES + 1]]


class ModelForm(forms.Form):
    use_required_attribute = False

    name = IdField(label=_("name"), help_text=_("Exactly as the gateway sends it."))
    aliases = forms.CharField(
        label=_("aliases"), required=False, show_hidden_initial=True, help_text=_("Other names, separated by commas.")
    )
    description = NoteField(
        label=_("description"), required=False, show_hidden_initial=True, widget=forms.Textarea({"rows": 1})
    )
    listed = forms.BooleanField(label=_("shown in the catalogue"), required=False, show_hidden_initial=True)
    effective_from = MomentField(label=_("in force from"), required=False, help_text=_("Blank: from now."))
    source = NoteField(label=_("source"), required=False, help_text=_("Where these prices come from."))
    newest_version = CountField(required=False, widget=forms.HiddenInput)

    def clean_aliases(self) -> list[str]:
        names = [name.strip() for name in self.cleaned_data["aliases"].replace("，", ",").split(",") if name.strip()]
        if len(names) > MAX_ALIASES:
            raise forms.ValidationError(_("A model can have at most %d aliases.") % MAX_ALIASES)
        return [IdField().clean(name) for name in names]


class SampleForm(CountersForm):
    """A call for the calculator."""

    counters = COUNTERS

    at = MomentField(label=_("time"), required=False, help_text=_("Blank: now."))
    account = IdField(label=_("account"), required=False, help_text=_("For its VIP plan and discount."))

    def counter_field(self, counter: str) -> forms.Field:
        initial = {"input_text": 3000, "output_text": 800}.get(counter)
        return LengthField(LABELS[counter], unit=None if counter in TOKENS else "", initial=initial)
