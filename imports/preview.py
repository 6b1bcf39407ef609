"""What an import would do, worked out before anything is written."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from django.db import OperationalError, transaction
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected, LockNotAvailable

from common.errors import Refusal
from pricing import below_cost

# Few enough that a live call waits only briefly for a wallet that the import has locked.
CHANGES_A_TRANSACTION = 200

Writer = Callable[[Sequence[Any], str], None]  # takes the items of several changes, and the actor


class Change(NamedTuple):
    subject: str
    description: str
    write: Writer
    item: Any
    sets_prices: bool = False


class Remark(NamedTuple):
    subject: str
    text: str


@dataclass
class Preview:
    changes: list[Change] = field(default_factory=list)
    not_taken: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # each needs the operator's express consent
    totals: list[Remark] = field(default_factory=list)
    unchanged: int = 0

    def change(
        self, subject: str, description: str, action: Callable[[str], object], *, sets_prices: bool = False
    ) -> None:
        """Plan a change that is one call, given the actor."""
        self.changes.append(Change(subject, description, _call_each, action, sets_prices))

    def note(self, subject: str, text: str) -> None:
        self.notes.append(Remark(subject, text))

    def leave_out(self, subject: str, cause: str) -> None:
        self.not_taken.append(Remark(subject, cause))

    @contextmanager
    def row(self, subject: str) -> Iterator[None]:
        """A refusal inside leaves this row out, and the import goes on."""
        try:
            yield
        except Refusal as refusal:
            self.leave_out(subject, refusal.problem.message)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr([self.warnings, *(change[:2] for change in self.changes)]).encode()).hexdigest()

    def sales_below_cost(self, models: Collection[str] | None = None) -> list[str]:
        """Who would pay less than cost for these models, or for any, once the changes are made."""
        repricing = Preview([change for change in self.changes if change.sets_prices])
        return below_cost.rehearse(lambda: repricing.apply("rehearsal"), models) if repricing.changes else []

    def apply(self, actor: str, advance: Callable[[int], object] = lambda done: None) -> list[Remark]:
        """Make the changes in order. Answers those that were refused after all."""
        refused = []
        for _write, alike in groupby(self.changes, lambda change: change.write):
            changes = list(alike)
            for start in range(0, len(changes), CHANGES_A_TRANSACTION):
                some = changes[start : start + CHANGES_A_TRANSACTION]
                refused += _write_all(some, actor)
                advance(len(some))
        return refused


def _write_all(changes: Sequence[Change], actor: str) -> list[Remark]:
    try:
        with transaction.atomic():
            changes[0].write([change.item for change in changes], actor)
    except Refusal as refusal:
        cause = refusal.message
    except OperationalError as error:
        if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
            raise
        cause = _("Another transaction was in the way. Run the import again.")
    else:
        return []
    if len(changes) == 1:
        return [Remark(changes[0].subject, cause)]
    return [remark for change in changes for remark in _write_all([change], actor)]


def _call_each(actions: Sequence[Callable[[str], object]], actor: str) -> None:
    for action in actions:
        action(actor)
