"""Seeded random operations, on the service and on the tiny ledger side by side."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.db.models.functions import Now

from ledger.models import Credit
from pricing.models import Membership
from tests.billing.tiny_ledger import Pot, TinyLedger
from tests.site import fresh

ACCOUNTS, TEAMS = ["a", "b", "c"], ["x", "y"]
GROUPS = {"cent": "", "grouped": "fast"}
ALLOWANCE_FEN = 40


def yuan(fen):
    return None if fen is None else str(Decimal(fen) / 100)


class Both:
    def __init__(self, site, seed):
        self.site, self.dice, self.model = site, random.Random(seed), TinyLedger(ACCOUNTS, TEAMS)
        self.kinds = {site.account(name): "account" for name in ACCOUNTS} | {site.team(name): "team" for name in TEAMS}
        self.keys = {account: site.key(account, cap_period="lifetime") for account in ACCOUNTS}
        self.groups, self.gifts, self.in_flight, self.parked, self.settled = dict(GROUPS), {}, [], [], []
        site.ok("POST", "/models", {"name": "grouped", "group": "fast", "prices": {"per_call": "0.01"}})
        site.ok("POST", "/plans", {"name": "daily", "allowance": yuan(ALLOWANCE_FEN), "allowance_seconds": 86400})
        site.ok("POST", "/memberships", {"account": "a", "plan": "daily"})
        self.refill()

    def owner(self):
        name = self.dice.choice(list(self.kinds))
        return name, {self.kinds[name]: name}

    def new_call(self):
        account = self.dice.choice(ACCOUNTS)
        call = self.site.call(account, self.dice.randint(0, 70), model=self.dice.choice(list(GROUPS)))
        return call | ({"key_id": self.keys[account]["id"]} if self.dice.random() < 0.5 else {})

    def next_call(self):
        return self.in_flight.pop(self.dice.randrange(len(self.in_flight))) if self.in_flight else self.new_call()

    def asking(self, call):
        who = {"api_key": self.keys[call["account"]]["key"]} if "key_id" in call else {"account": call["account"]}
        return who | {"model": call["model"]}, (call["account"], call.get("key_id"), self.groups[call["model"]])

    def top_up(self):
        (name, named), fen = self.owner(), self.dice.randint(1, 100)
        self.site.top_up(yuan(fen), **named)
        self.model.cash[name].fen += fen

    def give(self):
        (name, named), fen = self.owner(), self.dice.randint(1, 60)
        days, group = self.dice.choice([None, self.dice.uniform(2, 9)]), self.dice.choice([None, None, "fast"])
        expires_at = days and (datetime.now(UTC) + timedelta(days)).isoformat()
        id = self.site.give(yuan(fen), expires_at=expires_at, groups=group and [group], **named)
        self.gifts[id] = Pot(name, fen, True, (0, expires_at) if days else (1, id), group)
        self.model.credits.append(self.gifts[id])

    def expire(self):
        if self.gifts:
            id = self.dice.choice(list(self.gifts))
            Credit.objects.filter(pk=id).update(expires_at=Now())
            pot = self.gifts.pop(id)
            pot.has_ended, pot.rank = True, (0, datetime.now(UTC).isoformat())

    def void(self):
        if self.gifts:
            id = self.dice.choice(list(self.gifts))
            self.site.ok("POST", f"/credits/{id}/void", {"reason": "abuse"})
            pot = self.gifts.pop(id)
            pot.has_ended, pot.fen = True, 0

    def refill(self):
        """Moving the membership's start makes the running span a new one."""
        Membership.objects.update(starts_at=F("starts_at") - timedelta(seconds=2))
        Credit.objects.filter(kind="allowance", expires_at__gt=Now()).update(expires_at=Now())
        now, payer = datetime.now(UTC), self.model.payers["a"]
        if payer.allowance:
            payer.allowance.has_ended, payer.allowance.rank = True, (0, now.isoformat())
        payer.allowance = Pot("a", ALLOWANCE_FEN, True, (0, (now + timedelta(1)).isoformat()), is_allowance=True)
        self.model.credits.append(payer.allowance)

    def hold(self):
        call, fen, partial = self.new_call(), self.dice.randint(1, 60), self.dice.random() < 0.3
        asked, same = self.asking(call)
        answer = self.site.authorize(**asked, request_id=call["request_id"], hold=yuan(fen), partial=partial)
        assert answer.status_code == self.model.hold(call["request_id"], *same, fen, partial)
        self.in_flight.append(call)

    def release(self):
        request_id = self.next_call()["request_id"]
        self.site.ok("POST", "/release", {"request_id": request_id})
        self.model.holds.pop(request_id, None)

    def settle(self, call=None):
        call = call or self.next_call()
        status, credit = self.model.settle(call["request_id"], *self.asking(call)[1], call["calls"])
        receipt = self.site.settle(call, status)
        assert Decimal(receipt["paid_credit"]) * 100 == credit
        self.settled.append((call, status, receipt))

    def park(self):
        call = self.next_call() | {"model": fresh("unpriced-")}
        self.site.settle(call, 422)
        self.model.park(call["request_id"], call["account"])
        self.parked.append(call)

    def unpark(self):
        if self.parked:
            call = self.parked.pop(0)
            self.site.ok("POST", "/models", {"name": call["model"], "prices": {"per_call": "0.01"}})
            self.groups[call["model"]] = ""
            self.settle(call)

    def replay(self):
        if self.settled:
            call, status, receipt = self.dice.choice(self.settled)
            assert self.site.settle(call, status) == receipt

    def refund(self):
        if paid := [request_id for request_id, payment in self.model.paid.items() if payment.fens]:
            request_id = self.dice.choice(paid)
            fen = self.dice.randint(1, len(self.model.paid[request_id].fens))
            self.site.ok(
                "POST", f"/calls/{request_id}/refund", {"reason": "r", "amount": yuan(fen), "reference": fresh()}
            )
            self.model.refund(request_id, fen)

    def change_team(self):
        payer = self.model.payers[self.dice.choice(ACCOUNTS)]
        payer.team, payer.pay_from = self.dice.choice([*TEAMS, None]), self.dice.choice(["team", "personal"])
        payer.cap = payer.team and self.dice.choice([None, self.dice.randint(0, 200)])
        cap = {"team_cap": yuan(payer.cap), "team_cap_period": "lifetime"}
        self.site.ok("PATCH", f"/accounts/{payer.account}", {"team": payer.team, "pay_from": payer.pay_from, **cap})

    def cap_key(self):
        id = self.keys[self.dice.choice(ACCOUNTS)]["id"]
        self.model.key_caps[id] = self.dice.choice([None, self.dice.randint(0, 400)])
        self.site.ok("PATCH", f"/keys/{id}", {"cap": yuan(self.model.key_caps[id])})

    def catch_up(self):
        self.site.catch_up()


WEIGHTS = {
    "top_up": 3, "give": 3, "expire": 1, "void": 0.5, "refill": 0.7, "hold": 6, "release": 1, "settle": 4, "park": 1,
    "unpark": 1, "replay": 1, "refund": 2, "change_team": 2, "cap_key": 0.7, "catch_up": 0.7,
}  # fmt: skip


@pytest.mark.parametrize("seed", range(6))
def test_the_service_agrees_with_the_tiny_ledger(site, seed):
    both = Both(site, seed)
    for operation in both.dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=250):
        getattr(both, operation)()
        asked, same = both.asking(both.new_call())
        assert site.available(**asked) * 100 == both.model.available(*same), operation
    for name, kind in both.kinds.items():
        assert tuple(yuan * 100 for yuan in site.funds(name, kind)) == both.model.funds(name)
    site.catch_up()
    assert sum(Decimal(row["overdraw"]) for row in site.rows("/usage/daily")) * 100 == both.model.overdraw
