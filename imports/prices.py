"""Laying a source's prices over the site's, and leaving the operator's own terms alone."""

import hashlib
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict
from imports.differences import PARAGRAPH, difference_in_words
from imports.files import File, identifier
from imports.preview import Change, Preview
from pricing import services
from pricing.definition import as_json, parse_definition
from pricing.models import Alias, PricedModel, PriceVersion
from pricing.services import ModelChange
from pricing.units import unit_of

Fields = dict[str, Any]

# An import replaces these whole. The group, the multiplier and the time multipliers are the operator's.
PRICE_FIELDS = ("prices", "currency", "tiers", "segments", "time_prices", "variants")
LIMIT_FIELDS = ("context_window", "max_output_tokens")
_LISTED_AS = re.compile(r", listed as (.+)$")


class StatedModel(NamedTuple):
    """One model's prices as a source states them."""

    name: str
    fields: Fields
    later: Sequence[tuple[datetime, Fields]] = ()
    notes: Sequence[str] = ()
    listed_as: str = ""  # its name in the file, if that is another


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
            raise Conflict(_("An earlier entry is also named %r.") % name)
        if name in self.aliases:
            raise Conflict(_("This name is an alias of %r here.") % self.aliases[name])
        model = self.models.get(name)
        stated = {at: as_json(parse_definition(fields)) for at, fields in [(self.now, offer.fields), *offer.later]}
        stored = [version.effective_from for version in model.versions.all()] if model else []

        own_tests = self._tests_added_by_hand(model) if model else []
        wanted: dict[datetime, Fields] = {}
        differences = []
        for at in sorted({*stated, *(at for at in stored if at > self.now)}):
            before = services.version_at(model, at).fields if model else {}
            after = wanted[at] = _laid_over(before, stated[max(start for start in stated if start <= at)], own_tests)
            if difference := difference_in_words(before, after):
                if model and not self.overwrite and not self._is_as_imported(model, before, own_tests):
                    raise Conflict(
                        _("Its prices were set by hand or by another import. --overwrite makes %s.") % difference
                    )
                when = "" if at == self.now else _("from %s, ") % f"{timezone.localtime(at):%Y-%m-%d %H:%M}"
                differences.append(when + difference)
        self.offered.add(name)
        if not differences:
            self.preview.unchanged += 1
            return
        description = PARAGRAPH.join(differences)
        source = f"{self.source}, listed as {offer.listed_as or name}"
        versions = [
            ModelChange(name, fields, effective_from=at if at > self.now else None, source=source)
            for at, fields in wanted.items()
        ]
        versions[0].is_new = model is None
        description = description if model else _("new model, %s") % description
        self.preview.changes.append(Change(name, description, _save, versions, sets_prices=True))
        for note in offer.notes:
            self.preview.note(name, note)

    def alias(self, name: str, target: str) -> None:
        holder = self.aliases.get(identifier(name, "An alias"))
        if target not in self.offered:
            raise Conflict(_("It is an alias of %r, which was not taken.") % target)
        if name in self.models or name in self.offered:
            raise Conflict(_("It is an alias of %r, but a model's name here.") % target)
        if holder == target:
            self.preview.unchanged += 1
            return
        if holder and not self.overwrite:
            raise Conflict(
                _("It is an alias of %(ours)r here. --overwrite moves it to %(theirs)r.")
                % {"ours": holder, "theirs": target}
            )
        self.preview.change(name, _("alias of %s") % target, partial(_point_alias, name, holder, target))

    def note_those_missing(self, names_in_file: Collection[str]) -> None:
        """Name the models that this source once priced, and no longer lists."""
        without_prefixes = {name[cut.end() :] for name in names_in_file for cut in re.finditer("^|/", name)}
        for name, model in self.models.items():
            if name in self.offered or not (versions := self._imported_versions(model)):
                continue
            recorded = _LISTED_AS.search(versions[-1].source)
            is_listed = recorded[1] in names_in_file if recorded else name in without_prefixes
            if not is_listed:
                self.preview.note(name, _("It is no longer in the file. Its prices stay as they are."))

    def _is_as_imported(self, model: PricedModel, current: Fields, own_tests: list[Any]) -> bool:
        """Whether these prices are some that this source gave, but for the tools and variants added since."""
        for version in self._imported_versions(model):
            theirs = [each for each in version.fields.get("variants", ()) if each.get("when") not in own_tests]
            expected = _laid_over(current, version.fields | {"variants": theirs}, own_tests)
            if all(expected[name] == current.get(name) for name in PRICE_FIELDS):
                return True
        return False

    def _tests_added_by_hand(self, model: PricedModel) -> list[Any]:
        """The `when` of each variant that first appeared in a version from elsewhere."""
        imported, seen, own = self._imported_versions(model), [], []
        for version in sorted(model.versions.all(), key=lambda version: version.pk):
            new = [when for when in _tests_of(version.fields) if when not in seen]
            seen += new
            own += [] if version in imported else new
        return own

    def _imported_versions(self, model: PricedModel) -> list[PriceVersion]:
        return [version for version in model.versions.all() if version.source.startswith(f"{self.origin} ")]


def _save(models: Sequence[list[ModelChange]], actor: str) -> None:
    services.save_models([version for versions in models for version in versions], actor)


def _laid_over(stored: Fields, stated: Fields, own_tests: list[Any]) -> Fields:
    """Sources leave out many tools and options, so the prices that the operator gave those stay."""
    fields = {name: stated.get(name) for name in PRICE_FIELDS}
    fields |= {name: stated.get(name, stored.get(name)) for name in LIMIT_FIELDS}
    if not stored or stored.get("currency") != stated.get("currency"):
        return fields
    tools = {unit: price for unit, price in stored["prices"].items() if unit_of(unit).is_tool}
    fields["prices"] = tools | stated["prices"]
    unstated = [when for when in own_tests if when not in _tests_of(stated)]
    own = [variant for variant in stored.get("variants", ()) if variant.get("when") in unstated]
    fields["variants"] = [*stated.get("variants", ()), *own] or None
    return fields


def _tests_of(fields: Fields) -> list[Any]:
    return [variant.get("when") for variant in fields.get("variants", ())]


def _point_alias(alias: str, holder: str | None, target: str, actor: str) -> None:
    for name in filter(None, [holder, target]):
        if (model := PricedModel.objects.filter(name=name).first()) is None:
            raise Conflict(_("It is an alias of %r, which was not taken.") % name)
        others = {each.name for each in model.aliases.all()} - {alias}
        services.update_model(model, actor, aliases=others | {alias} if name == target else others)
