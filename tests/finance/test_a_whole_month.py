"""A month with every kind of movement, closed as an accountant would. The expected figures are worked out by hand."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

import pytest
from django.utils import timezone

from accounts.owners import find_account
from common.days import start_of
from finance.books.journal import journal
from finance.books.periods import CASH_MOVEMENTS, CREDIT_MOVEMENTS, books_for
from finance.reconciliation.models import PaymentBill, SupplierBill
from finance.reconciliation.suppliers.results import totals_of
from ledger.models import Kind, Transfer
from ledger.money import MICRO, to_yuan
from tests.finance.invoices.invoicing import invoiceable, posting
from tests.finance.invoices.test_bills import sections
from tests.finance.reconciliation import bills
from tests.sales.test_purchases import buy
from tests.sales.test_redemption import make, redeem
from tests.sales.test_undoing import undo
from tests.site import pass_time
from wallets.payouts import pay_out
from wallets.topups import post_once

OWNERS = ["account=alice", "account=bob", "account=carol", "account=ivy", "team=lab"]
CASH = {
    "topups": "157.000000",
    "advances": "40.000000",
    "codes": "5.000000",
    "opening_balances": "1.000000",
    "rebates": "0.550004",  # a tenth of alice's 6.000048 in cash, less a tenth of her refund of 0.5
    "adjustments": "-1.000000",
    "charges": "-11.600060",  # alice 6.000048, bob 1 and 0.6, the lab 4.000012
    "refunds": "1.100000",
    "purchases": "-30.000000",
    "payouts": "-12.000000",
}
CREDIT = {"granted": "13.000000", "charges": "-12.000006", "refunds": "2.000006", "lapsed": "-3.000000"}
COSTS = {"failed": "1.000003", "long": "8.000024", "mispriced": "0.4", "unfunded": "1.000003", "shared": "2.000006"}
BOOKS_HEADING_OF_BILLS_LINE = {
    "topup": "topups",
    "advance": "advances",
    "opening": "opening_balances",
    "grant": "granted",
    "lapse": "lapsed",
}


class Payments(NamedTuple):
    credited: bills.Trade
    missed: bills.Trade
    partly_returned: bills.Trade


def first_day():
    return timezone.localdate().replace(day=1)


def serve(site, account, calls, upstream_id, model="resold", **more):
    return site.spend(account, calls, model=model, channel="relay", upstream_id=upstream_id, **more)["request_id"]


@pytest.fixture
def earlier_call(site):
    """Before the month, alice paid in 50 and made one call, on which ivy earned 0.2."""
    site.ok("PATCH", "/site", {"rebate_rate": "0.1", "topup_bonuses": [{"from": "100", "amount": "10"}]})
    site.ok("POST", "/models", {"name": "resold", "prices": {"per_call": "1.000003"}, "multiplier": "2"})
    site.account("alice", "50", inviter=site.account("ivy"))
    request_id = serve(site, "alice", 1, "earlier", occurred_at=(timezone.now() - timedelta(days=41)).isoformat())
    site.catch_up()
    pass_time(timedelta(days=40))
    return request_id


@pytest.fixture
def month(site, earlier_call):
    key = site.key("alice")["key"]
    payments = Payments(
        bills.trade("alipay", 100), bills.trade("alipay", 20, credited=False), bills.trade("wechatpay", 30)
    )
    pay_out(find_account("alice"), 12 * MICRO, "back", "tests", note="asked", order=payments.partly_returned.order)
    site.top_up("7", account="ivy")
    redeem(site, key, make(site, amount="5")["codes"][0])
    site.ok(*posting("adjustments", "-1"))
    site.ok("POST", f"/credits/{site.give('3', account='alice')}/void", {"reason": "given twice"})
    site.catch_up()

    site.ok("POST", f"/calls/{earlier_call}/refund", {"reason": "slow", "amount": "0.5", "reference": "slow"})
    site.refund(serve(site, "alice", 1, "failed"))
    serve(site, "alice", 8, "long")

    site.ok("POST", "/models", {"name": "typo", "prices": {"per_call": "3"}})
    post_once(find_account(site.account("bob")), Kind.OPENING, MICRO, "bob", "tests", via="new-api")
    serve(site, "bob", 1, "mispriced", "typo")
    site.catch_up()
    site.ok("PATCH", "/models/typo", {"prices": {"per_call": "0.4"}})
    site.correct(model="typo")
    serve(site, "bob", 1, "unfunded")

    site.account("carol", team=site.team("lab"))
    site.top_up("40", team="lab", on_credit=True)
    site.ok("POST", "/repayments", {"reference": "repaid", "team": "lab", "amount": "15"})
    serve(site, "carol", 2, "shared")

    site.ok("POST", "/plans", {"name": "pro", "multiplier": "0.8", "price": "30", "days": 30})
    buy(site, key)
    undo(site, buy(site, key))
    site.catch_up()
    return payments


def test_the_books_the_bills_and_both_reconciliations_agree(site, month, tmp_path):
    assert set(Transfer.objects.values_list("kind", flat=True)) == set(Kind.values)
    assert (CASH.keys(), CREDIT.keys()) == (CASH_MOVEMENTS.keys(), CREDIT_MOVEMENTS.keys())
    reconcile_payments(site, month, tmp_path)
    check_the_books(site)
    check_the_bills(site)
    reconcile_the_supplier(tmp_path)


def reconcile_payments(site, payments, folder):
    """Planted: a payment that we missed, one for another shop, and a refund that is 1 more than we paid out."""

    def differences(content, *arguments):
        rows = bills.run("reconcile_payments", folder, content, *arguments).rows
        return {(row["result"], row["kind"], row["order_number"]) for row in rows if row["result"] != "Matches"}

    def methods():
        return books_for(start_of(first_day())).topups_by_method

    alipay = bills.alipay([payments.credited, payments.missed])
    assert differences(alipay) == {("Only they have it", "Payment", payments.missed.order)}
    assert PaymentBill.objects.get().paid_micro - methods()["alipay"] == 20 * MICRO
    differences(alipay, "--yes")
    assert differences(alipay, "--yes") == set()

    paid = payments.partly_returned
    planted = bills.wechatpay([paid, paid._replace(yuan=-13), bills.Trade("SHOP1", "777", 9)])
    expected = {("Differs", "Refund", paid.order), ("Only they have it", "Payment", "SHOP1")}
    assert differences(planted, "--dry-run") == expected
    assert differences(bills.wechatpay([paid, paid._replace(yuan=-12)])) == set()

    kept = PaymentBill.objects.all()
    assert methods() == {bill.provider: bill.paid_micro for bill in kept} | {"manual": 7 * MICRO}
    assert to_yuan(-sum(bill.refunded_micro for bill in kept)) == Decimal(CASH["payouts"])


def check_the_books(site):
    assert site.ok("GET", f"/books?from={first_day()}") == {
        "cash": {"opening": "48.199994", "closing": "198.249938", "movements": CASH},
        "credit": {"opening": "0.000000", "closing": "0.000000", "movements": CREDIT},
        "topups_by_method": {"alipay": "120.000000", "wechatpay": "30.000000", "manual": "7.000000"},
        "owed": {"opening": "0.000000", "closing": "25.000000"},
    }
    earlier = site.ok("GET", f"/books?to={first_day() - timedelta(days=1)}")["cash"]["movements"]
    assert earlier == {"topups": "50.000000", "rebates": "0.200000", "charges": "-2.000006"}

    period = books_for(start_of(first_day()))
    assert (period.money_in_micro, period.moved("overdraw")) == (172 * MICRO, 1_400_006)
    assert (period.moved("cost"), period.margin_micro) == (12_400_036, 27_550_020)
    credited = Counter()
    for entry in journal(period):
        credited[entry.credit] += entry.micro
        credited[entry.debit] -= entry.micro
    assert credited["Contract liabilities"] == period.cash.closing - period.cash.opening
    assert credited["Accounts receivable"] == -period.owed.closing

    ever, by_day = books_for(), site.rows("/usage/daily?group_by=date")
    in_the_books = {"margin": ever.margin_micro, "cost": ever.moved("cost"), "overdraw": ever.moved("overdraw")}
    for name, micro in in_the_books.items():
        assert sum(Decimal(day[name]) for day in by_day) == to_yuan(micro)


def check_the_bills(site):
    """Each customer's bill is that wallet's books, and together they are the site's."""
    site.catch_up()
    total = Counter()
    for owner in OWNERS:
        bill = sections(site, f"{first_day():%Y-%m}", owner)
        own = site.ok("GET", f"/books?from={first_day()}&{owner}")
        for side in "cash", "credit":
            lines = bill.get(side, {"opening_balance": 0, "closing_balance": 0})
            ends = lines.pop("opening_balance"), lines.pop("closing_balance")
            assert ends == (Decimal(own[side]["opening"]), Decimal(own[side]["closing"]))
            moved = {name: Decimal(amount) for name, amount in own[side]["movements"].items()}
            total.update({(side, name): amount for name, amount in moved.items()})
            if "codes" in moved:  # which a customer knows as top-ups
                moved["topups"] += moved.pop("codes")
            assert {BOOKS_HEADING_OF_BILLS_LINE.get(code, f"{code}s"): each for code, each in lines.items()} == moved
        assert bill.get("owed", {}).get("closing_balance", 0) == Decimal(own["owed"]["closing"])
        total["paid for this month's calls"] += bill["calls"]["paid"]
    # Revenue of 10.500060 and credit of 10, before the 0.5 that was returned for an earlier month's call.
    assert total.pop("paid for this month's calls") == Decimal("21.000060")
    sides = {"cash": CASH, "credit": CREDIT}
    assert total == {(side, name): Decimal(amount) for side in sides for name, amount in sides[side].items()}
    assert invoiceable(site, team="lab") == 4  # the whole fen of what it spent


