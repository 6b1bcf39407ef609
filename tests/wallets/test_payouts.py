import random
from decimal import Decimal

import pytest

from accounts.owners import find_account
from tests.site import fresh
from wallets.topups import top_up


def post(site, route, amount, **fields):
    body = {"reference": fresh(), "account": "alice", "amount": str(amount), "note": "bank", **fields}
    return site.send("POST", route, body).status_code


@pytest.fixture
def alice(site):
    site.ok(
        "PATCH", "/site", {"topup_bonuses": [{"from": "10", "amount": "1"}, {"from": "50", "amount": "8", "days": 9}]}
    )
    return site.account("alice")


def test_the_highest_step_counts_and_an_advance_earns_none(site, alice):
    for amount in "9.99", "49", "50":
        site.top_up(amount, account=alice, bonus=True)
    site.top_up("50", account=alice, bonus=True, on_credit=True)
    bonuses = [(row["amount"], bool(row["expires_at"])) for row in site.rows("/credits?account=alice")]
    assert bonuses == [("8.000000", True), ("1.000000", False)]


def test_a_payout_undoes_the_newest_top_ups_and_takes_a_spent_bonus_back_once(site, alice):
    site.top_up("10", account=alice, bonus=True), site.top_up("50", account=alice, bonus=True)
    site.spend(alice, 300)
    assert (post(site, "/payouts", 20), site.funds(alice)) == (201, (37, 1))
    assert (post(site, "/payouts", 30), site.funds(alice)) == (201, (7, 1))
    assert (post(site, "/payouts", 1), site.funds(alice)) == (201, (6, 0))


def test_a_payout_leaves_what_is_held_or_owed_and_what_a_hold_had_of_its_bonus(site, alice):
    site.top_up("10", account=alice, bonus=True), site.top_up("5", account=alice, on_credit=True)
    site.authorize(alice, request_id="held", hold="3")
    assert [post(site, "/payouts", amount) for amount in ("7.01", "7")] == [402, 201]
    assert site.spend(alice, 300, request_id="held")["overdraw"] == "0.000000"
    assert [post(site, "/repayments", amount) for amount in ("5.01", "5")] == [400, 201]
    assert (post(site, "/payouts", 5), site.funds(alice)) == (201, (0, 0))


def test_a_payout_that_names_an_order_undoes_that_payment(site, alice):
    top_up(find_account(alice), 10_000_000, "order-1", "tests", via="a provider", bonus=True)
    site.top_up("50", account=alice, bonus=True)
    assert [post(site, "/payouts", 6, order=number) for number in ("order-2", "order-1", "order-1")] == [400, 201, 400]
    assert site.funds(alice) == (54, 8)


@pytest.mark.parametrize("seed", range(5))
def test_no_sequence_of_operations_turns_credit_into_cash(site, alice, seed):
    """Whatever the customer and the inviter end up with in cash, or were paid out, they paid in."""
    dice, paid_in, calls = random.Random(seed), Decimal(0), []
    site.ok("PATCH", "/site", {"rebate_rate": "1"})
    site.ok("PATCH", "/accounts/alice", {"inviter": site.account("bob")})
    site.ok("POST", "/plans", {"name": "gold", "price": "3", "allowance": "2", "allowance_seconds": 1})
    key = site.key(alice)["key"]
    for _ in range(80):
        amount = dice.randint(1, 14)
        match dice.choice(
            ["top up", "advance", "repay", "give", "call", "call", "call", "refund", "correct", "buy", "pay out"]
        ):
            case "top up":
                site.top_up(str(amount), account=alice, bonus=True)
                paid_in += amount
            case "advance":
                site.top_up(str(amount), account=alice, on_credit=True, bonus=True)
            case "repay":
                paid_in += amount * (post(site, "/repayments", amount) == 201)
            case "give":
                site.give(str(amount), account=alice)
            case "call":
                calls.append(site.call(alice, 100 * amount))
                site.send("POST", "/settle", calls[-1])
            case "refund" if calls:
                part = {"reason": "r", "amount": str(dice.randint(1, 4)), "reference": fresh()}
                site.send("POST", f"/calls/{dice.choice(calls)['request_id']}/refund", part)
            case "correct":
                site.ok("PATCH", "/models/cent", {"prices": {"per_call": dice.choice(["0.005", "0.01", "0.02"])}})
                site.correct(model="cent", collect=dice.random() < 0.5)
            case "buy":
                site.send("POST", "/me/purchases", {"plan": "gold", "price": "3", "reference": fresh()}, token=key)
            case "pay out":
                paid_in -= amount * (post(site, "/payouts", amount) == 201)
                assert paid_in >= 0
        account = site.ok("GET", "/accounts/alice")
        assert Decimal(account["balance"]) - Decimal(account["owed"]) <= paid_in
    site.catch_up()
    cash_spent = sum(Decimal(row["cash_revenue"]) for row in site.rows("/usage/daily"))
    assert Decimal(site.ok("GET", "/invitation?account=bob")["earned"]) == cash_spent
    assert cash_spent + site.balance(alice) - Decimal(account["owed"]) <= paid_in
