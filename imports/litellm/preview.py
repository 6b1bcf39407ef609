"""Choosing models from LiteLLM's price file."""

from collections.abc import Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Invalid
from imports.files import File, json_in
from imports.litellm.entries import read_entry
from imports.preview import Preview
from imports.prices import PriceImport
from pricing.models import ExchangeRate
from pricing.services import doubts_about_rate, set_exchange_rate

NOT_MODELS = ("sample_spec", "fallback_generalizations")


def preview_litellm(
    file: File,
    patterns: Sequence[str],
    *,
    drop_prefix: str = "",
    usd_cny: Decimal | None = None,
    zero_is_free: bool = False,
    overwrite: bool = False,
) -> Preview:
    entries = json_in(file)
    if not isinstance(entries, dict) or not any(_has(entry, "litellm_provider") for entry in entries.values()):
        raise Invalid(_("%s is not LiteLLM's model_prices_and_context_window.json.") % file.name)
    preview = Preview()
    chosen = set()
    for pattern in patterns:
        matches = {name for name in entries if fnmatchcase(name.lower(), pattern.lower())} - set(NOT_MODELS)
        chosen |= matches
        if not matches:
            preview.leave_out(pattern, _("No name in the file matches this pattern."))
    targets = {name: _target(name, entries) for name, entry in entries.items() if _has(entry, "alias_of")}
    chosen |= {target for name, target in targets.items() if name in chosen}

    prices = PriceImport(preview, "LiteLLM", file, overwrite)
    zone = timezone.get_default_timezone()
    for name, entry in entries.items():
        if name in chosen and name not in targets:
            with preview.row(name):
                stated = read_entry(name, entry, prices.now, zone, zero_is_free)
                prices.offer(stated._replace(name=name.removeprefix(drop_prefix), listed_as=name))
    for name, target in targets.items():
        if name in chosen or (target in chosen and target.removeprefix(drop_prefix) in prices.offered):
            with preview.row(name):
                prices.alias(name.removeprefix(drop_prefix), target.removeprefix(drop_prefix))
    prices.note_those_missing(entries)

    today = timezone.localdate()
    in_force = ExchangeRate.objects.filter(date__lte=today).order_by("date").last()
    if usd_cny and not (in_force and in_force.usd_cny == usd_cny):
        description = _("%(rate)s yuan a dollar from %(day)s") % {"rate": f"{usd_cny:f}", "day": today}
        preview.change(_("Exchange rate"), description, partial(set_exchange_rate, today, usd_cny), sets_prices=True)
        preview.warnings += doubts_about_rate(today, usd_cny)
    elif not in_force:
        preview.note(
            _("Exchange rate"), _("There is none, so no call can be priced in dollars yet. --usd-cny sets one.")
        )
    preview.warnings += preview.sales_below_cost()
    return preview


def _has(entry: Any, key: str) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get(key), str)


def _target(name: str, entries: dict[str, Any]) -> str:
    seen = set()
    while _has(entries.get(name), "alias_of") and name not in seen:
        seen.add(name)
        name = entries[name]["alias_of"]
    return name
