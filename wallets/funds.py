"""What each payer can spend, and from which sources. Funds is pure: it works on its own copy of a snapshot."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any

from django.utils import timezone
from msgspec.structs import replace

from accounts.models import Owner
from wallets import snapshots
from wallets.holds import Held, HoldRow
from wallets.meters import Meters, key_meter, member_meter
from wallets.payers import Key, Payer
from wallets.snapshots import OpenCredit, Snapshot
from wallets.sources import Leg, Shares, allocate, total

NO_GROUP = ""  # for a call that names no model, or a model in no group
ANY_GROUP = None  # for a page that shows all that a customer has
_NEVER = datetime.max.replace(tzinfo=UTC)


class Funds:
    def __init__(self, snapshot: Snapshot) -> None:
        self.now = snapshot.now
        self.today = timezone.localdate(self.now, timezone.get_default_timezone())
        self.cash = dict(snapshot.cash)
        self.meters = Meters(snapshot.readings)
        self.holds = {hold.request_id: hold for hold in snapshot.holds}
        self._credits: dict[int, list[OpenCredit]] = {}  # by wallet id, in the order that they pay
        for credit in sorted(snapshot.credits, key=lambda credit: (credit.expires_at or _NEVER, credit.id)):
            self._credits.setdefault(credit.wallet_id, []).append(credit)
        self._remaining = {credit.id: credit.remaining_micro for credit in snapshot.credits}
        self._held_of_credit = defaultdict(int, {credit.id: credit.held_micro for credit in snapshot.credits})
        self._held: defaultdict[int | str, int] = defaultdict(int)  # by wallet id, and by meter name
        self._live_holds: defaultdict[int, int] = defaultdict(int)  # by personal wallet id
        for held in snapshot.held_by_accounts:
            self._count(held, 1)
            self._live_holds[held.wallet_id] += held.holds
        self._held.update((held.team_wallet_id, held.team_micro) for held in snapshot.held_on_teams)

    def can_reach(self, payer: Payer) -> bool:
        """False if one of the payer's wallets could not be locked."""
        return payer.wallet_id in self.cash and (not payer.team_wallet_id or payer.team_wallet_id in self.cash)

    def free_sources(self, payer: Payer, group: str | None, own: HoldRow | None = None) -> Iterator[Leg]:
        """What no other call holds, within the member's cap. `own` is the call's hold, which has been ended."""
        for wallet_id in payer.wallet_ids:
            unheld = self._unheld(wallet_id, payer, group, own)
            if wallet_id == payer.team_wallet_id and payer.team_cap_micro is not None:
                meter = member_meter(payer.wallet_id, wallet_id)
                unheld = allocate(unheld, self._left_of(payer.team_cap_micro, payer.team_cap_period, meter))
            yield from unheld

    def available(
        self, payer: Payer, key: Key | None = None, group: str | None = ANY_GROUP, own: HoldRow | None = None
    ) -> int:
        """What a new call may count on, within the key's cap too."""
        free = total(self.free_sources(payer, group, own))
        if key is None or key.cap_micro is None:
            return free
        return min(free, self._left_of(key.cap_micro, key.cap_period, key_meter(key.id)))

    def available_but_for_holds(self, payer: Payer, key: Key | None, group: str, own: HoldRow | None) -> int:
        """What `available` would be if no other call were under way."""
        free = 0
        for wallet_id in payer.wallet_ids:
            balance = total(self._balances(wallet_id, payer, group, own))
            if wallet_id == payer.team_wallet_id and payer.team_cap_micro is not None:
                meter = member_meter(payer.wallet_id, wallet_id)
                balance = min(balance, self._unspent(payer.team_cap_micro, payer.team_cap_period, meter))
            free += balance
        if key is None or key.cap_micro is None:
            return free
        return min(free, self._unspent(key.cap_micro, key.cap_period, key_meter(key.id)))

    def live_holds(self, payer: Payer) -> int:
        return self._live_holds[payer.wallet_id]

    def live_credits(self, wallet_id: int, payer: Payer) -> list[tuple[OpenCredit, int]]:
        """The wallet's credits that a new call could use, each with what remains of it, held or not."""
        remaining = {leg.credit_id: leg.micro for leg in self._credit_balances(wallet_id, payer, ANY_GROUP, None)}
        return [(credit, remaining[credit.id]) for credit in self._credits.get(wallet_id, ()) if credit.id in remaining]

    def credit(self, wallet_id: int, payer: Payer) -> int:
        return total(self._credit_balances(wallet_id, payer, ANY_GROUP, None))

    def has_credit(self, payer: Payer, group: str, own: HoldRow | None) -> bool:
        return any(self._credit_balances(wallet_id, payer, group, own) for wallet_id in payer.wallet_ids)

    def unheld_cash(self, wallet_id: int) -> int:
        held = self._held.get(wallet_id, 0)
        # What a hold reserved on a credit that no longer has it will fall on cash.
        for credit in self._credits.get(wallet_id, ()) if held else ():
            held -= min(self._held_of_credit[credit.id], self._remaining[credit.id])
        return max(self.cash[wallet_id] - held, 0)

    def hold(
        self,
        request_id: str,
        payer: Payer,
        key: Key | None,
        legs: Sequence[Leg],
        expires_at: datetime,
        call: dict[str, Any] | None = None,
    ) -> None:
        shares, key_id = Shares.of(legs, payer.wallet_id), key.id if key else None
        credits = {leg.credit_id: leg.micro for leg in legs if leg.credit_id} or None
        self.restore(
            HoldRow(
                payer.wallet_id,
                payer.team_wallet_id,
                key_id,
                shares.personal,
                shares.team,
                request_id,
                expires_at,
                payer,
                credits,
                call,
            )
        )

    def restore(self, hold: HoldRow) -> None:
        self.holds[hold.request_id] = hold
        self._count_hold(hold, 1)

    def end_hold(self, request_id: str, payer: Payer) -> HoldRow | None:
        """End the payer's hold under this id, and return it if it was live. Another account's live hold stands."""
        hold = self.holds.get(request_id)
        if hold is None:
            return None
        if hold.expires_at <= self.now:
            del self.holds[request_id]
        elif hold.wallet_id == payer.wallet_id:
            self._count_hold(self.holds.pop(request_id), -1)
            return hold
        return None

    def pay(
        self, payer: Payer, group: str, due_micro: int, own: HoldRow | None, spare_holds: bool = False
    ) -> list[Leg]:
        """Take what is due for a served call. What the legs do not cover is overdraw."""
        legs = self.take(allocate(self.free_sources(payer, group, own), due_micro))
        if short := due_micro - total(legs):
            # The call was served, so the cap and then other calls' holds give way before anything is written off.
            for sources in [self._unheld] if spare_holds else [self._unheld, self._balances]:
                for wallet_id in payer.wallet_ids:
                    more = self.take(allocate(sources(wallet_id, payer, group, _less(own, legs)), short))
                    legs, short = legs + more, short - total(more)
        return legs

    def take(self, legs: list[Leg]) -> list[Leg]:
        for leg in legs:
            if leg.credit_id:
                self._remaining[leg.credit_id] -= leg.micro
            else:
                self.cash[leg.wallet_id] -= leg.micro
        return legs

    def count_spending(self, payer: Payer, key_id: int | None, paid: Shares, day: date) -> None:
        # A clock that runs a little ahead must not start tomorrow's count, and so wipe today's, before midnight.
        day = min(day, self.today)
        self.meters.add_call(payer.wallet_id, payer.team_wallet_id, key_id, paid.team, paid.personal, day)

    def _balances(self, wallet_id: int, payer: Payer, group: str | None, own: HoldRow | None) -> list[Leg]:
        return [*self._credit_balances(wallet_id, payer, group, own), Leg(wallet_id, None, self.cash[wallet_id])]

    def _unheld(self, wallet_id: int, payer: Payer, group: str | None, own: HoldRow | None) -> list[Leg]:
        sources = self._credit_balances(wallet_id, payer, group, own) if wallet_id in self._credits else []
        for source in sources:
            credit_id = source.credit_id or 0
            source.micro = min(source.micro, max(self._remaining[credit_id] - self._held_of_credit[credit_id], 0))
        sources.append(Leg(wallet_id, None, self.unheld_cash(wallet_id)))
        return sources

    def _credit_balances(self, wallet_id: int, payer: Payer, group: str | None, own: HoldRow | None) -> list[Leg]:
        sources = []
        for credit in self._credits.get(wallet_id, ()):
            micro = self._remaining[credit.id]
            if not self._is_live(credit, payer):
                micro = min(micro, own.credits.get(credit.id, 0)) if own and own.credits else 0
            if micro and (credit.groups is None or group is ANY_GROUP or group in credit.groups):
                sources.append(Leg(wallet_id, credit.id, micro))
        return sources

    def _is_live(self, credit: OpenCredit, payer: Payer) -> bool:
        if credit.allowance:  # a held call's payer names the span in which it was admitted
            return payer.allowance is not None and credit.allowance == payer.allowance.reference
        return credit.expires_at is None or self.now < credit.expires_at

    def _left_of(self, cap_micro: int, period: str, meter: str) -> int:
        return max(self._unspent(cap_micro, period, meter) - self._held.get(meter, 0), 0)

    def _unspent(self, cap_micro: int, period: str, meter: str) -> int:
        return max(cap_micro - self.meters.spent(meter, period, self.today), 0)

    def _count_hold(self, hold: HoldRow, sign: int) -> None:
        self._count(hold, sign)
        self._live_holds[hold.wallet_id] += sign
        for credit_id, micro in (hold.credits or {}).items():
            self._held_of_credit[credit_id] += sign * micro

    def _count(self, held: Held, sign: int) -> None:
        self._held[held.wallet_id] += sign * held.personal_micro
        if held.team_wallet_id:
            self._held[held.team_wallet_id] += sign * held.team_micro
            self._held[member_meter(held.wallet_id, held.team_wallet_id)] += sign * held.team_micro
        if held.key_id:
            self._held[key_meter(held.key_id)] += sign * (held.personal_micro + held.team_micro)


def _less(hold: HoldRow | None, legs: Sequence[Leg]) -> HoldRow | None:
    """The hold, with only that much reserved on each credit which these legs have not used."""
    if hold is None or not hold.credits:
        return hold
    left = {id: max(micro - total(leg for leg in legs if leg.credit_id == id), 0) for id, micro in hold.credits.items()}
    return replace(hold, credits=left)


def unheld_cash(owner: Owner, without: Collection[int] = ()) -> int:
    """The cash that no call in flight would need, even if the credits `without` had ended."""
    # Named as both, so that holds on it are counted whether it is a personal wallet or a team's.
    alone = Payer(owner.wallet_id, team_wallet_id=owner.wallet_id if owner.kind == "team" else None)
    snapshot = snapshots.read([alone])
    left = [credit for credit in snapshot.credits if credit.id not in without]
    return Funds(replace(snapshot, credits=left)).unheld_cash(owner.wallet_id)
