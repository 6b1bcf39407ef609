"""A ledger that is small enough to be plainly right. Amounts are in fen, and it takes them one at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace


@dataclass(eq=False)
class Pot:
    """An owner's cash, or one of its credits."""

    owner: str
    fen: int = 0
    is_credit: bool = False
    rank: tuple = (2,)  # the soonest to expire pays first, and cash last
    group: str | None = None
    is_allowance: bool = False
    has_ended: bool = False


@dataclass
class Payer:
    account: str
    team: str | None = None
    pay_from: str = "team"
    cap: int | None = None
    allowance: Pot | None = None

    def owners(self):
        both = [owner for owner in (self.team, self.account) if owner]
        return both if self.pay_from == "team" else both[::-1]


@dataclass
class Taking:
    """A hold or a payment: the pot of each fen, in order."""

    payer: Payer
    key: str | None
    fens: list = field(default_factory=list)


class TinyLedger:
    def __init__(self, accounts, teams):
        self.cash = {owner: Pot(owner) for owner in accounts + teams}
        self.credits, self.key_caps = [], {}
        self.payers = {account: Payer(account) for account in accounts}
        self.holds, self.parked, self.paid, self.overdraw = {}, {}, {}, 0

    def held(self, pot):
        on = Counter(each for hold in self.holds.values() for each in hold.fens if each.owner == pot.owner)
        if pot.is_credit:
            return on[pot]
        return on[pot] + sum(max(fen - each.fen, 0) for each, fen in on.items() if each.is_credit)

    def pots(self, payer, group, own=()):
        """Each pot that the call may use, with the most that it may take."""
        for owner in payer.owners():
            credits = sorted((pot for pot in self.credits if pot.owner == owner), key=lambda pot: pot.rank)
            for pot in credits:
                is_live = pot is payer.allowance if pot.is_allowance else not pot.has_ended
                if pot.group in (None, group):
                    yield pot, pot.fen if is_live else min(pot.fen, list(own).count(pot))
            yield self.cash[owner], self.cash[owner].fen

    def used(self, counts):
        return sum(counts(each, pot) for each in [*self.holds.values(), *self.paid.values()] for pot in each.fens)

    def free(self, payer, group, own=(), within_cap=True):
        fens, room = [], float("inf")
        if payer.cap is not None and within_cap:
            room = payer.cap - self.used(
                lambda each, pot: (each.payer.account, pot.owner) == (payer.account, payer.team)
            )
        for pot, most in self.pots(payer, group, own):
            fen = max(min(most, pot.fen - self.held(pot), room if pot.owner == payer.team else most), 0)
            room -= fen if pot.owner == payer.team else 0
            fens += [pot] * fen
        return fens

    def available(self, account, key, group):
        free = len(self.free(self.payers[account], group))
        if self.key_caps.get(key) is None:
            return free
        return max(min(free, self.key_caps[key] - self.used(lambda each, pot: each.key == key)), 0)

    def hold(self, request_id, account, key, group, fen, partial):
        available, payer = self.available(account, key, group), replace(self.payers[account])
        if available < (1 if partial else fen):
            return 402
        self.holds[request_id] = Taking(payer, key, self.free(payer, group)[: min(fen, available)])
        return 200

    def payer_of(self, request_id, account):
        present = self.payers[account]
        if hold := self.holds.get(request_id):
            return replace(hold.payer, allowance=hold.payer.allowance or present.allowance)
        return replace(self.parked.get(request_id, present), allowance=present.allowance)

    def park(self, request_id, account):
        self.parked[request_id] = self.payer_of(request_id, account)

    def settle(self, request_id, account, key, group, fen):
        """The status, and the fen that credit paid."""
        payer = self.payer_of(request_id, account)
        own = self.holds.pop(request_id).fens if request_id in self.holds else []
        status = 200 if any(most for _pot, most in self.pots(payer, group, own)) else 402
        taken = []
        for offered in (
            lambda: self.free(payer, group, own),
            lambda: self.free(payer, group, own, within_cap=False),
            lambda: [pot for pot, most in self.pots(payer, group, own) for _ in range(most)],
        ):
            for pot in offered()[: fen - len(taken)]:
                pot.fen -= 1
                taken.append(pot)
                if pot in own:
                    own.remove(pot)
        self.paid[request_id] = Taking(payer, key, taken)
        self.overdraw += fen - len(taken)
        return status, sum(pot.is_credit for pot in taken)

    def refund(self, request_id, fen):
        for _ in range(fen):
            pot = self.paid[request_id].fens.pop()
            pot.fen += not pot.has_ended

    def funds(self, owner):
        allowance = self.payers[owner].allowance if owner in self.payers else None
        own = [pot for pot in self.credits if pot.owner == owner and not pot.has_ended]
        return self.cash[owner].fen, sum(pot.fen for pot in own if pot is allowance or not pot.is_allowance)
