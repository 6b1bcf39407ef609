"""Who would pay less than a call costs the site. Pages and imports ask here before they save a change.

    with below_cost.watch(models=["gpt-5"]) as warnings:
        update_model(...)

When the block has ended, `warnings` has a sentence for each kind of customer that the change puts below cost, or
further below it. `rehearse` gives the same sentences and saves nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from math import floor

from django.db import transaction
from django.utils.translation import gettext as _

from pricing.losses import STANDARD, Losses, Party, Sale, losses_by_party

MAX_WARNINGS = 12
MAX_NAMES = 3


@contextmanager
def watch(models: Collection[str] | None = None, accounts: Collection[str] | None = None) -> Iterator[list[str]]:
    """Name the `models` or the `accounts` that the change is confined to, if it is, to save looking at the others."""
    warnings: list[str] = []
    before = losses_by_party(models, accounts)
    yield warnings
    warnings += _sentences(before, losses_by_party(models, accounts))


def rehearse(
    change: Callable[[], object], models: Collection[str] | None = None, accounts: Collection[str] | None = None
) -> list[str]:
    """Make the change, see what it does, and roll it back."""
    with transaction.atomic():
        with watch(models, accounts) as warnings:
            change()
        transaction.set_rollback(True)
    return warnings


def _sentences(before: dict[Party, Losses], after: dict[Party, Losses]) -> list[str]:
    # Parties on the same terms share one object, so thousands of accounts cost one comparison.
    alike: dict[tuple[str, int, int], list[Party]] = defaultdict(list)
    for party, losses in after.items():
        alike[party.kind, id(before.get(party)), id(losses)].append(party)
    sentences = []
    for parties in alike.values():
        party = parties[0]
        earlier = before.get(party, before[STANDARD])
        everyones = {} if party == STANDARD else after[STANDARD]
        worse = {
            sale: loss
            for sale, loss in after[party].items()
            if (sale not in earlier or loss.share < earlier[sale].share) and loss != everyones.get(sale)
        }
        if worse:
            sentences.append(_sentence(parties, worse))
    if len(sentences) > MAX_WARNINGS:
        sentences[MAX_WARNINGS:] = [_("The same holds for %d more kinds of customer.") % len(sentences[MAX_WARNINGS:])]
    return sentences


def _sentence(parties: list[Party], losses: Losses) -> str:
    kinds = {
        "standard": _("Customers with no plan"),
        "plan": _("Members of the plan %(names)s"),
        "account": _("The account %(names)s"),
        "team": _("Members of the team %(names)s"),
    }
    sales = sorted(losses, key=lambda sale: (losses[sale].share, sale.model, sale.line or ""))
    worst = losses[sales[0]]
    sentence = _("%(who)s would pay as little as %(percent)s%% of cost for %(models)s.") % {
        "who": kinds[parties[0].kind] % {"names": _listed([party.name for party in parties])},
        "percent": f"{floor(worst.share * 1000) / 10:g}",
        "models": _listed(list(map(_sale_text, sales))),
    }
    if worst.channel:
        sentence += " " + _("That is the cost on the channel %s.") % worst.channel
    return sentence


def _sale_text(sale: Sale) -> str:
    return _("%(model)s on the line %(line)s") % sale._asdict() if sale.line else sale.model


def _listed(names: list[str]) -> str:
    first = ", ".join(names[:MAX_NAMES])
    if len(names) <= MAX_NAMES:
        return first
    return _("%(names)s and %(count)d more") % {"names": first, "count": len(names) - MAX_NAMES}
