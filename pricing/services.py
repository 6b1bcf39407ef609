"""Changing prices, plans and rates. Each change goes in the operations log."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Account
from common import db
from common.errors import Conflict, Invalid, NotFound
from common.models import PRICE_CHANGES
from ledger import events
from ledger.money import plain
from pricing import schedule
from pricing.edits import PriceEdits
from pricing.models import Alias, ExchangeRate, Membership, Plan, PricedModel, PriceVersion

MAX_PLAN_DAYS = 3660
MAX_USUAL_RATE_MOVE = Decimal("0.1")


@dataclass
class ModelChange:
    """A change to one model, or a new model.

    `fields` may hold `description`, `listed` and any of a Definition's fields. Each replaces the old one whole.
    """

    name: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    aliases: Collection[str] | None = None
    effective_from: datetime | None = None  # now, by default. A model's first version always starts now
    source: str = ""
    is_new: bool = False


def version_at(model: PricedModel, at: datetime) -> PriceVersion:
    """Prefetch `versions` when asking about many models."""
    return schedule.in_force(model.versions.all(), at)


def create_model(name: str, actor: str, **fields: Any) -> PricedModel:
    """`fields` are those of `update_model`."""
    return save_models([_change_of(name, is_new=True, **fields)], actor)[name]


def update_model(model: PricedModel, actor: str, **fields: Any) -> PricedModel:
    """`fields` are a ModelChange's `fields`, with its `aliases`, `effective_from` and `source` among them."""
    return save_models([_change_of(model.name, **fields)], actor)[model.name]


@transaction.atomic
def save_models(changes: Sequence[ModelChange], actor: str) -> dict[str, PricedModel]:
    """Make all the changes, in order, or none. A model may be named more than once. Answers the models by name.

    Prices are written a table at a time, since a file can have thousands of models.
    """
    db.advisory_lock(PRICE_CHANGES)
    new_names = [change.name for change in changes if change.is_new]
    _check_names_are_free(new_names, "name")
    PricedModel.objects.bulk_create(PricedModel(name=name) for name in new_names)
    models = PricedModel.objects.in_bulk({change.name for change in changes}, field_name="name")
    edits = PriceEdits(models.values(), actor)
    for change in changes:
        if change.name not in models:
            raise NotFound(_("No price is set for the model %r.") % change.name, "name")
        model, prices = models[change.name], dict(change.fields)
        own: dict[str, Any] = {name: prices.pop(name) for name in ("description", "listed") if name in prices}
        events.save_changes(model, own, "model.changed", actor, model=model.name)
        if change.aliases is not None:
            _set_aliases(model, set(change.aliases), actor)
        edits.change(model, prices, change.effective_from, change.source)
    edits.save()
    return models


@transaction.atomic
def revise_prices(
    model: PricedModel,
    fields: schedule.Fields,
    actor: str,
    effective_from: datetime | None = None,
    source: str = "",
    instead_of: PriceVersion | None = None,
) -> None:
    """Save `fields`, a whole stored definition, as an edit of the prices now in force or of a scheduled change.

    Only what the edit changes takes effect at `effective_from`, so it undoes no other change that is scheduled sooner.
    """
    db.advisory_lock(PRICE_CHANGES)
    edits = PriceEdits([model], actor)
    if instead_of and instead_of.effective_from == effective_from:
        seen = instead_of.fields
    elif instead_of:
        seen = edits.cancel(instead_of)
    else:
        seen = edits.fields_at(model, None)
    present = edits.fields_at(model, effective_from)
    edits.change(model, dict.fromkeys(present) | schedule.applied(seen, fields, to=present), effective_from, source)
    edits.save()


@transaction.atomic
def cancel_scheduled_change(version: PriceVersion, actor: str) -> None:
    """What the change would have set is also taken out of those that are scheduled after it."""
    db.advisory_lock(PRICE_CHANGES)
    edits = PriceEdits([version.model], actor)
    edits.cancel(version)
    edits.save()


