"""Moving calls to the channel that really served them. Their cost follows, and their bills stay as they are."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import transaction

from billing.amending import Amendments, wallets_of_calls
from billing.callers import Callers
from billing.models import HISTORY, AmendmentKind, Call
from billing.repricing import cost_columns, price_again
from common.errors import Refusal
from ledger.books import Books
from pricing.buyers import Buyer


class Move(NamedTuple):
    call: Call
    restated: dict[str, Any]  # the columns of its charge that change
    problem: str = ""  # why it cannot be priced, and so stays where it is


def preview(channels: Mapping[int, str]) -> list[Move]:
    """`channels` is by the call's id. A call that has its channel already is left out."""
    return list(_moves(_calls(channels), channels))


@transaction.atomic
def restate(channels: Mapping[int, str], reference: str, reason: str, actor: str) -> list[Move]:
    """The calls' wallets stay locked until the transaction ends, so give a few hundred at a time."""
    calls = _calls(channels)
    amendments = Amendments(Books(wallets_of_calls(calls)), calls)
    moves = list(_moves(calls, channels))
    for call, restated, problem in moves:
        if not problem:
            amendments.add(call, AmendmentKind.RESTATEMENT, reference, reason, actor, restated=restated)
    amendments.save()
    return moves


def _calls(channels: Mapping[int, str]) -> list[Call]:
    return list(Call.objects.filter(pk__in=channels).prefetch_related(HISTORY, "account", "team", "model"))


def _moves(calls: Sequence[Call], channels: Mapping[int, str]) -> Iterator[Move]:
    callers = Callers({call.account_id for call in calls})
    callers.load_deals(set(channels.values()))
    for call in calls:
        channel = channels[call.pk]
        if call.latest.channel == channel:
            continue
        customer = callers.customer(call.account_id)
        buyer = Buyer(customer.id, call.team_id, customer.discount, customer.memberships)
        try:
            yield Move(call, cost_columns(price_again(call, buyer, callers.book, channel)) | {"channel": channel})
        except Refusal as refusal:
            yield Move(call, {}, refusal.message)
