"""Which wallet pays, and how much is free to spend. Decides in memory; the caller reads and writes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime

import msgspec
from django.utils import timezone

from accounts.models import Account, PayFrom
from common import db
from wallets import holds, meters
from wallets.holds import Held, HeldOnTeam, HoldRow
from wallets.meters import Meters, Reading, key_meter, member_meter

_TEAM_FIRST = PayFrom.TEAM.value


class Payer(msgspec.Struct, kw_only=True, gc=False):
    """What spending needs to know about an account."""

    id: str
    wallet_id: int
    team_wallet_id: int | None = None
    pay_from: str = _TEAM_FIRST
    team_cap_micro: int | None = None
    team_cap_period: str = ""

    @classmethod
    def of(cls, account: Account) -> "Payer":
        return Payer(
            id=account.pk,
            wallet_id=account.wallet_id,
            team_wallet_id=account.team.wallet_id if account.team else None,
            pay_from=account.pay_from,
            team_cap_micro=account.team_cap_micro,
            team_cap_period=account.team_cap_period,
        )


class Key(msgspec.Struct, gc=False):
    id: int
    digest: str
    account_id: str
    revoked_at: datetime | None
    expires_at: datetime | None
    cap_micro: int | None
    cap_period: str


class _Balance(msgspec.Struct):
    id: int
    balance_micro: int


_BALANCES = db.Lookup(_Balance, "SELECT id, balance_micro FROM ledger_wallet WHERE id = ANY(%s::bigint[])")


def wallets_of(payers: Iterable[Payer]) -> set[int]:
    return {wallet_id for payer in payers for wallet_id in (payer.wallet_id, payer.team_wallet_id) if wallet_id}


class Funds:
    """Some payers' balances, live holds and meters."""

    @staticmethod
    def selects(
        payers: Collection[Payer], key_ids: Iterable[int], request_ids: Collection[str]
    ) -> list[db.Select | None]:
        """What to read, in the order that the constructor takes it.

        With wallets locked, read in a later statement: a part of the locking one would see rows from before its wait.
        """
        members = {(payer.wallet_id, payer.team_wallet_id) for payer in payers if payer.team_wallet_id}
        return [
            holds.BY_ACCOUNT({payer.wallet_id for payer in payers}),
            holds.BY_TEAM({team_wallet_id for _, team_wallet_id in members}),
            holds.BY_REQUEST(request_ids),
            meters.READINGS([*map(key_meter, key_ids), *(member_meter(*pair) for pair in members)]),
        ]

    def __init__(
        self,
        now: datetime,
        balances: dict[int, int],
        by_account: list[Held],
        by_team: list[HeldOnTeam],
        by_request: list[HoldRow],
        readings: list[Reading],
    ) -> None:
        self.now, self.today = now, timezone.localdate(now, timezone.get_default_timezone())
        self.balances = balances
        self.meters = Meters(readings)
        self.holds = {hold.request_id: hold for hold in by_request}
        self._stored = set(self.holds)
        self._placed: dict[str, HoldRow] = {}
        self._ended: list[str] = []
        self._held: defaultdict[int | str, int] = defaultdict(int)  # by wallet id, and by meter name
        for held in by_account:
            self._count(held, 1)
        self._held.update((held.team_wallet_id, held.team_micro) for held in by_team)

    def can_reach(self, payer: Payer) -> bool:
        """False if one of the payer's wallets could not be locked."""
        return payer.wallet_id in self.balances and (not payer.team_wallet_id or payer.team_wallet_id in self.balances)

    def available(self, payer: Payer, key: Key | None = None) -> int:
        """What a new call may count on: balances less live holds, within the member's cap and the key's."""
        free = self._team_allowance(payer) + self._unheld(payer.wallet_id)
        if key is None or key.cap_micro is None:
            return free
        return min(free, self._left_of(key.cap_micro, key.cap_period, key_meter(key.id)))

    def hold(self, request_id: str, payer: Payer, key: Key | None, micro: int, expires_at: datetime) -> None:
        """Reserve `micro`, which must be available."""
        team, personal = _in_order(payer, micro, self._team_allowance(payer), self._unheld(payer.wallet_id))
        self.restore(
            HoldRow(
                payer.wallet_id, payer.team_wallet_id, key.id if key else None, personal, team, request_id, expires_at
            )
        )

    def restore(self, hold: HoldRow) -> None:
        self.holds[hold.request_id] = self._placed[hold.request_id] = hold
        self._count(hold, 1)

    def end_hold(self, request_id: str, payer: Payer) -> HoldRow | None:
        """End the payer's hold under this id, and return it if it was live."""
        hold = self.holds.get(request_id)
        if hold is None:
            return None
        is_live = hold.expires_at > self.now
        if is_live and hold.wallet_id != payer.wallet_id:
            return None
        del self.holds[request_id]
        self._placed.pop(request_id, None)
        if request_id in self._stored:
            self._ended.append(request_id)
        if not is_live:
            return None
        self._count(hold, -1)
        return hold

    def split(self, payer: Payer, due: int) -> tuple[int, int]:
        """How much of `due` the team's wallet and the personal one pay. What is left over is overdraw."""
        personal_balance = self.balances[payer.wallet_id]
        if not payer.team_wallet_id:
            return 0, min(due, personal_balance)
        unheld = self._unheld(payer.wallet_id)
        team = personal = 0
        # The call was served, so the cap and then other calls' holds give way before anything is written off.
        for team_limit, personal_limit in (
            (self._team_allowance(payer), unheld),
            (self._unheld(payer.team_wallet_id), unheld),
            (self.balances[payer.team_wallet_id], personal_balance),
        ):
            more_team, more_personal = _in_order(payer, due, team_limit - team, personal_limit - personal)
            team, personal, due = team + more_team, personal + more_personal, due - more_team - more_personal
            if not due:
                break
        return team, personal

    def count_spending(self, payer: Payer, key_id: int | None, team: int, personal: int, day: date) -> None:
        # A clock that runs a little ahead must not start tomorrow's count, and so wipe today's, before midnight.
        self.meters.add_call(payer.wallet_id, payer.team_wallet_id, key_id, team, personal, min(day, self.today))

    def ended_holds(self) -> db.Write:
        return db.Write(holds.DELETE, self._ended)

    def placed_holds(self) -> db.Write:
        return db.Write(holds.INSERT, [self._placed[request_id] for request_id in sorted(self._placed)])

    def _count(self, held: Held, sign: int) -> None:
        self._held[held.wallet_id] += sign * held.personal_micro
        if held.team_wallet_id:
            self._held[held.team_wallet_id] += sign * held.team_micro
            self._held[member_meter(held.wallet_id, held.team_wallet_id)] += sign * held.team_micro
        if held.key_id:
            self._held[key_meter(held.key_id)] += sign * (held.personal_micro + held.team_micro)

    def _unheld(self, wallet_id: int) -> int:
        return max(self.balances[wallet_id] - self._held.get(wallet_id, 0), 0)

    def _team_allowance(self, payer: Payer) -> int:
        if not payer.team_wallet_id:
            return 0
        unheld = self._unheld(payer.team_wallet_id)
        if payer.team_cap_micro is None:
            return unheld
        meter = member_meter(payer.wallet_id, payer.team_wallet_id)
        return min(unheld, self._left_of(payer.team_cap_micro, payer.team_cap_period, meter))

    def _left_of(self, cap_micro: int, period: str, meter: str) -> int:
        return max(cap_micro - self.meters.spent(meter, period, self.today) - self._held.get(meter, 0), 0)


def read_funds(payers: Collection[Payer], key_ids: Iterable[int] = (), *, count_holds: bool = True) -> Funds:
    """The payers' funds as of one instant, taking no lock."""
    *held, readings = Funds.selects(payers, key_ids, ())
    held = held if count_holds else [None for _ in held]
    now, (balances, *rest) = db.read_together(_BALANCES(wallets_of(payers)), *held, readings)
    return Funds(now, {row.id: row.balance_micro for row in balances}, *rest)


def _in_order(payer: Payer, micro: int, team_limit: int, personal_limit: int) -> tuple[int, int]:
    if payer.pay_from == _TEAM_FIRST:
        team = min(micro, team_limit)
        return team, min(micro - team, personal_limit)
    personal = min(micro, personal_limit)
    return min(micro - personal, team_limit), personal
