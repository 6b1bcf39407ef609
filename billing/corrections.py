"""Pricing a period's calls again. The work is done in batches, each a transaction that also records the progress."""

import math
import time
from collections import Counter, defaultdict
from datetime import datetime
from heapq import nlargest
from typing import NamedTuple

import msgspec
from django.db import transaction
from django.db.models import Q, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _
from msgspec.structs import asdict

from accounts.owners import find_account
from billing import call_log
from billing.amending import Amendments, load_histories, wallets_of_calls
from billing.deciding import overdraw_event
from billing.models import AmendmentKind, Call, Correction
from billing.repricing import Change, Repricer
from common import db
from common.errors import Conflict, Invalid
from ledger import events
from ledger.books import Books
from ledger.money import format_yuan
from pricing.models import PricedModel
from pricing.pricebook import current_pricebook
from wallets import snapshots
from wallets.credits import open_allowances
from wallets.funds import Funds
from wallets.snapshots import Snapshot
from wallets.sources import Leg, total

CORRECTED = "billing.correction"
CALLS_A_BATCH = 500  # their wallets stay locked for about a tenth of a second
SECONDS_WHILE_ASKED = 8  # then the worker takes over
SECONDS_A_ROUND = 60
_TERMS = ("reason", "start", "end", "model_id", "channel", "account_id", "collect")


class Sums(msgspec.Struct):
    calls: int = 0  # that change
    returned_micro: int = 0
    collected_micro: int = 0
    cost_change_micro: int = 0

    def add(self, change: Change) -> None:
        self.calls += 1
        self.returned_micro += change.returned_micro
        self.collected_micro += total(change.collected)
        self.cost_change_micro += change.cost_change_micro


class Preview(NamedTuple):
    correction: Correction  # not saved, with the figures that it would end with
    by_account: dict[str, Sums]

    def most_affected(self, count: int) -> list[tuple[str, Sums]]:
        return nlargest(
            count, self.by_account.items(), key=lambda each: each[1].returned_micro + each[1].collected_micro
        )


def draft(
    reference: str,
    reason: str,
    actor: str,
    start: datetime,
    end: datetime,
    *,
    model: str = "",
    channel: str = "",
    account: str = "",
    collect: bool = False,
) -> Correction:
    """A correction that is checked but not saved. Pass it to `preview` or `order`."""
    if not reason.strip():
        raise Invalid(_("A correction needs a reason."), "reason")
    if end <= start:
        raise Invalid(_("The period ends before it starts."), "to")
    found = current_pricebook().names.find(model) if model else None
    if model and not found:
        raise Invalid(_("No price is set for the model %r.") % model, "model")
    return Correction(
        reference=reference,
        reason=reason,
        actor=actor,
        start=start,
        end=end,
        created_at=db.now(),
        model=PricedModel.objects.get(pk=found[0]) if found else None,
        channel=channel,
        account=find_account(account) if account else None,
        collect=collect,
    )


def preview(correction: Correction, seconds: float = math.inf) -> Preview:
    """What it would do if nothing else happened meanwhile. It takes no lock and writes nothing.

    If the time runs out, fewer calls are `examined` than are `matching`.
    """
    deadline = time.monotonic() + seconds
    by_account: defaultdict[str, Sums] = defaultdict(Sums)
    taken: Counter[str] = Counter()  # by earlier batches, from each source
    correction.matching = _matching(correction).count()
    while calls := _next_batch(correction):
        repricer = Repricer(correction, calls)
        snapshot = snapshots.read([repricer.payer_of(call) for call in calls] if correction.collect else [])
        funds, names = Funds(snapshot), _names_of_sources(snapshot)
        funds.take([Leg(*source, taken[name]) for source, name in names.items() if taken[name]])
        changes = list(repricer.changes(funds))
        for change in changes:
            by_account[change.call.account_id].add(change)
            for leg in change.collected:
                taken[names[leg.wallet_id, leg.credit_id]] += leg.micro
        _advance(correction, calls, changes, repricer)
        if time.monotonic() > deadline:
            break
    return Preview(correction, dict(by_account))


def _names_of_sources(snapshot: Snapshot) -> dict[tuple[int, int | None], str]:
    """By wallet and credit. An allowance that is not stored yet has another id in each snapshot, but the same name."""
    names: dict[tuple[int, int | None], str] = {(wallet_id, None): f"cash {wallet_id}" for wallet_id in snapshot.cash}
    return names | {(each.wallet_id, each.id): each.allowance or f"credit {each.id}" for each in snapshot.credits}