@transaction.atomic
def save_plan(plan: Plan, actor: str, **changes: Any) -> Plan:
    """Create a plan (pass `Plan()`) or change one."""
    db.advisory_lock(PRICE_CHANGES)
    if "name" in changes and Plan.objects.filter(name=changes["name"]).exclude(pk=plan.pk).exists():
        raise Conflict(_("A plan already has this name."), "name")
    if changes.get("price_micro") is not None and changes["price_micro"] <= 0:
        raise Invalid(_("A plan's price must be above zero."), "price")
    if not 1 <= changes.get("days", 1) <= MAX_PLAN_DAYS:
        raise Invalid(_("A purchase lasts from 1 to %d days.") % MAX_PLAN_DAYS, "days")
    allowance, seconds = (changes.get(name, getattr(plan, name)) for name in ("allowance_micro", "allowance_seconds"))
    if allowance is not None and allowance <= 0:
        raise Invalid(_("An allowance must be above zero."), "allowance")
    if allowance and not seconds:
        raise Invalid(_("Say how often the allowance refills."), "allowance_seconds")
    if "groups" in changes:
        changes["groups"] = {group: plain(value) for group, value in changes["groups"].items() if value is not None}
        if "" in changes["groups"]:
            raise Invalid(_("A group needs a name."), "groups")
    events.save_changes(plan, changes, "plan.changed", actor, about={"plan": changes.get("name", plan.name)})
    return plan


@transaction.atomic
def grant_plan(
    account: Account, plan: Plan, actor: str, starts_at: datetime | None = None, ends_at: datetime | None = None
) -> Membership:
    membership = Membership(account=account, plan=plan, starts_at=starts_at or db.now(), ends_at=ends_at)
    if ends_at and ends_at <= membership.starts_at:
        raise Invalid(_("A membership must end after it starts."), "ends_at")
    membership.save()
    detail = {"plan": plan, "starts_at": membership.starts_at, "ends_at": ends_at}
    events.log("membership.granted", actor, account=account.pk, detail=detail)
    return membership


@transaction.atomic
def set_membership_end(membership: Membership, ends_at: datetime | None, actor: str) -> None:
    """An end before the start cancels the membership."""
    changes = {"ends_at": ends_at and max(ends_at, membership.starts_at)}
    about = {"plan": membership.plan}
    events.save_changes(membership, changes, "membership.changed", actor, about=about, account=membership.account_id)


@transaction.atomic
def set_exchange_rate(day: date, usd_cny: Decimal, actor: str) -> tuple[ExchangeRate, bool]:
    """Answers the rate, and whether the day had none before."""
    if usd_cny <= 0:
        raise Invalid(_("An exchange rate must be above zero."), "usd_cny")
    db.advisory_lock(PRICE_CHANGES)
    stored = ExchangeRate.objects.filter(date=day).first()
    rate = stored or ExchangeRate(date=day)
    events.save_changes(rate, {"usd_cny": usd_cny}, "exchange_rate.changed", actor, about={"date": day})
    return rate, stored is None


@transaction.atomic
def delete_exchange_rate(rate: ExchangeRate, actor: str) -> None:
    """Its days take the rate before it. Calls that are settled keep the rate that they were billed at."""
    db.advisory_lock(PRICE_CHANGES)
    deleted, _by_table = ExchangeRate.objects.filter(date=rate.date).delete()
    if deleted:
        events.log("exchange_rate.deleted", actor, detail={"date": rate.date, "usd_cny": plain(rate.usd_cny)})


def doubts_about_rate(day: date, usd_cny: Decimal) -> list[str]:
    """A sentence if the rate is far from the last one, as a slip of the point or a rate turned upside down is."""
    rates = ExchangeRate.objects.order_by("date")
    last = rates.filter(date__lte=day).last() or rates.first()
    if last is None or usd_cny <= 0 or abs(usd_cny - last.usd_cny) <= last.usd_cny * MAX_USUAL_RATE_MOVE:
        return []
    numbers = {"new": plain(usd_cny), "last": plain(last.usd_cny), "day": last.date.isoformat()}
    return [_("%(new)s yuan for a dollar is far from %(last)s, the rate of %(day)s.") % numbers]


def _change_of(name: str, **fields: Any) -> ModelChange:
    own = {key: fields.pop(key) for key in ("aliases", "effective_from", "source", "is_new") if key in fields}
    return ModelChange(name, fields, **own)


def _set_aliases(model: PricedModel, wanted: set[str], actor: str) -> None:
    had = {alias.name for alias in model.aliases.all()}
    if wanted != had:
        _check_names_are_free(wanted - had, "aliases")
        model.aliases.exclude(name__in=wanted).delete()
        Alias.objects.bulk_create(Alias(name=name, model=model) for name in wanted - had)
        detail = {"aliases": {"from": sorted(had), "to": sorted(wanted)}}
        events.log("model.changed", actor, model=model.name, detail=detail)


def _check_names_are_free(names: Collection[str], param: str) -> None:
    taken = [name for name, count in Counter(names).items() if count > 1]
    for table in (PricedModel, Alias):
        taken += table.objects.filter(name__in=names).values_list("name", flat=True)[:1]
    if taken:
        raise Conflict(_("%r is already a model's name or alias.") % taken[0], param)
