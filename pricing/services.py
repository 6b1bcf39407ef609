"""Changing prices, plans and rates. Each change goes in the operations log."""

from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Account
from common import db
from common.errors import Conflict, Invalid
from common.limits import MAX_CLOCK_SKEW
from common.models import PRICE_CHANGES
from ledger import events
from ledger.money import plain
from pricing.definition import as_json, parse_definition
from pricing.models import Alias, ExchangeRate, Membership, Plan, PricedModel, PriceVersion

MAX_PLAN_DAYS = 3660


def version_at(model: PricedModel, at: datetime) -> PriceVersion:
    """Prefetch `versions` when asking about many models."""
    first, *later = model.versions.all()
    return [first, *(version for version in later if version.effective_from <= at)][-1]


@transaction.atomic
def create_model(name: str, actor: str, **fields: Any) -> PricedModel:
    """`fields` are those of `update_model`."""
    db.advisory_lock(PRICE_CHANGES)
    _check_names_are_free([name], "name")
    return update_model(PricedModel.objects.create(name=name), actor, **fields)


@transaction.atomic
def update_model(
    model: PricedModel,
    actor: str,
    *,
    aliases: Collection[str] | None = None,
    effective_from: datetime | None = None,
    source: str = "",
    **changes: Any,
) -> PricedModel:
    """Change `description`, `listed` or any of a Definition's fields. Each that is given replaces the old one whole."""
    db.advisory_lock(PRICE_CHANGES)
    model = PricedModel.objects.get(pk=model.pk)
    own: dict[str, Any] = {name: changes.pop(name) for name in ("description", "listed") if name in changes}
    events.save_changes(model, own, "model.changed", actor, model=model.name)
    if aliases is not None:
        _set_aliases(model, set(aliases), actor)

    _change_prices(model, changes, effective_from, source, actor)
    return model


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


def _change_prices(
    model: PricedModel, changes: dict[str, Any], effective_from: datetime | None, source: str, actor: str
) -> None:
    now, is_new = db.now(), not model.versions.exists()
    if effective_from and effective_from < now - MAX_CLOCK_SKEW and not is_new:
        raise Invalid(_("A price change cannot take effect in the past."), "effective_from")
    start = now if is_new else max(effective_from or now, now)  # a first version covers all earlier times anyway
    before = {} if is_new else version_at(model, start).fields
    after = as_json(parse_definition(before | changes))
    differing = [name for name in before | after if before.get(name) != after.get(name)]
    if not differing:
        return
    scheduled = {version.effective_from: version for version in model.versions.filter(effective_from__gt=start)}
    model.versions.create(effective_from=start, fields=after, source=source, actor=actor)
    detail: dict[str, Any] = {name: {"from": before.get(name), "to": after.get(name)} for name in differing}
    events.log("price.changed", actor, model=model.name, detail=detail | {"effective_from": start})
    # A scheduled version is a whole copy. Where it only inherited a field, it must not bring the old value back.
    for later in scheduled.values():
        differing = [name for name in differing if later.fields.get(name) == before.get(name)]
        if differing:
            fields = as_json(parse_definition(later.fields | {name: after.get(name) for name in differing}))
            model.versions.create(effective_from=later.effective_from, fields=fields, source=later.source, actor=actor)


def _set_aliases(model: PricedModel, wanted: set[str], actor: str) -> None:
    had = {alias.name for alias in model.aliases.all()}
    if wanted != had:
        _check_names_are_free(wanted - had, "aliases")
        model.aliases.exclude(name__in=wanted).delete()
        Alias.objects.bulk_create(Alias(name=name, model=model) for name in wanted - had)
        detail = {"aliases": {"from": sorted(had), "to": sorted(wanted)}}
        events.log("model.changed", actor, model=model.name, detail=detail)


def _check_names_are_free(names: Collection[str], param: str) -> None:
    if taken := PricedModel.objects.filter(name__in=names).first() or Alias.objects.filter(name__in=names).first():
        raise Conflict(_("%r is already a model's name or alias.") % taken.name, param)
