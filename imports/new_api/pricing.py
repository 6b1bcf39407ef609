"""The answer of new-api's `GET /api/pricing`."""

from decimal import Context, Decimal
from typing import Any

import msgspec

from common.decimals import EXACT
from common.errors import Invalid
from imports.files import File, factor, json_in, number, shaped
from imports.new_api.expressions import read_expression
from imports.new_api.old_site import OldSite
from imports.preview import Preview
from imports.prices import Fields, PriceImport, StatedModel
from ledger.money import MICRO, plain
from pricing.definition import PRICE_DECIMALS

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
    billing_mode: str | None = None
    billing_expr: str | None = None


def add_prices(preview: Preview, file: File, old_site: OldSite, overwrite: bool) -> dict[str, Decimal]:
    """Answers each group's ratio."""
    content = json_in(file)
    try:
        answer = shaped(content, _Answer)
    except Invalid as cause:
        raise Invalid(f"{file.name} is not an answer of new-api's /api/pricing. {cause}") from None
    prices = PriceImport(preview, ORIGIN, file, overwrite, f" at {plain(old_site.rate)} yuan a dollar")
    for position, row in enumerate(answer.data, 1):
        name = row.get("model_name") if isinstance(row, dict) else None
        with preview.row(str(name or f"Model {position}")):
            prices.offer(_offer(shaped(row, _Model), row, old_site))
    return {group: factor(ratio, f"The ratio of {group!r}") for group, ratio in (answer.group_ratio or {}).items()}


def _offer(model: _Model, row: dict[str, Any], old_site: OldSite) -> StatedModel:
    if "*" in model.model_name:
        raise Invalid("A name here has no wildcards. Add the model, with its names as aliases.")
    fields: Fields
    if model.billing_mode == "tiered_expr":
        fields = read_expression(model.billing_expr or "", old_site)
    elif model.billing_mode not in (None, "", "ratio") or model.quota_type not in (0, 1):
        raise Invalid(f"Its way of billing ({model.billing_mode or model.quota_type}) is not known.")
    elif model.quota_type == 1:
        fields = {"prices": {"per_call": old_site.yuan(number(row.get("model_price"), "model_price"))}}
    else:
        fields = {"prices": _token_prices(row, old_site)}
    notes = []
    if model.enable_groups and not {"default", "all"} & set(model.enable_groups):
        notes.append(f"Only {', '.join(model.enable_groups)} could call it. From now on the gateway must see to that.")
    return StatedModel(model.model_name, fields, notes=notes)


def _token_prices(row: dict[str, Any], old_site: OldSite) -> dict[str, Decimal]:
    def ratio(name: str, default: Decimal | None = None) -> Decimal:
        return number(default if row.get(name) is None else row[name], name)

    if ratio("model_ratio") == UNPRICED_RATIO:
        raise Invalid(
            f"Its ratio is {UNPRICED_RATIO}, which new-api shows for a model with no price. Price it by hand."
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
