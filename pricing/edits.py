"""Turns changes of prices into new versions and lines of the operations log."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict, Invalid
from common.limits import MAX_CLOCK_SKEW
from ledger import events
from pricing import schedule
from pricing.definition import as_json, parse_definition
from pricing.models import PricedModel, PriceVersion
from pricing.schedule import Fields


class PriceEdits:
    """Edits are made in memory, each on top of the last, and stored together. Hold the PRICE_CHANGES lock."""

    def __init__(self, models: Iterable[PricedModel], actor: str) -> None:
        self._actor, self._now = actor, db.now()
        self._versions: dict[int, list[PriceVersion]] = {model.pk: [] for model in models}
        for version in PriceVersion.objects.filter(model__in=self._versions):
            self._versions[version.model_id].append(version)
        self._added: list[PriceVersion] = []
        self._log: list[events.EventRow] = []

    def change(self, model: PricedModel, changes: Fields, effective_from: datetime | None, source: str) -> None:
        versions = self._versions[model.pk]
        if not versions:
            self._edit(model, {}, as_json(parse_definition(changes)), self._now, source, "price.changed")
            return
        if effective_from and effective_from < self._now - MAX_CLOCK_SKEW:
            raise Invalid(_("A price change cannot take effect in the past."), "effective_from")
        if changes:
            start = max(effective_from or self._now, self._now)
            before = self.fields_at(model, start)
            self._edit(
                model, before, as_json(parse_definition(before | changes, before)), start, source, "price.changed"
            )

    def fields_at(self, model: PricedModel, at: datetime | None) -> Fields:
        return schedule.in_force(self._versions[model.pk], max(at or self._now, self._now)).fields

    def cancel(self, version: PriceVersion) -> Fields:
        """Answers the prices that stand in its place."""
        changes = schedule.scheduled_changes(self._versions[version.model_id], self._now)
        before = next((change.before for change in changes if change.version == version), None)
        if before is None:
            raise Conflict(_("This change is no longer scheduled: it is in force, or was changed or cancelled."))
        self._edit(version.model, version.fields, before, version.effective_from, "", "price.cancelled")
        return before

    def save(self) -> None:
        PriceVersion.objects.bulk_create(self._added)
        db.write_together([events.log_many(self._log)])

    def _edit(self, model: PricedModel, before: Fields, after: Fields, start: datetime, source: str, type: str) -> None:
        if before == after:
            return
        differing = [name for name in before | after if before.get(name) != after.get(name)]
        detail: dict[str, Any] = {name: {"from": before.get(name), "to": after.get(name)} for name in differing}
        detail["effective_from"] = start
        self._log.append(events.EventRow(type, self._now, self._actor, model=model.name, detail=detail))

        scheduled = schedule.starting_after(self._versions[model.pk], start)
        self._add(model, after, start, source)
        for later in scheduled:
            before, after = later.fields, _carried_into(later, before, after)
            if before == after:
                break
            self._add(model, after, later.effective_from, later.source)

    def _add(self, model: PricedModel, fields: Fields, start: datetime, source: str) -> None:
        version = PriceVersion(model=model, effective_from=start, fields=fields, source=source, actor=self._actor)
        self._added.append(version)
        self._versions[model.pk].append(version)
        self._versions[model.pk].sort(key=lambda each: each.effective_from)  # stable, so the newer stays last


def _carried_into(later: PriceVersion, before: Fields, after: Fields) -> Fields:
    try:
        return as_json(parse_definition(schedule.carried(before, after, later.fields), later.fields))
    except Invalid as refusal:
        message = _("This does not fit the change scheduled for %(time)s: %(cause)s Edit or cancel that one first.")
        time = f"{timezone.localtime(later.effective_from):%Y-%m-%d %H:%M}"
        raise Invalid(message % {"time": time, "cause": refusal.message}) from None
