"""Which models each kind of customer gets for less than they cost, now or under what is scheduled.

The cost is that of the channel that the meter would use. Where another gateway chooses, it is that of the dearest
channel whose deal covers the model, or the list price if none does, and a line is given the benefit of the cheapest.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple

from django.db.models import Max, Q
from django.dispatch import Signal

from accounts.models import Account
from common import db
from common.errors import NoExchangeRate
from pricing import schedule
from pricing.buyers import Buyer, Vip
from pricing.definition import Definition
from pricing.definition.lengths import Lengths
from pricing.models import Deal, Membership, Plan, PriceVersion
from pricing.options import Options, tests_of
from pricing.pricebook import Offer
from pricing.quote import Supply
from pricing.tariff import ONE, Tariff
from pricing.units import Counters
from pricing.week import SOME_MONDAY
from pricing.what_if import WhatIfBook

MAX_SURVEYED_PARTIES = 200  # of each kind that has deals


class Party(NamedTuple):
    kind: Literal["standard", "plan", "account", "team"]
    name: str


class Sale(NamedTuple):
    model: str
    line: str | None


class Loss(NamedTuple):
    share: Fraction  # the least share of the cost that is paid
    channel: str | None


Losses = dict[Sale, Loss]
STANDARD = Party("standard", "")

# A receiver answers a function from a model and a line to the channel that would serve them, or None.
routes_wanted = Signal()


class _Alike(NamedTuple):
    """Models of which any one speaks for all."""

    names: list[str]
    changes_at: list[datetime]
    routes: dict[str | None, str | None]  # each line's channel, where it is known


def losses_by_party(models: Collection[str] | None, accounts: Collection[str] | None) -> dict[Party, Losses]:
    survey = _Survey(models)
    by_terms: dict[Any, Losses] = {}
    losses = {}
    for party, buyer in survey.buyers(accounts):
        terms = (buyer.account, buyer.team, buyer.discount, *(vip.plan_id for vip in buyer.memberships or ()))
        if terms not in by_terms:
            by_terms[terms] = survey.losses_of(buyer)
        losses[party] = by_terms[terms]
    return losses


class _Survey:
    def __init__(self, names: Collection[str] | None) -> None:
        self._now, self._book = db.now(), WhatIfBook()
        self._live = Q(ends_at=None) | Q(ends_at__gt=self._now)
        self._deals = Deal.objects.filter(self._live)
        self._channels = self._latest("channel")
        self._starts: dict[tuple[str | None, str | None], set[datetime]] = defaultdict(set)  # a channel's: no party
        scheduled = self._deals.filter(starts_at__gt=self._now).values_list("account", "team", "starts_at")
        for account, team, starts_at in scheduled.distinct():
            self._starts[account, team].add(starts_at)
        self._models = self._alike(names)
        found = (self._book.names.find(alike.names[0]) for alike in self._models)
        self._book.load_versions(model_id for model_id, _name in filter(None, found))
        self._book.load_deals([], self._channels)
        # Many buyers meet the same costs, and many of those at the same price.
        self._least_share = cache(_least_share)
        self._supplies: dict[tuple[str, datetime, str | None], dict[str | None, Supply]] = {}
        self._losses: dict[Any, Loss | None] = {}

    def buyers(self, accounts: Collection[str] | None) -> Iterator[tuple[Party, Buyer]]:
        """An account or a team is named only if it has terms of its own."""
        if accounts is None:
            with_deals, teams = set(self._latest("account")), set(self._latest("team"))
        else:
            with_deals = set(self._latest("account", account__in=accounts))
            teams = set(self._latest("team", team__in=Account.objects.filter(pk__in=accounts).values("team")))
        self._book.load_deals([Buyer(account=name) for name in with_deals] + [Buyer(team=name) for name in teams])
        special = Account.objects.filter(Q(discount__lt=1) | Q(pk__in=with_deals))
        yield STANDARD, Buyer()
        if accounts is None:
            for plan_id, name in Plan.objects.order_by("name").values_list("pk", "name"):
                yield Party("plan", name), Buyer(memberships=self._member_of(plan_id))
            yield from ((Party("team", team), Buyer(team=team)) for team in sorted(teams))
        else:
            special = special.filter(pk__in=accounts)
        memberships = Membership.objects.filter(self._live, account__in=special).order_by("starts_at", "id")
        plans = dict(memberships.values_list("account", "plan"))
        for name, team, discount in special.order_by("pk").values_list("pk", "team", "discount"):
            buyer = Buyer(discount=discount, memberships=self._member_of(plans.get(name)))
            buyer.account = name if name in with_deals else None
            buyer.team = team if team in teams else None
            yield Party("account", name), buyer

    def losses_of(self, buyer: Buyer) -> Losses:
        parties = (None, None), (buyer.account, None), (None, buyer.team)
        deal_starts = {start for party in parties for start in self._starts.get(party, ())}
        losses: Losses = {}
        for names, changes_at, routes in self._models:
            moments = sorted({self._now, *changes_at, *deal_starts})
            for line, channel in routes.items():
                found = [loss for at in moments if (loss := self._loss(names[0], at, buyer, line, channel))]
                if found:
                    worst = min(found, key=lambda loss: loss.share)
                    losses |= {Sale(name, line): worst for name in names}
        return losses

    def _loss(self, model: str, at: datetime, buyer: Buyer, line: str | None, channel: str | None) -> Loss | None:
        try:
            offer = self._book.offer(model, at, buyer, line)
            if (model, at, channel) not in self._supplies:
                supplies = self._book.supplies(offer.listing, [channel] if channel else self._channels)
                self._supplies[model, at, channel] = _dearest_and_cheapest(supplies)
        except NoExchangeRate:
            return None  # it cannot be sold yet. Setting the rate is watched too
        sale = model, at, line, offer.tariff, offer.terms.factor, offer.usd_cny
        if sale not in self._losses:
            shares = {
                supplier: self._share(offer, supply) for supplier, supply in self._supplies[model, at, channel].items()
            }
            compared = [Loss(share, supplier) for supplier, share in shares.items() if share is not None]
            loss = (max if line else min)(compared, key=lambda loss: loss.share, default=None)
            self._losses[sale] = loss if loss and loss.share < 1 else None
        return self._losses[sale]

    def _share(self, offer: Offer, supply: Supply) -> Fraction | None:
        least = self._least_share(offer.tariff, supply.tariff)
        if least is None or not supply.scale:
            return None
        return least * Fraction(offer.terms.factor) * Fraction(offer.usd_cny or ONE) / Fraction(supply.scale)

    def _latest(self, party: str, **narrowed: Any) -> list[str]:
        """The parties of one kind that made deals last. Looking at every one would stall each edit of a large site."""
        deals = self._deals.filter(**{f"{party}__isnull": False}, **narrowed)
        latest = deals.values(party).annotate(last=Max("id")).order_by("-last")[:MAX_SURVEYED_PARTIES]
        return sorted(row[party] for row in latest)

    def _member_of(self, plan_id: int | None) -> list[Vip]:
        return [Vip(0, plan_id, self._now, None)] if plan_id else []

    def _alike(self, names: Collection[str] | None) -> list[_Alike]:
        """A site may have thousands of models, but few ways of marking them up."""
        stored = PriceVersion.objects.all() if names is None else PriceVersion.objects.filter(model__name__in=names)
        by_model: dict[tuple[int, str], list[Any]] = defaultdict(list)
        for version in stored.values_list("model", "model__name", "effective_from", "fields", named=True):
            by_model[version[:2]].append(version)
        lines = (None, *self._book.line_factors)
        routers: list[Any] = [router for _receiver, router in routes_wanted.send(None)]
        route = routers[0] if routers else lambda model, line: None
        with_deals = set(self._deals.values_list("model", flat=True).distinct())
        alike: dict[Any, list[str]] = defaultdict(list)
        for (model_id, name), versions in by_model.items():
            later = schedule.starting_after(versions, self._now)
            marks = tuple(_mark_up(version.fields) for version in [schedule.in_force(versions, self._now), *later])
            changes_at = tuple(version.effective_from for version in later)
            channels = tuple(route(name, line) for line in lines)
            alike[changes_at, channels, marks, model_id in with_deals and model_id].append(name)
        return [
            _Alike(names, list(changes_at), dict(zip(lines, channels, strict=True)))
            for (changes_at, channels, *_rest), names in alike.items()
        ]


def _dearest_and_cheapest(supplies: dict[str | None, Supply]) -> dict[str | None, Supply]:
    """Of channels that scale the same prices, no other can be the worst or the best."""
    by_tariff: dict[Tariff, list[str | None]] = defaultdict(list)
    for channel in sorted(supplies, key=lambda channel: supplies[channel].scale):
        if supplies[channel].scale:
            by_tariff[supplies[channel].tariff].append(channel)
    return {channel: supplies[channel] for alike in by_tariff.values() for channel in (alike[0], alike[-1])}


def _mark_up(fields: schedule.Fields) -> str:
    """All that the share of cost depends on, where a model is bought and sold at its own list prices."""
    paid_for = [name for name, price in fields["prices"].items() if price != "0"]
    terms = [fields.get(name) for name in ("group", "multiplier", "currency", "time_multipliers")]
    return repr([terms, paid_for if fields.get("time_multipliers") else bool(paid_for)])


def _least_share(sold: Tariff, bought: Tariff) -> Fraction | None:
    """The least that any unit sells for against its cost, each in its own currency. None if nothing can be compared."""
    shares = []
    for call in _telling_calls(sold.definition, bought.definition):
        prices, costs = sold.rates(sold.rules(*call)), bought.rates(bought.rules(*call))
        for name in prices.keys() & costs.keys():
            if cost := Fraction(costs[name].unit_price):
                shares.append(Fraction(prices[name].unit_price) * Fraction(prices[name].time_multiplier) / cost)
    return min(shares, default=None)


def _telling_calls(*definitions: Definition) -> Iterator[tuple[Counters, Options, datetime]]:
    """A plain call, and one for each rule of either side."""
    yield {}, {}, SOME_MONDAY
    for definition in definitions:
        for window in (*definition.time_prices, *definition.time_multipliers):
            edges = {edge for span in window.spans() for edge in (span.start, span.stop)}
            yield from (({}, {}, SOME_MONDAY + timedelta(seconds=edge)) for edge in edges)
        for segment in definition.segments:
            yield {"input_text": segment.above + 1}, {}, SOME_MONDAY
        for tier in definition.tiers:
            yield _shortest(Lengths.of(tier)), {}, SOME_MONDAY
        for variant in definition.variants:
            options = {name: values[0] for name, values in tests_of(variant).items()}
            yield _shortest(Lengths.of(variant)), options, SOME_MONDAY


def _shortest(lengths: Lengths) -> Counters:
    output = lengths.output.start
    return {"input_text": max(lengths.input.start, lengths.total.start - output), "output_text": output}
