from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, FilterForm, ReadOnlyAdmin, Table, badge, joined, link, link_to, url_of
from backoffice.base.blocks import ROWS_A_PAGE
from backoffice.calls.corrections import offer_to_correct
from backoffice.log.wording import differences
from backoffice.prices.bulk import ChangeMany
from backoffice.prices.deals import deals_on
from backoffice.prices.definitions import definition_blocks
from backoffice.prices.editor import AddModel, CancelChange, EditPrices
from backoffice.prices.explanations import SYMBOLS
from backoffice.prices.forms import RULE_FORMS
from common.forms import IdField
from ledger.templatetags.money import money
from pricing import schedule
from pricing.catalogue import matching
from pricing.definition import Definition
from pricing.models import PricedModel, PriceVersion
from pricing.services import version_at
from pricing.units import LABELS, reading_order, unit_of


def _in_force(model: PricedModel) -> Definition:
    return version_at(model, timezone.now()).definition


def _price_column(counter: str) -> Column:
    def price(model: PricedModel) -> str:
        definition = _in_force(model)
        return money(definition.prices.get(counter), symbol=SYMBOLS[definition.currency])

    return Column(LABELS[counter], price, "number")


def _rules(model: PricedModel) -> Any:
    definition = _in_force(model)
    rules = [badge(form.plural) for form in RULE_FORMS if getattr(definition, form.part)]
    return joined([_scheduled(model), *rules])


def _other_prices(model: PricedModel) -> Any:
    definition = _in_force(model)
    counters = sorted((name for name in definition.prices if not unit_of(name).is_token), key=reading_order)
    amounts = {name: money(definition.prices[name], symbol=SYMBOLS[definition.currency]) for name in counters}
    return joined((f"{unit_of(name).label} {amount}" for name, amount in amounts.items()), ", ")


MULTIPLIER = Column(_("multiplier"), lambda model: _in_force(model).multiplier, "number")
GROUP = Column(_("model group"), lambda model: _in_force(model).group)


def _scheduled(model: PricedModel) -> Any:
    changes = schedule.scheduled_changes(model.versions.all(), timezone.now())
    if not changes:
        return None
    return badge(_("Changes on %s") % f"{timezone.localtime(changes[0].version.effective_from):%Y-%m-%d %H:%M}", "warn")


def _in_group(group: str) -> Q:
    versions = PriceVersion.objects.filter(effective_from__lte=Now())
    in_force = versions.order_by("model", "-effective_from", "-id").distinct("model").values("pk")
    return Q(pk__in=PriceVersion.objects.filter(pk__in=in_force, fields__contains={"group": group}).values("model"))


def _with_scheduled_changes(_ticked: bool) -> Q:
    now = timezone.now()
    models = PricedModel.objects.filter(versions__effective_from__gt=now).distinct().prefetch_related("versions")
    return Q(pk__in=[model.pk for model in models if schedule.scheduled_changes(model.versions.all(), now)])


class ModelFilter(FilterForm):
    lookups = {"name": matching, "group": _in_group, "scheduled": _with_scheduled_changes}

    name = IdField(label=_("Name, alias or description"))
    group = IdField(label=_("model group"))
    scheduled = forms.BooleanField(label=_("With a scheduled change"))


@admin.register(PricedModel)
class PricedModelAdmin(ReadOnlyAdmin):
    title = _("Models and prices")
    intro = _("List prices now in force. Token prices are for a million. No multiplier is included.")
    ordering, key_field = ["name"], "name"
    filter_form = ModelFilter
    pages = [AddModel, ChangeMany, EditPrices]
    panels = [deals_on]
    columns = [
        "name",
        GROUP,
        *map(_price_column, ("input_text", "output_text", "cache_read")),
        Column(_("other prices"), _other_prices, "wrap"),
        MULTIPLIER,
        Column(_("rules"), _rules, "wrap"),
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

    def buttons(self, request: HttpRequest, row: Any = None) -> list[dict[str, Any]]:
        buttons = super().buttons(request, row)
        filters = {name: request.GET[name] for name in ModelFilter.base_fields if request.GET.get(name)}
        for button in buttons:
            if button["page"] is ChangeMany:
                button["url"] = url_of(PricedModel, page=ChangeMany.slug, **filters)
        return buttons

    def row_blocks(self, request: HttpRequest, model: PricedModel) -> Iterator[Any]:
        yield from super().row_blocks(request, model)
        yield from offer_to_correct(request, model)
        yield from self.scheduled_changes(request, model)
        yield from definition_blocks(_in_force(model))
        yield self.history(request, model)

    def scheduled_changes(self, request: HttpRequest, model: PricedModel) -> Iterator[Table]:
        def actions(change: schedule.ScheduledChange) -> Any:
            edit = url_of(PricedModel, model.name, EditPrices.slug, version=change.version.pk)
            cancel = url_of(PriceVersion, change.version.pk, CancelChange.slug)
            return joined([link(edit, _("Edit or move")), link(cancel, CancelChange.title)], " · ")

        columns = [
            Column(_("in force from"), lambda change: change.version.effective_from),
            Column(
                _("changes"), lambda change: joined(differences(change.before, change.version.fields), " · "), "wrap"
            ),
            *([Column("", actions)] if EditPrices.allows(request) else []),
        ]
        if changes := schedule.scheduled_changes(model.versions.all(), timezone.now()):
            yield Table(columns, changes, _("Scheduled changes"))

    def history(self, request: HttpRequest, model: PricedModel) -> Table:
        versions, now = list(model.versions.all()), timezone.now()
        current, earlier = version_at(model, now), dict(zip(versions[1:], versions, strict=False))
        standing = schedule.starting_after(versions, now)
        to_come = [change.version for change in schedule.scheduled_changes(versions, now)]

        def state(version: PriceVersion) -> Any:
            if version == current:
                return badge(_("In force"), "good")
            if version in to_come:
                return badge(_("Scheduled"), "warn")
            return badge(_("Cancelled") if version.effective_from > now and version in standing else _("Replaced"))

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
    pages = [CancelChange]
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
