"""How the console words prices, rules and its menu."""

from decimal import Decimal
from typing import Any

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from accounts.logo import logo_version
from accounts.models import Account, Site
from billing.answers import LoggedCall
from billing.models import AmendmentKind
from common.decimals import EXACT
from customers import gifts
from ledger.money import MICRO, plain
from ledger.templatetags.money import money, yuan
from pricing.definition import Segment, Tier, Variant
from pricing.units import INPUT, MILLION, OUTPUT, reading_order, unit_of
from pricing.wording import condition_text, priced_per, window_text

register = template.Library()
register.filter("hours", window_text)
register.filter("option_values", condition_text)

PRICE_DIGITS = 3


@register.filter
def figure(micro: int) -> str:
    """An exact amount for a headline, with what is finer than a fen set small."""
    if abs(micro) < MICRO:
        return yuan(micro)
    whole, _point, decimals = yuan(micro).partition(".")
    return format_html("{}.{}<small>{}</small>", whole, decimals[:2], decimals[2:])


@register.filter
def roughly(micro: int) -> str:
    """An estimate, to the fen unless that would leave nothing of it."""
    return yuan(micro, 2) if micro >= MICRO // 100 else yuan(micro)


@register.filter
def price(amount: str | Decimal | None, counter: str) -> str:
    """Two decimals for a million and three for one, and more where a small price would lose its digits."""
    if amount is None:
        return "—"
    number, least = Decimal(amount), 2 if unit_of(counter).per == MILLION else 3
    decimals = max(least, PRICE_DIGITS - 1 - number.adjusted()) if number else least
    return exact_price(plain(EXACT.quantize(number, Decimal(1).scaleb(-decimals))), counter, least)


@register.filter
def exact_price(amount: str, counter: str, least_decimals: int = 2) -> str:
    unit = _("yuan/M") if unit_of(counter).is_token else _("yuan/%s") % priced_per(counter)
    digits = money(amount, max(least_decimals, len(amount.partition(".")[2])), symbol="")
    return format_html("{} <small>{}</small>", digits, unit)


@register.filter
def counter_label(counter: str) -> str:
    return str(unit_of(counter).label)


@register.filter
def commas(number: int | Decimal | None) -> str:
    return "—" if number is None else f"{number:,}"


@register.filter
def tokens(number: int | None) -> str:
    """A length as vendors write it, where that loses nothing."""
    for size, suffix in (10**6, "M"), (1000, "K"):
        if number and number % size == 0:
            return f"{number // size}{suffix}"
    return commas(number)


@register.filter
def usage(call: LoggedCall) -> str:
    """Tokens in and out, or else the first thing that the call was billed for."""
    if not call.lines or any(unit_of(line.category).is_token for line in call.lines):
        return " / ".join(commas(sum(call.counters.get(name, 0) for name in side)) for side in (INPUT, OUTPUT))
    line = min(call.lines, key=lambda line: reading_order(line.category))
    if line.category == "per_call":
        return f"× {line.quantity:,}"
    unit = unit_of(line.category)
    return f"{line.quantity:,} {unit.label}" if unit.per == MILLION else f"{line.quantity:,} × {priced_per(unit.name)}"


@register.filter
def is_zero(amount: str) -> bool:
    return not Decimal(amount)


@register.filter
def lengths(rule: Tier | Segment) -> str:
    """Which calls a tier covers, or which tokens a segment does."""
    if isinstance(rule, Segment):
        return _("Input beyond %s") % tokens(rule.above)
    return " · ".join(_bounds(rule)) or _("Any length")


@register.filter
def options(variant: Variant) -> str:
    """Which calls a variant covers."""
    return " · ".join(filter(None, [condition_text(variant.when), *_bounds(variant)]))


@register.filter
def times(factor: Decimal | None) -> str:
    return f"× {1 if factor is None else plain(factor)}"


def _bounds(rule: Tier | Variant) -> list[str]:
    conditions = []
    for length, name in ("input", _("Input")), ("output", _("Output")), ("total", _("Input + output")):
        least, limit = getattr(rule, f"min_{length}"), getattr(rule, f"max_{length}")
        # A vendor's "above 200K" is stored as a least length of 200,001.
        lower = least and (f"{tokens(least - 1)} < " if least % 10 == 1 else f"{tokens(least)} ≤ ")
        upper = limit and (f" ≤ {tokens(limit - 1)}" if limit % 10 == 1 else f" < {tokens(limit)}")
        if lower and not upper:
            conditions.append(f"{name} > {tokens(least - 1)}" if least % 10 == 1 else f"{name} ≥ {tokens(least)}")
        elif upper:
            conditions.append(f"{lower or ''}{name}{upper}")
    return conditions


@register.simple_tag
def sends_email() -> bool:
    return settings.EMAIL_IS_SET_UP


@register.simple_tag
def awaited_gift(account: Account) -> int:
    return gifts.awaited_micro(account)


@register.simple_tag
def current_site() -> Site:
    return Site.current()


@register.simple_tag
def logo_url() -> str:
    version = logo_version()
    return reverse("console:logo", args=[version]) if version else static("console/seal.svg")


@register.inclusion_tag("console/menu_entry.html", takes_context=True)
def menu_entry(context: dict[str, Any], name: str, label: str) -> dict[str, Any]:
    """The entry is current on its own page and on all below it."""
    url, path = reverse(f"console:{name}"), context["request"].path
    return {"url": url, "icon": name, "label": label, "is_current": path == url or path.startswith(f"{url}/")}


@register.filter
def is_corrected(call: LoggedCall) -> bool:
    return any(amendment.kind == AmendmentKind.CORRECTION for amendment in call.amendments)
