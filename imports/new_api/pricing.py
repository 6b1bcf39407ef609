"""The answer of new-api's `GET /api/pricing`."""

import re
from decimal import Context, Decimal
from fnmatch import fnmatchcase
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from common.decimals import EXACT
from common.errors import Invalid
from imports.files import File, factor, json_in, number, shaped
from imports.new_api import built_in
from imports.new_api.expressions import read_expression
from imports.new_api.old_site import OldSite
from imports.preview import Preview
from imports.prices import Fields, PriceImport, StatedModel
from ledger.money import MICRO, plain
from pricing.definition import PRICE_DECIMALS
from pricing.models import PriceVersion

ORIGIN = "new-api"
UNPRICED_RATIO = Decimal("37.5")
DEFAULT_WRITE_RATIO = Decimal("1.25")
HOUR_WRITE_FACTOR = Decimal("1.6")


class _Answer(msgspec.Struct):
    data: list[Any]
    group_ratio: dict[str, Any] | None = None


class _Model(msgspec.Struct):
    model_name: str
    quota_type: int
    enable_groups: list[str] | None = None
    supported_endpoint_types: list[str] | None = None
    billing_mode: str | None = None
    billing_expr: str | None = None


def add_prices(preview: Preview, file: File, old_site: OldSite, overwrite: bool) -> dict[str, Decimal]:
    """Answers each group's ratio."""
    content = json_in(file)
    try:
        answer = shaped(content, _Answer)
    except Invalid as cause:
        raise Invalid(
            _("%(name)s is not an answer of new-api's /api/pricing. %(cause)s") % {"name": file.name, "cause": cause}
        ) from None
    prices = PriceImport(preview, ORIGIN, file, overwrite, f" at {plain(old_site.rate)} yuan a dollar")
    names = set()
    for position, row in enumerate(answer.data, 1):
        name = row.get("model_name") if isinstance(row, dict) else None
        names.add(str(name))
        with preview.row(str(name or f"#{position}")):
            prices.offer(_offer(shaped(row, _Model), row, old_site))
    prices.note_those_missing(names)
    if preview.changes:
        preview.note(file.name, _("It does not show the ratios that one group's users get in another group."))
    return {group: factor(ratio, f"The ratio of {group!r}") for group, ratio in (answer.group_ratio or {}).items()}


def rate_of_last_import() -> Decimal | None:
    last = PriceVersion.objects.filter(source__startswith=f"{ORIGIN} ").order_by("id").last()
    stated = last and re.search(r"\) at ([\d.]+) yuan a dollar, ", last.source)
    return Decimal(stated[1]) if stated else None


def _offer(model: _Model, row: dict[str, Any], old_site: OldSite) -> StatedModel:
    name, by_expression = model.model_name, model.billing_mode == "tiered_expr"
    if "*" in name:
        raise Invalid(_("A model's own name has no wildcard here. Add the model, with this name as an alias."))
    notes: list[str] = []
    if by_expression:
        fields, notes = read_expression(model.billing_expr or "", old_site)
    elif model.billing_mode not in (None, "", "ratio") or model.quota_type not in (0, 1):
        raise Invalid(_("Its way of billing (%s) is not known.") % (model.billing_mode or model.quota_type))
    elif model.quota_type == 1:
        fields = _flat_price(model, old_site.yuan(number(row.get("model_price"), "model_price")), old_site)
    else:
        fields = {"prices": token_prices(row, old_site)}
    notes += built_in.unshown_charges(name, fields, by_expression)
    if model.enable_groups and not {"default", "all"} & set(model.enable_groups):
        note = _("Only %s could call it. From now on the gateway must see to that.")
        notes.append(note % ", ".join(model.enable_groups))
    return StatedModel(name, fields, notes=notes)


def _flat_price(model: _Model, yuan: Decimal, old_site: OldSite) -> Fields:
    name = model.model_name
    is_exempt = any(fnmatchcase(name, pattern) for pattern in old_site.per_call)
    if built_in.is_billed_by_the_second(name, model.supported_endpoint_types or []) and not is_exempt:
        return {"prices": {"seconds": yuan}, "variants": built_in.video_variants(name)}
    return {"prices": {"per_call": yuan}, "variants": built_in.picture_variants(name)}


def token_prices(row: dict[str, Any], old_site: OldSite) -> dict[str, Decimal]:
    def ratio(name: str, default: Decimal | None = None) -> Decimal:
        return number(default if row.get(name) is None else row[name], name)

    if ratio("model_ratio") == UNPRICED_RATIO:
        raise Invalid(
            _("Its ratio is %s, which new-api shows for a model with no price. Price it by hand.") % UNPRICED_RATIO
        )
    one, times = Decimal(1), EXACT.multiply
    write = ratio("create_cache_ratio", DEFAULT_WRITE_RATIO)
    relative = {
        "input_text": one,
        "output_text": ratio("completion_ratio"),
        "cache_write_5m": write,
        "cache_write_1h": times(write, HOUR_WRITE_FACTOR),
    }
    for counter, name in ("cache_read", "cache_ratio"), ("input_image", "image_ratio"), ("input_audio", "audio_ratio"):
        if row.get(name) is not None:
            relative[counter] = ratio(name)
    if row.get("audio_ratio") is not None or row.get("audio_completion_ratio") is not None:
        relative["output_audio"] = times(ratio("audio_ratio", one), ratio("audio_completion_ratio", one))
    # A ratio of 1 is one quota a token.
    base = Context(prec=60).divide(old_site.yuan(times(ratio("model_ratio"), MICRO)), old_site.quota_per_unit)
    step = Decimal(10) ** -PRICE_DECIMALS
    return {counter: EXACT.quantize(times(base, each), step) for counter, each in relative.items()}
