"""A price definition as forms: one for the model, and one for each tier, segment, window and variant."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from backoffice.prices import nights
from backoffice.prices.fields import LengthField, OptionsField, TimeOfDayField, WeekdayBoxes, price_field
from common.forms import FactorField, IdField, NumberInput
from ledger.money import plain
from pricing.definition import MAX_RULES
from pricing.units import LABELS, TOKENS, TOOL_PREFIX, is_unit, reading_order

NEW_TOOL = f"{TOOL_PREFIX}NAME"  # the page's script puts the tool's own name in
LANE_LABELS = {
    "input": _("Input"),
    "output": _("Output"),
    "cache_read": _("Cache read"),
    "cache_write": _("Cache write"),
}
_RARE_BOUNDS = ("min_output", "max_output", "min_total", "max_total")
_LIMITS = ("context_window", "max_output_tokens")


class CountersForm(forms.Form):
    """Has the `usual` counters, and of its other counters and its `rare` fields only those that are in use.

    The page's script adds the rest on request. That keeps a plain model's form short, and one of many rules quick.
    """

    counters: ClassVar[tuple[str, ...]] = tuple(LABELS)
    usual: ClassVar[tuple[str, ...]] = ("input_text", "output_text")
    rare: ClassVar[tuple[str, ...]] = ()
    takes_tools = True
    use_required_attribute = False

    def __init__(self, data: QueryDict | None = None, *, in_use: Iterable[str] = (), **options: Any) -> None:
        super().__init__(data, **options)
        in_use = {*in_use, *self.initial}
        for name in set(self.rare) - in_use:
            del self.fields[name]
        tools = sorted(name for name in in_use if name.startswith(TOOL_PREFIX) and self.takes_tools)
        others = sorted(in_use.intersection(self.counters).difference(self.usual), key=reading_order)
        self.shown_counters = [*self.usual, *others, *filter(is_unit, tools)]
        self.fields.update({name: self.counter_field(name) for name in self.shown_counters})
        self._odd_tools = [name for name in tools if not is_unit(name)]

    def counter_field(self, counter: str) -> forms.Field:
        return price_field(counter)

    def clean(self) -> None:
        for name in self._odd_tools:
            self.add_error(None, _("%r is no tool's name. Use letters, digits, _, - and dots.") % name)

    def counter_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.shown_counters]

    def spare_names(self) -> str:
        """What the page offers to add."""
        return " ".join([*self.counters, *([NEW_TOOL] if self.takes_tools else []), *self.rare])

    def counter_values(self) -> dict[str, Any]:
        return {name: value for name in self.shown_counters if (value := self.cleaned_data[name]) is not None}


def posted_names(data: QueryDict | None) -> dict[str, list[str]]:
    """The names of the fields that were posted, by their form's prefix. A tool's name may itself have a hyphen."""
    names: dict[str, list[str]] = {}
    for key in data or ():
        head, is_tool, tool = key.partition(TOOL_PREFIX)
        prefix, _hyphen, name = head.rpartition("-")
        names.setdefault(prefix, []).append(name + is_tool + tool)
    return names


class PartForm(CountersForm):
    """A part of a definition. Its fields have the definition's own names."""

    def __init__(self, data: QueryDict | None = None, stored: dict[str, Any] | None = None, **options: Any) -> None:
        stored = stored or {}
        super().__init__(data, initial=stored | stored.get("prices", {}), **options)

    def as_stored(self) -> dict[str, Any]:
        """As `as_json` writes it, so that what is unchanged compares equal."""
        own = {name: value for name, value in self.cleaned_data.items() if name not in self.shown_counters}
        own = {name: plain(value) if isinstance(value, Decimal) else value for name, value in own.items()}
        own["prices"] = {name: plain(price) for name, price in self.counter_values().items()}
        return {name: value for name, value in own.items() if value not in (None, "", {}) and value is not False}