def reconcile_the_supplier(folder):
    """Planted: a call that they overcharged, one that we never saw, and one that they left out."""

    def differences(costs):
        now = timezone.now().isoformat()
        rows = [f"{now},{'typo' if name == 'mispriced' else 'resold'},{name},{cost}" for name, cost in costs.items()]
        content = "\n".join(["time,model,request_id,cost", *rows])
        ran = bills.run("reconcile_supplier", folder, content, "--channel", "relay", "--currency", "CNY")
        assert ran.status == 0, ran.output
        return {row["upstream_id"]: (row["result"], Decimal(row["difference"])) for row in ran.rows}

    cost_micro = books_for(start_of(first_day())).moved("cost")
    assert differences(COSTS) == {}
    assert totals_of(SupplierBill.objects.latest("id")) == (cost_micro, cost_micro)
    planted = COSTS | {"long": "8.500024", "unseen": "0.7"}
    del planted["shared"]
    assert differences(planted) == {
        "long": ("They charged more", Decimal("0.5")),
        "unseen": ("Only they have it", Decimal("0.7")),
        "shared": ("Only we have it", Decimal("-2.000006")),
    }
    assert totals_of(SupplierBill.objects.latest("id")) == (cost_micro + 1_200_000 - 2_000_006, cost_micro)
