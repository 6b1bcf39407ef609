"""Random operations on the service and on a ledger small enough to be plainly right. Amounts are in fen."""

import random
from decimal import Decimal

import pytest

ACCOUNTS, TEAMS = ["a", "b", "c"], ["x", "y"]


class TinyLedger:
    def __init__(self):
        self.balance = dict.fromkeys(ACCOUNTS + TEAMS, 0)
        self.team = dict.fromkeys(ACCOUNTS)
        self.pay_from = dict.fromkeys(ACCOUNTS, "team")
        self.holds, self.paid, self.overdraw = {}, {}, 0

    def wallets(self, account, team_in_hold=None):
        both = [wallet for wallet in (team_in_hold or self.team[account], account) if wallet]
        return both if self.pay_from[account] == "team" else both[::-1]

    def unheld(self, wallet):
        return max(self.balance[wallet] - sum(hold.get(wallet, 0) for hold in self.holds.values()), 0)

    def available(self, account):
        return sum(map(self.unheld, self.wallets(account)))

    def hold(self, request_id, account, fen, partial):
        if self.available(account) < (1 if partial else fen):
            return 402
        taken = {}
        for wallet in self.wallets(account):
            taken[wallet] = min(fen - sum(taken.values()), self.unheld(wallet))
        self.holds[request_id] = taken
        return 200

    def settle(self, request_id, account, fen):
        hold = self.holds.pop(request_id, {})
        wallets = self.wallets(account, next((team for team in TEAMS if hold.get(team)), None))
        status = 200 if any(self.balance[wallet] for wallet in wallets) else 402
        paid = self.paid[request_id] = dict.fromkeys(wallets, 0)
        for limit in self.unheld, self.balance.get:
            for wallet in paid:
                taken = min(fen, limit(wallet))
                self.balance[wallet] -= taken
                paid[wallet] += taken
                fen -= taken
        self.overdraw += fen
        return status

    def refund(self, request_id):
        for wallet, fen in self.paid.pop(request_id, {}).items():
            self.balance[wallet] += fen


@pytest.mark.parametrize("seed", range(4))
def test_the_service_agrees_with_the_tiny_ledger(site, seed):
    choose, model = random.Random(seed), TinyLedger()
    kinds = {site.account(name): "account" for name in ACCOUNTS} | {site.team(name): "team" for name in TEAMS}
    in_flight, settled = [], []
    for _ in range(200):
        account, fen = choose.choice(ACCOUNTS), choose.randint(1, 60)
        match choose.choice(["top up", "hold", "hold", "settle", "settle", "release", "replay", "refund", "change"]):
            case "top up":
                wallet = choose.choice(list(kinds))
                site.top_up(str(Decimal(2 * fen) / 100), **{kinds[wallet]: wallet})
                model.balance[wallet] += 2 * fen
            case "hold":
                call, partial = site.call(account, choose.randint(0, 70)), choose.random() < 0.3
                answer = site.authorize(
                    account, request_id=call["request_id"], hold=str(Decimal(fen) / 100), partial=partial
                )
                assert answer.status_code == model.hold(call["request_id"], account, fen, partial)
                in_flight.append(call)
            case "settle":
                call = in_flight.pop(choose.randrange(len(in_flight))) if in_flight else site.call(account, fen)
                status = model.settle(call["request_id"], call["account"], call["calls"])
                settled.append((call, status, site.settle(call, status)))
            case "release" if in_flight:
                request_id = choose.choice(in_flight)["request_id"]
                site.ok("POST", "/release", {"request_id": request_id})
                model.holds.pop(request_id, None)
            case "replay" if settled:
                call, status, receipt = choose.choice(settled)
                assert site.settle(call, status) == receipt
            case "refund" if settled:
                request_id = choose.choice(settled)[0]["request_id"]
                site.refund(request_id)
                model.refund(request_id)
            case "change":
                model.team[account], model.pay_from[account] = (
                    choose.choice([*TEAMS, None]),
                    choose.choice(["team", "personal"]),
                )
                site.ok(
                    "PATCH", f"/accounts/{account}", {"team": model.team[account], "pay_from": model.pay_from[account]}
                )
        assert site.available(account) * 100 == model.available(account)
    assert {name: site.balance(name, kind) * 100 for name, kind in kinds.items()} == model.balance
    site.catch_up()
    assert sum(Decimal(row["overdraw"]) for row in site.rows("/usage/daily")) * 100 == model.overdraw