class DefinitionForm(PartForm):
    usual = ("input_text", "output_text", "cache_read", "cache_write_5m", "web_search", "per_call")

    currency = forms.ChoiceField(label=_("currency"), choices=[("CNY", _("CNY")), ("USD", _("USD"))])
    multiplier = FactorField(label=_("multiplier"), required=False, help_text=_("Blank: the site's."))
    group = IdField(label=_("model group"), required=False, help_text=_("VIP plans price by group."))
    context_window = LengthField(_("context window"))
    max_output_tokens = LengthField(_("maximum output"))
    chars_per_token = FactorField(
        label=_("characters a token"), required=False, initial=4, unit="", help_text=_("For calls with no usage.")
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.order_fields(["currency", *self.shown_counters])

    def as_stored(self) -> dict[str, Any]:
        return {"prices": {}} | super().as_stored()


class RuleForm(PartForm):
    part: ClassVar[str]  # the definition's list of these
    singular: ClassVar[Any]
    plural: ClassVar[Any]
    advice: ClassVar[Any]
    is_ordered = False

    @classmethod
    def as_typed(cls, stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return stored

    def stored_rules(self) -> list[dict[str, Any]]:
        return [self.as_stored()]


class BoundsForm(RuleForm):
    is_ordered = True

    min_input = LengthField(_("Input at least"))
    max_input = LengthField(_("Input below"))
    min_output = LengthField(_("Output at least"))
    max_output = LengthField(_("Output below"))
    min_total = LengthField(_("Total at least"))
    max_total = LengthField(_("Total below"))


class TierForm(BoundsForm):
    part, singular, plural = "tiers", _("Tier"), _("Tiers")
    advice = _("The first tier whose bounds all hold reprices the whole call. “Above 200K” starts at 200001.")
    rare = (*_RARE_BOUNDS, *_LIMITS)

    context_window = LengthField(_("context window"))
    max_output_tokens = LengthField(_("maximum output"))


class SegmentForm(RuleForm):
    part, singular, plural = "segments", _("Segment"), _("Segments")
    advice = _("A segment reprices only the input past its start, and the output of a call that gets that far.")
    rare = _LIMITS

    above = LengthField(_("Input past"), required=True)
    context_window = LengthField(_("context window"))
    max_output_tokens = LengthField(_("maximum output"))


class VariantForm(BoundsForm):
    part, singular, plural = "variants", _("Variant"), _("Variants")
    advice = _(
        "Prices for a service tier, size, quality or other option. Every variant that holds applies, in order."
        " One with no price and no factor says that the option is included at the usual price."
    )
    usual, rare = (), ("min_input", "max_input", *_RARE_BOUNDS)
    field_order = ["when", "factor"]

    when = OptionsField(
        label=_("When the options are"), required=False, example="quality=high, size=1024x1536|1536x1024"
    )
    factor = FactorField(label=_("Factor on every price"), required=False)


class WindowForm(RuleForm):
    takes_tools, rare = False, ("same_day",)

    start = TimeOfDayField(label=_("Start"), widget=NumberInput({"placeholder": "00:30"}))
    end = TimeOfDayField(label=_("End"), widget=NumberInput({"placeholder": "08:30"}))
    days = forms.TypedMultipleChoiceField(
        label=_("Starts on (none: every day)"),
        choices=[(day + 1, name) for day, name in WEEKDAYS_ABBR.items()],
        coerce=int,
        required=False,
        empty_value=None,
        widget=WeekdayBoxes,
    )
    except_holidays = forms.BooleanField(label=_("except on holidays"), required=False)
    same_day = forms.BooleanField(
        label=_("Both parts lie on the ticked days"),
        required=False,
        help_text=_("Clear this to make it one night, which ends the next morning."),
    )

    @classmethod
    def as_typed(cls, stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return nights.as_typed(stored)

    def stored_rules(self) -> list[dict[str, Any]]:
        return nights.as_stored(({"prices": {}} if self.counters else {}) | self.as_stored())

    def spare_names(self) -> str:
        return " ".join(self.counters)  # `same_day` is only for windows that are stored so already


class TimePricesForm(WindowForm):
    part, singular, plural, counters = "time_prices", _("Time price"), _("Time prices"), TOKENS
    advice = _(
        "The vendor's peak or off-peak prices. They change your cost as well as what is due, and replace a tier's."
        " Friday 22:00 to 08:00 ends on Saturday morning."
    )


class TimeMultipliersForm(WindowForm):
    part, singular, plural = "time_multipliers", _("Time multiplier"), _("Time multipliers")
    advice = _("Your own factors by time of day. They change what is due, not your cost. A blank factor is 1.")
    counters = usual = ()

    input = FactorField(label=LANE_LABELS["input"], required=False)
    output = FactorField(label=LANE_LABELS["output"], required=False)
    cache_read = FactorField(label=LANE_LABELS["cache_read"], required=False)
    cache_write = FactorField(label=LANE_LABELS["cache_write"], required=False)


RULE_FORMS = (VariantForm, TierForm, SegmentForm, TimePricesForm, TimeMultipliersForm)


class Rules:
    """A list of rules. Each rule on the page posts its prefix under the list's name, which gives their order."""

    def __init__(self, form_class: type[RuleForm], data: QueryDict | None, stored: dict[str, Any]) -> None:
        self.blank = form_class(prefix="__prefix__")
        part = form_class.part
        if data is None:
            rules = form_class.as_typed(stored.get(part, []))
            self.forms = [form_class(None, rule, prefix=f"{part}-{index}") for index, rule in enumerate(rules)]
        else:  # one more than is allowed, so that the definition's own check refuses the list
            prefixes, names = data.getlist(part)[: MAX_RULES + 1], posted_names(data)
            self.forms = [form_class(data, prefix=prefix, in_use=names.get(prefix, ())) for prefix in prefixes]

    def stored(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each stored rule, after the place of the form that gives it. A night gives two."""
        return ((place, rule) for place, form in enumerate(self.forms) for rule in form.stored_rules())