def order(correction: Correction, seconds: float | None = None) -> Correction:
    """Carry it out, for a few seconds at most: the worker finishes a large one. Each reference is carried out once."""
    with transaction.atomic():
        db.advisory_lock(f"correction {correction.reference}")
        first = Correction.objects.filter(reference=correction.reference).first()
        if first is None:
            correction.matching = _matching(correction).count()
            correction.save()
        elif any(getattr(first, name) != getattr(correction, name) for name in _TERMS):
            raise Conflict(_("This reference was already used for another correction."), "reference")
    return _work_on((first or correction).pk, SECONDS_WHILE_ASKED if seconds is None else seconds)


def go_on() -> None:
    """Finish what was too large to do at once, or was cut short by a crash."""
    for pk in Correction.objects.filter(finished_at=None).order_by("pk").values_list("pk", flat=True):
        _work_on(pk, SECONDS_A_ROUND)


def _work_on(pk: int, seconds: float) -> Correction:
    deadline = time.monotonic() + seconds
    correction = _do_a_batch(pk)
    while not correction.finished_at and time.monotonic() < deadline:
        correction = _do_a_batch(pk)
    return correction


@transaction.atomic
def _do_a_batch(pk: int) -> Correction:
    db.advisory_lock(f"correcting {pk}")  # unlike a row lock, it is granted in turn
    correction = Correction.objects.get(pk=pk)
    if correction.finished_at:
        return correction
    calls = _next_batch(correction)
    if calls:
        repricer = Repricer(correction, calls)
        _advance(correction, calls, _amend(correction, repricer), repricer)
    if len(calls) < CALLS_A_BATCH:
        _finish(correction)
    correction.save()
    return correction


def _amend(correction: Correction, repricer: Repricer) -> list[Change]:
    # Most of the work is done before the lock, and only wallets whose calls change are locked at all.
    calls = [change.call for change in repricer.changes(None)]
    if not calls:
        return []
    prefetch_related_objects(calls, "account")
    books = Books(wallets_of_calls(calls))
    amendments = Amendments(books, calls)
    payers = [repricer.payer_of(call) for call in calls] if correction.collect else []
    snapshot, _others = snapshots.read_locked(books, payers, (), ())
    changes = list(repricer.changes(Funds(snapshot), calls))
    open_allowances(books, snapshot.credits, (leg for change in changes for leg in change.collected))
    overdraws = []
    for change in changes:
        call, collected = change.call, total(change.collected)
        amendments.add(
            call,
            AmendmentKind.CORRECTION,
            correction.reference,
            correction.reason,
            correction.actor,
            returned_micro=change.returned_micro,
            collected=change.collected,
            restated=change.restated,
        )
        if collected < change.rise_micro:
            overdraws.append(overdraw_event(call, call.model.name, change.rise_micro, collected))
    amendments.save(events.log_many(overdraws))
    return changes


def _matching(correction: Correction) -> QuerySet[Call]:
    """Calls that are settled after the correction was ordered have its prices already."""
    calls = Call.objects.filter(
        occurred_at__gte=correction.start, occurred_at__lt=correction.end, settled_at__lte=correction.created_at
    )
    named = {"model_id": correction.model_id, "account_id": correction.account_id}
    calls = calls.filter(**{name: value for name, value in named.items() if value})
    return calls.filter(call_log.of_channel(correction.channel)) if correction.channel else calls


def _next_batch(correction: Correction) -> list[Call]:
    calls = _matching(correction)
    if correction.done_at:
        later = Q(occurred_at__gt=correction.done_at) | Q(id__gt=correction.done_id)
        calls = calls.filter(later, occurred_at__gte=correction.done_at)
    batch = list(calls.prefetch_related("team", "model").order_by("occurred_at", "id")[:CALLS_A_BATCH])
    load_histories(batch)
    return batch


def _advance(correction: Correction, calls: list[Call], changes: list[Change], repricer: Repricer) -> None:
    correction.done_at, correction.done_id = calls[-1].occurred_at, calls[-1].pk
    correction.examined += len(calls)
    correction.unpriceable += repricer.unpriceable
    sums = Sums()
    for change in changes:
        sums.add(change)
    for name, figure in asdict(sums).items():
        setattr(correction, name, getattr(correction, name) + figure)


def _finish(correction: Correction) -> None:
    correction.finished_at = db.now()
    detail = {
        "reference": correction.reference,
        "reason": correction.reason,
        "calls": correction.calls,
        "collected": format_yuan(correction.collected_micro),
        "cost_change": format_yuan(correction.cost_change_micro),
    }
    about = {"account": correction.account_id or "", "model": correction.model.name if correction.model else ""}
    events.log(CORRECTED, correction.actor, amount_micro=correction.returned_micro, detail=detail, **about)
