"""Laying a source's prices over the site's, and leaving the operator's own terms alone."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.utils import timezone

from common import db
from common.errors import Conflict
from imports.files import File, identifier
from imports.preview import Change, Preview
from pricing import services
from pricing.definition import as_json, parse_definition
from pricing.models import Alias, PricedModel
from pricing.services import ModelChange

Fields = dict[str, Any]

# An import replaces these whole. The group, the multiplier and the time multipliers are the operator's.
PRICE_FIELDS = ("prices", "currency", "tiers", "segments", "time_prices")
LIMIT_FIELDS = ("context_window", "max_output_tokens")


class StatedModel(NamedTuple):
    """One model's prices as a source states them."""

    name: str
    fields: Fields
    later: Sequence[tuple[datetime, Fields]] = ()
    notes: Sequence[str] = ()


class PriceImport:
    def __init__(self, preview: Preview, origin: str, file: File, overwrite: bool, terms: str = "") -> None:
        self.preview, self.origin, self.overwrite = preview, origin, overwrite
        digest = hashlib.sha256(file.content).hexdigest()[:12]
        self.source = f"{origin} {file.name} (sha256 {digest}){terms}, imported {timezone.localdate()}"
        self.now = db.now()
        self.models = {model.name: model for model in PricedModel.objects.prefetch_related("versions")}
        self.aliases = dict(Alias.objects.values_list("name", "model__name"))
        self.offered: set[str] = set()

    def offer(self, offer: StatedModel) -> None:
        name = identifier(offer.name, "A model's name")
        if name in self.offered:
            raise Conflict(f"An earlier entry is also named {name!r}.")
        if name in self.aliases:
            raise Conflict(f"This name is an alias of {self.aliases[name]!r} here.")
        model = self.models.get(name)
        stated = {at: as_json(parse_definition(fields)) for at, fields in [(self.now, offer.fields), *offer.later]}
        stored = [version.effective_from for version in model.versions.all()] if model else []

        wanted: dict[datetime, Fields] = {}
        differences = []
        for at in sorted({*stated, *(at for at in stored if at > self.now)}):
            before = services.version_at(model, at).fields if model else {}
            after = wanted[at] = _laid_over(before, stated[max(start for start in stated if start <= at)])
            if difference := _difference(before, after):
                if model and not self.overwrite and not self._is_as_imported(model, at):
                    raise Conflict(f"Its prices were set by hand or by another import. --overwrite makes {difference}.")
                when = "" if at == self.now else f"from {timezone.localtime(at):%Y-%m-%d %H:%M}, "
                differences.append(when + difference)
        self.offered.add(name)
        if not differences:
            self.preview.unchanged += 1
            return
        description = "; ".join(differences)
        versions = [
            ModelChange(name, fields, effective_from=at if at > self.now else None, source=self.source)
            for at, fields in wanted.items()
        ]
        versions[0].is_new = model is None
        description = description if model else f"new model, {description}"
        self.preview.changes.append(Change(name, description, _save, versions, sets_prices=True))
        for note in offer.notes:
            self.preview.note(name, note)

    def alias(self, name: str, target: str) -> None:
        holder = self.aliases.get(identifier(name, "An alias"))
        if target not in self.offered:
            raise Conflict(f"It is an alias of {target!r}, which was not taken.")
        if name in self.models or name in self.offered:
            raise Conflict(f"It is an alias of {target!r}, but a model's name here.")
        if holder == target:
            self.preview.unchanged += 1
            return
        if holder and not self.overwrite:
            raise Conflict(f"It is an alias of {holder!r} here. --overwrite moves it to {target!r}.")
        self.preview.change(name, f"alias of {target}", partial(_point_alias, name, holder, target))

    def _is_as_imported(self, model: PricedModel, at: datetime) -> bool:
        """Whether the prices in force at `at` are some that this source gave, but for a search price."""
        current = services.version_at(model, at).fields
        imported = [version.fields for version in model.versions.all() if version.source.startswith(f"{self.origin} ")]
        return any(
            all(_laid_over(current, fields)[name] == current.get(name) for name in PRICE_FIELDS) for fields in imported
        )


def _save(models: Sequence[list[ModelChange]], actor: str) -> None:
    services.save_models([version for versions in models for version in versions], actor)


def _laid_over(stored: Fields, stated: Fields) -> Fields:
    fields = {name: stated.get(name) for name in PRICE_FIELDS}
    fields |= {name: stated.get(name, stored.get(name)) for name in LIMIT_FIELDS}
    # Many sources have no search price, so operators add their own.
    if "web_search" in stored.get("prices", {}) and stored.get("currency") == stated.get("currency"):
        fields["prices"] = {"web_search": stored["prices"]["web_search"]} | stated["prices"]
    return fields


def _difference(before: Fields, after: Fields) -> str:
    old, new = _in_words(before) if before else {}, _in_words(after)
    return ", ".join(
        f"{name} {old.get(name, 'none')} -> {new.get(name, 'none')}" if before else f"{name} {new[name]}"
        for name in new | old
        if old.get(name) != new.get(name)
    )


def _in_words(fields: Fields) -> dict[str, str]:
    words = {"currency": fields.get("currency") or "CNY"} | fields["prices"]
    for name in ("tiers", "segments", "time_prices", *LIMIT_FIELDS):
        if fields.get(name):
            words[name] = _plainly(fields[name])
    return words


def _plainly(value: Any) -> str:
    if isinstance(value, dict):
        return "(" + " ".join(f"{name}={_plainly(inner)}" for name, inner in sorted(value.items())) + ")"
    return "+".join(map(_plainly, value)) if isinstance(value, list) else str(value)


def _point_alias(alias: str, holder: str | None, target: str, actor: str) -> None:
    for name in filter(None, [holder, target]):
        if (model := PricedModel.objects.filter(name=name).first()) is None:
            raise Conflict(f"It is an alias of {name!r}, which was not taken.")
        others = {each.name for each in model.aliases.all()} - {alias}
        services.update_model(model, actor, aliases=others | {alias} if name == target else others)
