from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, FilterForm, ReadOnlyAdmin, Table, badge, joined, link, link_to, url_of
from backoffice.base.blocks import ROWS_A_PAGE
from backoffice.log.wording import differences
from backoffice.prices.editor import AddModel, EditPrices
from backoffice.prices.explanations import SYMBOLS, definition_blocks
from backoffice.prices.forms import RULE_FORMS
from common.forms import IdField
from ledger.templatetags.money import money
from pricing.definition import Definition
from pricing.models import Alias, PricedModel, PriceVersion
from pricing.services import version_at
from pricing.units import LABELS


def _in_force(model: PricedModel) -> Definition:
    return version_at(model, timezone.now()).definition


def _price_column(counter: str) -> Column:
    def price(model: PricedModel) -> str:
        definition = _in_force(model)
        return money(definition.prices.get(counter), symbol=SYMBOLS[definition.currency])

    return Column(LABELS[counter], price, "number")


def _rules(model: PricedModel) -> Any:
    definition = _in_force(model)
    return joined(badge(form.plural) for form in RULE_FORMS if getattr(definition, form.part))


MULTIPLIER = Column(_("multiplier"), lambda model: _in_force(model).multiplier, "number")
GROUP = Column(_("model group"), lambda model: _in_force(model).group)


class ModelFilter(FilterForm):
    lookups = {"name": lambda text: Q(name__icontains=text) | Q(pk__in=Alias.objects.filter(name=text).values("model"))}

    name = IdField(label=_("name"))


@admin.register(PricedModel)
class PricedModelAdmin(ReadOnlyAdmin):
    title = _("Models and prices")
    intro = _("Upstream prices now in force, for a million tokens or for one call. No multiplier is included.")
    ordering, key_field = ["name"], "name"
    filter_form = ModelFilter
    pages = [AddModel, EditPrices]
    columns = [
        "name",
        GROUP,
        *map(_price_column, ("input_text", "output_text", "cache_read", "per_call")),
        MULTIPLIER,
        Column(_("rules"), _rules),
        "listed",
    ]
    facts = [
        Column(_("aliases"), lambda model: joined(model.aliases.all(), ", ")),
        GROUP,
        MULTIPLIER,
        "listed",
        "description",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[PricedModel]:
        return super().get_queryset(request).prefetch_related("versions")

    def row_blocks(self, request: HttpRequest, model: PricedModel) -> Iterator[Any]:
        yield from super().row_blocks(request, model)
        yield from definition_blocks(_in_force(model))
        yield self.history(request, model)

    def history(self, request: HttpRequest, model: PricedModel) -> Table:
        versions, now = list(model.versions.all()), timezone.now()
        current, earlier = version_at(model, now), dict(zip(versions[1:], versions, strict=False))

        def state(version: PriceVersion) -> Any:
            if version == current:
                return badge(_("In force"), "good")
            will_apply = version.effective_from > now and version == version_at(model, version.effective_from)
            return badge(_("Scheduled"), "warn") if will_apply else badge(_("Replaced"))

        def changes(version: PriceVersion) -> Any:
            if version not in earlier:
                return _("First version")
            return joined(differences(earlier[version].fields, version.fields), " · ")

        columns = [
            Column(_("in force from"), lambda version: link_to(PriceVersion, version.pk, version.effective_from)),
            Column(_("state"), state),
            Column(_("made by"), lambda version: version.actor),
            Column(_("changes"), changes, "wrap"),
        ]
        if EditPrices.allows(request):
            editor = self.url_of_row(model, EditPrices.slug)
            columns.append(Column("", lambda version: link(f"{editor}?version={version.pk}", _("Start from this"))))
        more_url = url_of(PriceVersion, model=model.name)
        return Table(columns, versions[::-1][:ROWS_A_PAGE], _("Version history"), more_url=more_url)


class VersionFilter(FilterForm):
    lookups = {"model": "model__name"}

    model = IdField(label=_("model"))


@admin.register(PriceVersion)
class PriceVersionAdmin(ReadOnlyAdmin):
    filter_form = VersionFilter
    columns = [
        "effective_from",
        Column(_("model"), lambda version: link_to(PricedModel, version.model.name)),
        "actor",
        "created_at",
        "source",
    ]
    facts = [
        *columns,
        Column(_("multiplier"), lambda version: version.definition.multiplier),
        Column(_("model group"), lambda version: version.definition.group),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[PriceVersion]:
        return super().get_queryset(request).select_related("model")

    def title_of(self, version: PriceVersion) -> str:
        return f"{version.model} #{version.pk}"

    def row_blocks(self, request: HttpRequest, version: PriceVersion) -> Iterator[Any]:
        yield from super().row_blocks(request, version)
        yield from definition_blocks(version.definition)
