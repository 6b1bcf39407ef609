"""Making and ending deals. Each change goes in the operations log."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.owners import find_account, find_team
from common import db
from common.errors import Invalid, UnknownModel
from common.models import PRICE_CHANGES
from ledger import events
from ledger.money import plain
from pricing.definition import as_json, parse_definition
from pricing.lines import find_line
from pricing.models import Deal, PricedModel

# A deal is final and is for one model, so these fields of a definition have no meaning in one.
_NOT_PRICES = ("group", "multiplier")


@transaction.atomic
def create_deal(
    actor: str,
    *,
    channel: str | None = None,
    account: str | None = None,
    team: str | None = None,
    model: str | None = None,
    group: str | None = None,
    line: str | None = None,
    factor: Decimal | None = None,
    definition: dict[str, Any] | None = None,
    usd_cny: Decimal | None = None,
    starts_at: datetime | None = None,
    ends_at: datetime | None = None,
) -> Deal:
    """The party, the model and the line are given by id or name."""
    if sum(map(bool, (channel, account, team))) != 1:
        raise Invalid(_("A deal is with one party: a channel, an account or a team."), "channel")
    if model and group:
        raise Invalid(_("A deal is for a model or for a group, not both."), "group")
    if channel and line:
        raise Invalid(_("Only a customer's deal can name a line."), "line")
    if (factor is None) == (definition is None):
        raise Invalid(_("A deal has either a factor or its own prices."), "factor")
    if definition is not None and not model:
        raise Invalid(_("A deal with its own prices must name its model."), "model")
    if usd_cny is not None and usd_cny <= 0:
        raise Invalid(_("An exchange rate must be above zero."), "usd_cny")
    starts_at = starts_at or db.now()
    if ends_at and ends_at <= starts_at:
        raise Invalid(_("A deal must end after it starts."), "ends_at")

    db.advisory_lock(PRICE_CHANGES)
    deal = Deal.objects.create(
        channel=channel or None,
        account=find_account(account) if account else None,
        team=find_team(team) if team else None,
        model=_find_model(model) if model else None,
        group=group or None,
        line=find_line(line) if line else None,
        factor=factor,
        fields=None if definition is None else _checked(definition),
        usd_cny=usd_cny,
        starts_at=starts_at,
        ends_at=ends_at,
        actor=actor,
    )
    detail = {
        "deal": deal.pk,
        "channel": deal.channel,
        "group": deal.group,
        "line": deal.line_id,
        "factor": None if factor is None else plain(factor),
        "definition": deal.fields,
        "usd_cny": None if usd_cny is None else plain(usd_cny),
        "starts_at": starts_at,
        "ends_at": ends_at,
    }
    stated = {name: value for name, value in detail.items() if value is not None}
    events.log("deal.created", actor, detail=stated, **_log_columns(deal))
    return deal


@transaction.atomic
def end_deal(deal: Deal, ends_at: datetime | None, actor: str) -> Deal:
    """Set when a deal ends, or with None that it never does. An end before the start cancels it."""
    db.advisory_lock(PRICE_CHANGES)
    deal.refresh_from_db(fields=["ends_at"])
    changes = {"ends_at": ends_at and max(ends_at, deal.starts_at)}
    events.save_changes(deal, changes, "deal.changed", actor, about={"deal": deal.pk}, **_log_columns(deal))
    return deal


def _find_model(name: str) -> PricedModel:
    if model := PricedModel.objects.filter(name=name).first() or PricedModel.objects.filter(aliases=name).first():
        return model
    raise UnknownModel(_("No price is set for the model %r.") % name, "model")


def _checked(definition: dict[str, Any]) -> dict[str, Any]:
    try:
        fields = as_json(parse_definition(definition))
    except Invalid as refusal:
        raise Invalid(refusal.message, ".".join(filter(None, ["definition", refusal.param]))) from None
    return {name: value for name, value in fields.items() if name not in _NOT_PRICES}


def _log_columns(deal: Deal) -> dict[str, Any]:
    columns = {"account": deal.account_id, "team": deal.team_id, "model": deal.model and deal.model.name}
    return {name: value for name, value in columns.items() if value}
