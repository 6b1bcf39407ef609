"""Who would pay less than a call costs the site. Every door that saves a price, plan, discount or deal asks here.

    with below_cost.watch(models=["gpt-5"]) as warnings:
        update_model(...)

When the block has ended, `warnings` has a sentence for each kind of customer that the change puts below cost, or
further below it. `rehearse` gives the same sentences and saves nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from math import floor
from typing import Literal, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.models import Account
from common import db
from pricing import schedule
from pricing.definition import Definition
from pricing.models import Membership, Plan, PricedModel
from pricing.pricebook import PriceBook, current_pricebook
from pricing.tariff import ONE, Rules, Tariff

MAX_WARNINGS = 12
MAX_NAMES = 3

Shares = dict[str, Fraction]  # for each model that is sold below cost, the least share of the cost that is paid


class Buyer(NamedTuple):
    kind: Literal["standard", "plan", "account"]
    name: str


@contextmanager
def watch(models: Collection[str] | None = None, accounts: Collection[str] | None = None) -> Iterator[list[str]]:
    """Name the `models` or the `accounts` that the change is confined to, if it is, to save looking at the others."""
    warnings: list[str] = []
    before = _losses(models, accounts)
    yield warnings
    warnings += _sentences(before, _losses(models, accounts))


def watch_account(account: str, changed: Collection[str]) -> AbstractContextManager[list[str]]:
    """As `watch`, for a change to these fields of one account. Most such changes touch no price, and cost nothing."""
    return watch(accounts=[account]) if "discount" in changed else nullcontext([])


def rehearse(
    change: Callable[[], object], models: Collection[str] | None = None, accounts: Collection[str] | None = None
) -> list[str]:
    """Make the change, see what it does, and roll it back."""
    with transaction.atomic():
        with watch(models, accounts) as warnings:
            change()
        transaction.set_rollback(True)
    return warnings


def _losses(models: Collection[str] | None, accounts: Collection[str] | None) -> dict[Buyer, Shares]:
    now, book = db.now(), current_pricebook()
    goods = [(name, definition, _least_time_multiplier(definition)) for name, definition in _on_sale(models, now)]
    by_terms: dict[tuple[int | None, Decimal], Shares] = {}
    losses: dict[Buyer, Shares] = {}
    for buyer, plan_id, discount in _buyers(accounts, now):
        if (plan_id, discount) not in by_terms:
            by_terms[plan_id, discount] = _shares(book, goods, plan_id, discount)
        losses[buyer] = by_terms[plan_id, discount]
    return losses


def _shares(
    book: PriceBook, goods: list[tuple[str, Definition, Decimal]], plan_id: int | None, discount: Decimal
) -> Shares:
    shares: Shares = {}
    for name, definition, time_multiplier in goods:
        share = book.terms(definition, plan_id, discount).factor * time_multiplier
        if share < shares.get(name, 1):
            shares[name] = Fraction(share)
    return shares


def _on_sale(names: Collection[str] | None, now: datetime) -> Iterator[tuple[str, Definition]]:
    models = PricedModel.objects.prefetch_related("versions")
    for model in models if names is None else models.filter(name__in=names):
        versions = list(model.versions.all())
        for version in [schedule.in_force(versions, now), *schedule.starting_after(versions, now)]:
            if any((definition := version.definition).prices.values()):
                yield model.name, definition


def _least_time_multiplier(definition: Definition) -> Decimal:
    tariff = Tariff(definition)
    windows = [None, *range(len(definition.time_multipliers))]
    rates = [rate for window in windows for rate in tariff.rates(Rules(multiplier_window=window)).values()]
    return min((Decimal(rate.time_multiplier) for rate in rates), default=ONE)


def _buyers(accounts: Collection[str] | None, now: datetime) -> Iterator[tuple[Buyer, int | None, Decimal]]:
    discounted = Account.objects.filter(discount__lt=1)
    if accounts is None:
        yield Buyer("standard", ""), None, ONE
        yield from ((Buyer("plan", name), pk, ONE) for pk, name in Plan.objects.values_list("pk", "name"))
    else:
        discounted = discounted.filter(pk__in=accounts)
    live = Membership.objects.filter(Q(ends_at=None) | Q(ends_at__gt=now), account__in=discounted)
    plans = dict(live.order_by("starts_at", "id").values_list("account", "plan"))
    for name, discount in discounted.order_by("pk").values_list("pk", "discount"):
        yield Buyer("account", name), plans.get(name), discount


def _sentences(before: dict[Buyer, Shares], after: dict[Buyer, Shares]) -> list[str]:
    # Buyers on the same terms share one object, so thousands of accounts cost one comparison.
    alike: dict[tuple[str, int, int], list[Buyer]] = defaultdict(list)
    for buyer, shares in after.items():
        alike[buyer.kind, id(before.get(buyer)), id(shares)].append(buyer)
    sentences = []
    for buyers in alike.values():
        earlier = before.get(buyers[0], {})
        if worse := {model: share for model, share in after[buyers[0]].items() if share < earlier.get(model, 1)}:
            sentences.append(_sentence(buyers, worse))
    if len(sentences) > MAX_WARNINGS:
        sentences[MAX_WARNINGS:] = [_("The same holds for %d more kinds of customer.") % len(sentences[MAX_WARNINGS:])]
    return sentences


def _sentence(buyers: list[Buyer], shares: Shares) -> str:
    kinds = {
        "standard": _("Customers with no plan"),
        "plan": _("Members of the plan %(names)s"),
        "account": _("The account %(names)s"),
    }
    return _("%(who)s would pay as little as %(percent)s%% of cost for %(models)s.") % {
        "who": kinds[buyers[0].kind] % {"names": _listed([buyer.name for buyer in buyers])},
        "percent": f"{floor(min(shares.values()) * 1000) / 10:g}",
        "models": _listed(sorted(shares, key=lambda model: (shares[model], model))),
    }


def _listed(names: list[str]) -> str:
    first = ", ".join(names[:MAX_NAMES])
    if len(names) <= MAX_NAMES:
        return first
    return _("%(names)s and %(count)d more") % {"names": first, "count": len(names) - MAX_NAMES}
