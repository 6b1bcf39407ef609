"""Reading all that decides what some payers can spend."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

import msgspec

from common import db
from ledger.books import Balances, Books
from wallets import holds, meters
from wallets.holds import HeldByAccount, HeldOnTeam, HoldRow
from wallets.meters import Reading, key_meter, member_meter
from wallets.payers import Allowance, Payer, wallets_of


class OpenCredit(msgspec.Struct, gc=False):
    """A credit that is live, that a live hold reserves, or that is a payer's allowance."""

    id: int
    wallet_id: int
    remaining_micro: int
    expires_at: datetime | None
    groups: list[str] | None
    allowance: str | None  # the reference of its span
    held_micro: int = 0
    unopened: Allowance | None = None  # set while no call has drawn on it, and so it is not stored


class Snapshot(msgspec.Struct):
    now: datetime
    cash: dict[int, int]  # by wallet id
    held_by_accounts: list[HeldByAccount]
    held_on_teams: list[HeldOnTeam]
    holds: list[HoldRow]
    readings: list[Reading]
    credits: list[OpenCredit]


_BALANCES = db.Lookup(Balances, "SELECT * FROM ledger_wallet WHERE id = ANY(%s::bigint[])")
_CREDIT = (
    "id, wallet_id, remaining_micro, expires_at, groups, CASE kind WHEN 'allowance' THEN reference END AS allowance"
)
_LIVE_HOLDS = (
    "SELECT request_id, credits FROM wallets_hold WHERE credits IS NOT NULL AND expires_at > statement_timestamp()"
)
_CREDITS = db.Lookup(
    OpenCredit,
    f"""
    SELECT {_CREDIT}, 0 AS held_micro FROM ledger_credit
    WHERE wallet_id = ANY(%s::bigint[]) AND has_money AND coalesce(expires_at, 'infinity') > statement_timestamp()
    UNION ALL
    SELECT credit.*, held_micro FROM (
        SELECT key::bigint AS credit_id, sum(value::bigint) AS held_micro FROM (
            {_LIVE_HOLDS} AND wallet_id = ANY(%s::bigint[])
            UNION {_LIVE_HOLDS} AND team_wallet_id = ANY(%s::bigint[]) AND team_micro > 0
        ) hold, jsonb_each_text(credits) GROUP BY 1
    ) held, LATERAL (SELECT {_CREDIT} FROM ledger_credit WHERE id = credit_id OFFSET 0) credit
    """,
)
_ALLOWANCES = db.Lookup(
    OpenCredit, f"SELECT {_CREDIT} FROM ledger_credit WHERE reference = ANY(%s::text[]) AND kind = 'allowance'"
)


def read(payers: Collection[Payer], key_ids: Iterable[int] = ()) -> Snapshot:
    """As of one instant, taking no lock. It is for looking only: nothing decided from it can be stored."""
    wallet_ids = wallets_of(payers)
    now, (balances, *found) = db.read_together(_BALANCES(wallet_ids), *_selects(payers, key_ids, (), wallet_ids))
    snapshot = _snapshot(now, {wallet.id: wallet for wallet in balances}, *found)
    _add_unopened(snapshot, payers, can_be_stored=False)
    return snapshot


def read_locked(
    books: Books,
    payers: Collection[Payer],
    key_ids: Iterable[int],
    request_ids: Collection[str],
    *others: db.Select | None,
) -> tuple[Snapshot, list[list[Any]]]:
    """Also gives the rows of the `others`, which share its round trip.

    This is a later statement than the lock: a part of the locking one would see rows from before its wait.
    """
    with_credit = [wallet.id for wallet in books.balances.values() if wallet.credit_micro]
    now, found = db.read_together(*others, *_selects(payers, key_ids, request_ids, with_credit))
    snapshot = _snapshot(now, books.balances, *found[len(others) :])
    _add_unopened(snapshot, payers, can_be_stored=True)
    return snapshot, found[: len(others)]


def _selects(
    payers: Collection[Payer], key_ids: Iterable[int], request_ids: Collection[str], with_credit: Collection[int]
) -> list[db.Select | None]:
    members = {(payer.wallet_id, payer.team_wallet_id) for payer in payers if payer.team_wallet_id}
    return [
        holds.BY_ACCOUNT({payer.wallet_id for payer in payers}),
        holds.BY_TEAM({team_wallet_id for _, team_wallet_id in members}),
        holds.BY_REQUEST(request_ids),
        meters.READINGS([*map(key_meter, key_ids), *(member_meter(*pair) for pair in members)]),
        _ALLOWANCES({payer.allowance.reference for payer in payers if payer.allowance}),
        _CREDITS(with_credit),
    ]


def _snapshot(now: datetime, balances: Mapping[int, Balances], *found: list[Any]) -> Snapshot:
    by_accounts, on_teams, by_request, readings, allowances, credits = found
    # A credit may be found more than once. The row that knows what is held of it comes last, and so stays.
    by_id = {credit.id: credit for credit in sorted(allowances + credits, key=lambda credit: credit.held_micro)}
    cash = {wallet_id: wallet.balance_micro for wallet_id, wallet in balances.items()}
    return Snapshot(now, cash, by_accounts, on_teams, by_request, readings, list(by_id.values()))


def _add_unopened(snapshot: Snapshot, payers: Iterable[Payer], *, can_be_stored: bool) -> None:
    spans = {payer.allowance.reference: (payer.wallet_id, payer.allowance) for payer in payers if payer.allowance}
    stored = {credit.allowance for credit in snapshot.credits} if spans else set()
    unopened = [(wallet_id, span) for wallet_id, span in spans.values() if span.reference not in stored]
    ids: Iterable[int] = range(-len(unopened), 0)
    if unopened and can_be_stored:
        _, (new_ids,) = db.read_together(db.new_ids("ledger_credit", len(unopened)))
        ids = [row.value for row in new_ids]
    snapshot.credits += [
        OpenCredit(id, wallet_id, span.amount_micro, span.expires_at, span.groups, span.reference, unopened=span)
        for id, (wallet_id, span) in zip(ids, unopened, strict=True)
    ]
